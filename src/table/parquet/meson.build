# An installed program finds the module by the way from its own folder.
way = get_option('libdir')
if not way.startswith('/')
  foreach step : get_option('bindir').split('/')
    way = '..' / way
  endforeach
endif
configure_file(output: 'folders.h', configuration: {'LIBDIR_FROM_BINDIR': '"@0@"'.format(way)})

parquet_module = []
wanted = get_option('parquet')
if wanted.disabled()
  subdir_done()
endif

# A site's libparquet comes first. Otherwise it is the one in a pyarrow wheel: the named one, the one
# that mpi_launch/fetch_parquet.sh fetches, or that of the Python that runs the build.
python = find_program('python3', required: false)
libparquet = dependency('', required: false)
wheel = get_option('pyarrow')
if wheel == ''
  libparquet = dependency('parquet', version: '>= 24', method: 'pkg-config', include_type: 'system',
    required: false)
  wheel = meson.project_source_root() / '.pypi/build/pyarrow'
  if not libparquet.found() and not import('fs').is_dir(wheel) and python.found()
    wheel = run_command(python, '-c',
      'import importlib.util as u; print(u.find_spec("pyarrow").submodule_search_locations[0])',
      check: false).stdout().strip()
  endif
endif

# A wheel names its libraries by version: libparquet.so.2700 is that of Arrow 27.
wheel_libraries = []
if not libparquet.found() and wheel != ''
  foreach major : range(24, 100)
    ending = '.so.@0@00'.format(major)
    if import('fs').is_file(wheel / 'libparquet' + ending)
      wheel_libraries = [wheel / 'libparquet' + ending, wheel / 'libarrow' + ending]
    endif
  endforeach
endif

if not libparquet.found() and wheel_libraries.length() == 0
  advice = 'there is no libparquet 24 or later; install it, or run mpi_launch/fetch_parquet.sh'
  assert(not wanted.enabled() and get_option('pyarrow') == '', advice)
  summary('Parquet', 'no: ' + advice)
  subdir_done()
elif not add_languages('cpp', native: false, required: wanted)
  summary('Parquet', 'no: it needs a C++20 compiler')
  subdir_done()
endif

folder = get_option('libdir') / 'mmd_dist'
if get_option('parquet_dir') == 'python'
  folder = import('python').find_installation(pure: false).get_install_dir() / 'mmd_dist'
endif

# The wheel's libraries are installed beside the module, which then needs nothing of the checkout.
if libparquet.found()
  summary('Parquet', 'libparquet ' + libparquet.version())
  run_path = libparquet.get_variable(pkgconfig: 'libdir')
  build_run_path = run_path
else
  summary('Parquet', wheel_libraries[0])
  libparquet = declare_dependency(compile_args: ['-isystem', wheel / 'include'],
    link_args: wheel_libraries)
  install_data(wheel_libraries, install_dir: folder, install_tag: 'runtime')
  foreach notice : ['LICENSE.txt', 'NOTICE.txt']
    found = run_command('find', wheel / '..', '-path', '*/pyarrow-*.dist-info/*' + notice,
      check: true).stdout().split('\n')[0]
    if found != ''
      install_data(found, rename: 'arrow-' + notice, install_dir: folder, install_tag: 'runtime')
    endif
  endforeach
  run_path = '$ORIGIN'
  build_run_path = wheel
endif

parquet_module = shared_module('mmd_dist_parquet', 'module.cc',
  name_prefix: '',
  include_directories: includes,
  dependencies: libparquet,
  cpp_args: '-DMMD_DIST_VERSION="@0@"'.format(meson.project_version()),
  # The manylinux tag forbids the newer symbols of libstdc++, even from a bundled copy.
  link_args: get_option('bundled_mpi') ? ['-static-libstdc++', '-Wl,--exclude-libs,ALL'] : [],
  override_options: ['cpp_std=c++20'],
  gnu_symbol_visibility: 'inlineshidden',
  build_rpath: build_run_path,
  install: true, install_dir: folder, install_rpath: run_path)

# AddressSanitizer can follow an exception only if the C++ library was there at the start.
if get_option('b_sanitize').contains('address')
  libraries += declare_dependency(link_args: ['-Wl,--push-state,--no-as-needed,-lstdc++,--pop-state'])
endif
