#!/usr/bin/env bash
# Fetches Apache's libparquet into .pypi/, where `meson setup` finds it, unless the system has one.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/setup.sh"

fetch_parquet
