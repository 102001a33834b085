#!/usr/bin/env bash
# Builds the self-contained wheel, and holds it against the build of tests/build.sh. It needs root,
# for the bare tree. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$root/mpi_launch/build_wheel.sh" "$scratch" "$@"

# This one also sees Debian's mpi4py and h5py, with the Open MPI and the HDF5 that they load.
"$python" -m venv --without-pip --system-site-packages "$scratch/beside"
quietly "$python" -m pip --python "$scratch/beside/bin/python" install --no-deps "$scratch"/*.whl
quietly "$python" -m pip install --target "$scratch/auditwheel" auditwheel
# The newest Python, where the wheel was built with the oldest. NumPy needs libstdc++, which only
# Python's process can find there.
quietly "$(find_conda)" create --yes --quiet --prefix "$scratch/bare" --override-channels \
    --channel conda-forge python pip libstdcxx
quietly "$scratch/bare/bin/python" -m pip install --only-binary :all: "$scratch"/*.whl

export MMD_DIST_WHEEL_TRIAL=$scratch
run_pytest "$root/tests/wheel"
MMD_DIST_WHEEL_SITE=$(echo "$scratch"/beside/lib/python*/site-packages) run_pytest \
    -k "not without_the_module" "$root"/tests/cli/test_{jobs,parquet,tutorial}.py \
    "$root"/tests/python/test_python_{jobs,tables}.py
