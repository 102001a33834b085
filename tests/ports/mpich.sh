#!/usr/bin/env bash
# Builds against Debian's MPICH, and runs the tests. Open MPI stays the system's default.
# Arguments go to `meson setup`.
set -euo pipefail
export MMD_DIST_BUILD=${MMD_DIST_BUILD:-$(realpath "$(dirname "$0")/../..")/build}-mpich
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" mpich libmpich-dev libhdf5-mpich-dev libscalapack-mpich-dev

# Debian's scalapack-mpich.pc requires "mpi", which is the default MPI.
mkdir -p "$build/site"
printf 'Name: mpi\nDescription: MPICH\nVersion: 0\nRequires: mpich\n' >"$build/site/mpi.pc"
cat >"$build/site/mpirun" <<'END'
#!/bin/sh
LD_PRELOAD=$(dirname "$0")/yield_when_idle.so exec mpirun.mpich "$@"
END
cc -O2 -D_GNU_SOURCE -shared -fPIC "$root/tests/ports/yield_when_idle.c" -o "$build/site/yield_when_idle.so"
chmod +x "$build/site/mpirun"
export PATH=$build/site:$PATH PKG_CONFIG_PATH=$build/site

# One test writes a hostfile in Open MPI's form, and one sets a limit on file size that MPICH's
# shared memory exceeds.
export PYTEST_ADDOPTS="-k 'not (reach_every_rank or page_that_cannot)' ${PYTEST_ADDOPTS:-}"
"$root/tests/run.sh" -Dmpi=mpich -Dhdf5=hdf5-mpich -Dscalapack=scalapack-mpich "$@"
if ldd "$build/src/mmd_dist" | grep 'libmpi\.so'; then
    echo "The program is also linked to Open MPI." >&2
    exit 1
fi
