#!/usr/bin/env bash
# Installs what is missing, builds, and weighs generated data whose true weights are known.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}"
fetch_parquet || echo "Going on without Parquet." >&2
configure
compile program
use_one_node

ranks=${1:-$(nproc)}
[ $# -gt 0 ] || [ "$ranks" -le 8 ] || ranks=8
mkdir -p "$build/demo"
cd "$build/demo"
PATH=$build/src:$PATH

show_and_run() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show_and_run mmd_dist generate gaussian --train-rows 20000 --test-rows 20000 --format csv --out .
show_and_run mpirun -n "$ranks" mmd_dist kmm --train train.csv --test test.csv --method evfkmm \
    --out weights.csv

paste -d, weights.csv truth.csv | LC_ALL=C awk -F, '
    NR > 1 { n++; found[n] = $1; true[n] = $2; found_sum += $1; true_sum += $2 }
    END {
        for (i = 1; i <= n; i++) {
            error += (found[i] / found_sum - true[i] / true_sum) ^ 2 / n
            uniform += (1 / n - true[i] / true_sum) ^ 2 / n
        }
        printf "\nError against the true weights (NMSE):\n"
        printf "  uniform weights  %.3g\n", uniform
        printf "  EVFKMM           %.3g, which is %.2f of that\n", error, error / uniform
        exit !(error < uniform)
    }'
printf '\nThe program is %s, and these files are in %s.\n' "$build/src/mmd_dist" "$PWD"
