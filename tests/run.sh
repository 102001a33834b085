#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" check hdf5-tools python3-pytest python3-pytest-xdist \
    python3-numpy python3-h5py python3-pandas python3-tables python3-sklearn python3-cvxopt \
    python3-dev python3-mpi4py python3-ipython
fetch_parquet || echo "Going on without Parquet." >&2
# Later versions of pyarrow refuse Debian's NumPy.
fetch_wheels tests 'pyarrow==24.*' polars duckdb ||
    echo "The tests that need pyarrow, polars or DuckDB will be skipped." >&2
configure -Dtests=enabled "$@"
compile all
use_one_node

meson test -C "$build" --no-rebuild --print-errorlogs
run_pytest --ignore "$root/tests/cluster" "$root/tests"
echo "tests/cluster/run.sh has the slower tests: faults, Slurm, 64 ranks and installation."
