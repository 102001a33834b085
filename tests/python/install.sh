#!/usr/bin/env bash
# Installs the last commit with pip, from a git URL and from a wheel, each into a new virtual
# environment outside the checkout, and weighs a data frame there.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages "${build_packages[@]}" git python3-dev python3-venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# check NAME REQUIREMENT
check() {
    "$python" -m venv --without-pip "$1"
    quietly "$python" -m pip --python "$1/bin/python" install --cache-dir cache --no-compile "$2"
    "$1/bin/python" "$root/tests/python/main_job.py"
    echo "pip install from $1: passed, after $SECONDS s"
}

# A build there would take minutes, so this only shows that the oldest Python can have what it needs.
"$python" - "$root/pyproject.toml" <<'END'
import subprocess, sys, tomllib
with open(sys.argv[1], "rb") as file:
    settings = tomllib.load(file)
oldest = settings["project"]["requires-python"].removeprefix(">= ")
needs = settings["build-system"]["requires"] + settings["project"]["dependencies"]
flags = "--quiet --dry-run --ignore-installed --no-deps --only-binary :all: --target unused"
pip = [sys.executable, "-m", "pip", "install", *flags.split()]
subprocess.run([*pip, "--python-version", oldest, *needs], check=True)
END

# pip deletes its clone, and keeps the wheel that it built from a named commit. So one build serves.
check git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
check wheel "$(find cache -name 'mmd_dist-*.whl')"
