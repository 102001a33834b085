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
weigh=(mpirun -n "$ranks" mmd_dist kmm --train train.csv --test test.csv)
show_and_run "${weigh[@]}" --out weights.csv --report kmm.html
show_and_run "${weigh[@]}" --out evfkmm.csv --method evfkmm

# show_error TITLE FILE: fails unless the file's weights beat uniform ones.
show_error() {
    paste -d, "$2" truth.csv | LC_ALL=C awk -F, -v title="$1" '
        NR > 1 { n++; found[n] = $1; true[n] = $2; found_sum += $1; true_sum += $2 }
        END {
            for (i = 1; i <= n; i++) {
                error += (found[i] / found_sum - true[i] / true_sum) ^ 2
                uniform += (1 / n - true[i] / true_sum) ^ 2
            }
            printf "  %-12s %.3f\n", title, error / uniform
            exit !(error < uniform)
        }'
}

printf '\nError against the true weights (NMSE), where no weighting scores 1:\n'
show_error "The default" weights.csv
show_error EVFKMM evfkmm.csv
printf '\nThe program is %s, and these files are in %s.\n' "$build/src/mmd_dist" "$PWD"
