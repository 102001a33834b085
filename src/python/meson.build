# A wheel installs the package. Any other build with tests only lays it out, for
# PYTHONPATH=build/src/python. Python cannot load code that was built with the sanitizers.
is_wheel = get_option('wheel')
if not is_wheel and (get_option('tests').disabled() or get_option('b_sanitize') != 'none')
  subdir_done()
endif
# Only a wheel needs 'pure', which the oldest Meson that we support lacks.
python = import('python').find_installation(required: is_wheel,
  kwargs: is_wheel ? {'pure': false} : {})
if not python.found()
  subdir_done()
endif
python_headers = python.dependency(required: is_wheel)
if not python_headers.found() or python.language_version().version_compare('< 3.10')
  subdir_done()
endif

package = files(
  'mmd_dist/__init__.py', 'mmd_dist/__main__.py', 'mmd_dist/_call.py', 'mmd_dist/_commands.py',
  'mmd_dist/_errors.py', 'mmd_dist/_features.py', 'mmd_dist/_fit_callers.py', 'mmd_dist/_frames.py',
  'mmd_dist/_jobs.py', 'mmd_dist/_labels.py', 'mmd_dist/_masks.py', 'mmd_dist/_model.py',
  'mmd_dist/_mpi.py', 'mmd_dist/_native.pyi', 'mmd_dist/_progress.py', 'mmd_dist/_rank.py',
  'mmd_dist/_results.py', 'mmd_dist/_tables.py', 'mmd_dist/py.typed', 'mmd_dist/sklearn.py',
)
launcher = executable('mmd_dist_launch', '../cli/launch/main.c', launch_sources,
  include_directories: includes,
  link_with: internals,
  dependencies: libraries,
  install: is_wheel,
  install_dir: companions)
extension = python.extension_module('_native',
  'errors.c', 'mpi.c', 'native.c', 'shared_tables.c', 'tables.c',
  include_directories: includes,
  link_with: internals,
  dependencies: [libraries, python_headers.as_system()],
  link_args: cc.get_supported_link_arguments('-Wl,--gc-sections', '-Wl,--exclude-libs,ALL'),
  gnu_symbol_visibility: 'hidden',
  subdir: 'mmd_dist',
  install: is_wheel)

if is_wheel
  python.install_sources(package, subdir: 'mmd_dist')
else
  custom_target(input: [package, extension, launcher, program], output: 'mmd_dist', build_by_default: true,
    command: ['sh', '-c', 'rm -rf "$0" && mkdir "$0" && ln -sr "$@" "$0"', '@OUTPUT@', '@INPUT@'])
endif
