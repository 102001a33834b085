#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" check hdf5-tools python3-pytest python3-pytest-xdist \
    python3-numpy python3-h5py python3-pandas python3-tables python3-sklearn python3-cvxopt
configure -Dtests=enabled "$@"
compile
use_one_node

# Debian's Python packages are visible only to Debian's interpreter.
python=${PYTHON:-$(command -v /usr/bin/python3 || command -v python3)}
meson test -C "$build" --no-rebuild --print-errorlogs
MMD_DIST_BUILD=$build "$python" -m pytest --quiet --numprocesses auto --maxprocesses 8 \
    --dist loadfile "$root/tests"
