#!/usr/bin/env bash
# Runs the tests of faults, schedulers and installation on the build that tests/run.sh made. Those
# that need root or a missing tool say that they were skipped. Arguments go to pytest.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

compile all
# Much of the time goes in waiting for Slurm and for the disk, so there are more workers than cores.
run_pytest --numprocesses 4 "$@" "$root/tests/cluster"
