#!/usr/bin/env bash
# Installs the last commit with pip, from a git URL and from a wheel, each into a new virtual
# environment outside the checkout, and weighs a data frame there.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" ccache git python3-dev python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The two builds have different folders under $scratch, so the second comes from the cache.
export TMPDIR=$scratch CCACHE_DIR=$scratch/ccache CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1

# check NAME REQUIREMENT...
check() {
    quietly "$scratch/$1/bin/pip" install --no-compile "${@:2}"
    rm -rf "$scratch/checkout"
    "$scratch/$1/bin/python" "$root/tests/python/main_job.py"
    echo "pip install from $1: passed, after $SECONDS s"
}

"$python" -m venv wheel
git clone --quiet "$root" checkout
quietly wheel/bin/pip wheel --no-deps --wheel-dir wheels ./checkout
check wheel wheels/mmd_dist-*.whl

"$python" -m venv git
check git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
