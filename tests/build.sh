#!/usr/bin/env bash
# Installs what is missing, and builds the tests. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" check hdf5-tools python3-pytest python3-pytest-xdist \
    python3-numpy python3-h5py python3-pandas python3-tables python3-sklearn python3-cvxopt \
    python3-dev python3-mpi4py python3-ipython

# CI sets MMD_DIST_SKIP_NOTHING, under which only the public data may be missing.
go_on_without() {
    [ -z "${MMD_DIST_SKIP_NOTHING:-}" ] || {
        echo "MMD_DIST_SKIP_NOTHING is set, and the tests need $1." >&2
        exit 1
    }
    echo "The tests that need $1 will be skipped." >&2
}

fetch_parquet || go_on_without libparquet
# Later versions of pyarrow refuse Debian's NumPy.
fetch_wheels tests 'pyarrow==24.*' polars duckdb || go_on_without "pyarrow, polars and DuckDB"
configure -Dtests=enabled ${MMD_DIST_SKIP_NOTHING:+-Dparquet=enabled} "$@"
compile all
