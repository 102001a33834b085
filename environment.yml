# Everything that the build needs, for a user without root. docs/install.md has the commands.
name: mmd_dist
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - meson
  - ninja
  - pkg-config
  - openmpi
  - hdf5=*=mpi_openmpi_*
  - scalapack
  - openblas
  - jansson
  - popt
  - libdeflate
  - zlib
  - libutf8proc
  - libpng
  - libparquet
