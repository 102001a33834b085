#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../mpi_launch/setup.sh"

"$root/tests/build.sh" "$@"
run_tests
echo "tests/cluster/run.sh has the slower tests: faults, Slurm, 64 ranks and installation."
