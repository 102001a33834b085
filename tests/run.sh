#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" check hdf5-tools python3-pytest python3-pytest-xdist \
    python3-numpy python3-h5py python3-pandas python3-tables python3-sklearn python3-cvxopt
configure -Dtests=enabled "$@"
compile all
use_one_node

meson test -C "$build" --no-rebuild --print-errorlogs
run_pytest --ignore "$root/tests/cluster" "$root/tests"
echo "tests/cluster/run.sh has the slower tests: faults, Slurm, 64 ranks and installation."
