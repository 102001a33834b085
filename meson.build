project('mmd_dist', 'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'debug=true', 'warning_level=2'])

cc = meson.get_compiler('c')

# Contraction is off so that a result never depends on where the compiler chose to fuse.
add_project_arguments(
  '-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fopenmp-simd',
  '-DMMD_DIST_VERSION="@0@"'.format(meson.project_version()),
  '-DHAS_BUNDLED_MPI=@0@'.format(get_option('bundled_mpi').to_int()),
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wstrict-prototypes', '-Wvla',
  '-Wmissing-prototypes',
  language: 'c')

if cc.get_id() == 'clang'
  # A loop that is marked simd stays scalar under a sanitizer, or on a CPU without the instructions.
  add_project_arguments('-Wno-pass-failed', language: 'c')
endif

# Meson alone would take the system's Open MPI before the one that a site's module puts on the path.
if get_option('mpi').length() > 0
  mpi = dependency(get_option('mpi'), method: 'pkg-config', include_type: 'system')
elif cc.has_function('MPI_Init', prefix: '#include <mpi.h>')
  mpi = declare_dependency()
else
  mpi = dependency('mpi', language: 'c', method: 'config-tool', include_type: 'system',
    required: false)
  if not mpi.found()
    error('there is no Open MPI mpicc here; for another MPI, set CC=mpicc or -Dmpi=PKG_CONFIG_NAME')
  endif
endif

hdf5 = dependency(get_option('hdf5'), method: 'pkg-config', include_type: 'system')

libraries = [mpi, hdf5, dependency('jansson'), dependency('zlib'), dependency('libdeflate'),
  dependency('libutf8proc'),
  dependency('libpng', version: '>= 1.6.22', include_type: 'system'),
  dependency('iconv'), dependency('threads'), cc.find_library('m')]

# An empty list of names means that the compiler or its flags provide the library.
foreach name, symbol : {'blas': 'cblas_sgemm', 'lapacke': 'LAPACKE_dpotrf_work', 'scalapack': 'pdpotrf_'}
  if get_option(name).length() > 0
    libraries += dependency(get_option(name), include_type: 'system')
  elif not cc.has_function(symbol, dependencies: libraries)
    error('nothing provides @0@; name its library with -D@1@=PKG_CONFIG_NAME'.format(symbol, name))
  endif
endforeach

subdir('src')
if get_option('wheel')
  subdir_done()
endif
subdir('tests')

install_data('mpi_launch/submit.sh',
  rename: 'mmd_dist-submit', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
