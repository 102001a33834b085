#!/usr/bin/env bash
# Runs tests/bench/NAME.py beside its peers, which are installed from PyPI on first use.
set -euo pipefail
bench=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$(dirname "$bench")")

if [ $# -eq 0 ] || [ ! -f "$bench/$1.py" ]; then
    echo "usage: $0 NAME [ARGUMENTS]; docs/benchmarks/README.md lists the names" >&2
    exit 2
fi

venv=${MMD_DIST_BENCH_VENV:-$root/.venv-bench}
if [ ! -e "$venv/complete" ]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --requirement "$bench/requirements.txt"
    touch "$venv/complete"
fi

# Every side gets one thread, and the BLAS kernels that suit this CPU.
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export PYTHONPATH="$root/tests/support:$root/datasets"
exec "$venv/bin/python" "$bench/$1.py" "${@:2}"
