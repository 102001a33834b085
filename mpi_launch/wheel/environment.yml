# What mpi_launch/build_wheel.sh builds with, and what the wheel carries.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The oldest glibc for which Apache builds libparquet.
  - sysroot_linux-64=2.28
  - gcc_linux-64=14
  - gxx_linux-64=14
  - pkg-config
  - patchelf>=0.18
  # The oldest Python that we support, since the extension keeps to its stable ABI.
  - python=3.10
  - pip
  # The last builds of these two that can be linked without libraries for networks and ciphers.
  # src/cli/launch/bundled/one_machine.c depends on this MPICH's insides.
  - mpich=4.0.3=h846660c_100
  - hdf5-static=1.12.2=nompi_*
  - scalapack=2.2
  - openblas=0.3=pthreads_*
  - jansson
  - libdeflate
  - libpng
  - libutf8proc
  - popt
  - zlib
  # MPICH holds copies of these two, whose licences its package lacks.
  - json-c
  - libhwloc
