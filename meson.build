project('mmd_dist', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'debug=true', 'warning_level=2'])

cc = meson.get_compiler('c')

# Contraction is off so that a result never depends on where the compiler chose to fuse.
add_project_arguments(
  '-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fopenmp-simd',
  '-DMMD_DIST_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wstrict-prototypes', '-Wvla',
  '-Wmissing-prototypes', '-Wno-missing-field-initializers',
  language: 'c')

mpi = dependency('mpi', language: 'c', include_type: 'system')
hdf5 = dependency(get_option('hdf5'), method: 'pkg-config', include_type: 'system')
if not cc.has_header_symbol('H5pubconf.h', 'H5_HAVE_PARALLEL', dependencies: [hdf5, mpi])
  error('this HDF5 is serial; name a parallel build with -Dhdf5=PKG_CONFIG_NAME')
endif
cc.has_header('Random123/philox.h', required: true)

libraries = [
  mpi,
  hdf5,
  dependency(get_option('blas'), include_type: 'system'),
  dependency('lapacke', include_type: 'system'),
  dependency(get_option('scalapack'), include_type: 'system'),
  dependency('jansson'),
  dependency('zlib'),
  cc.find_library('m'),
]

subdir('src')
subdir('tests')
