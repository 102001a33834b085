# shellcheck shell=bash
# Sourced by the demo, the tests and CI: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${MMD_DIST_BUILD:-$root/build}

# shellcheck disable=SC2034 # for the scripts that source this one
build_packages=(gcc g++ libc6-dev meson ninja-build pkg-config openmpi-bin libopenmpi-dev
    libscalapack-openmpi-dev libopenblas-dev liblapacke-dev libhdf5-openmpi-dev python3-pip
    libdeflate-dev libjansson-dev libpng-dev libpopt-dev libutf8proc-dev zlib1g-dev)

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

can_become_root() {
    [ "$(id -u)" -eq 0 ] || { command -v sudo >/dev/null && { sudo -n true 2>/dev/null || sudo -v; }; }
}

list_requirements() {
    cat >&2 <<'END'
This is not Debian or Ubuntu, so nothing is installed for you. The build needs, with their headers:
  a C11 compiler (gcc or clang), Meson 0.61 or later, Ninja and pkg-config,
  Open MPI or another MPI-3 library, HDF5 1.10.7 or later, ScaLAPACK,
  OpenBLAS, LAPACKE, jansson, libdeflate, libpng, popt, utf8proc and zlib.
Parquet needs a C++20 compiler, and libparquet 24 or later or else pip.
The tests also need Check, h5dump, and Python 3 with pytest, pytest-xdist, NumPy, h5py, pandas,
PyTables, scikit-learn and cvxopt.
Trying to build with what is here.
END
}

# quietly COMMAND...: shows the output only when the command fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# install_packages NAME...
install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        list_requirements
        return
    fi
    local package missing=()
    for package; do
        # pkgconf provides the same program without this package.
        [ "$package" = pkg-config ] && command -v pkg-config >/dev/null && continue
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}"
    if ! can_become_root; then
        echo "That needs root or sudo. Ask an administrator to run:" >&2
        echo "  apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root apt-get update -qq || echo "Some package lists could not be updated; trying anyway." >&2
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Debian's Python packages are visible only to Debian's interpreter.
python=${PYTHON:-$(command -v /usr/bin/python3 || command -v python3 || true)}

# fetch_wheels FOLDER PIP_ARGUMENT...: unpacks wheels from PyPI into .pypi/FOLDER, whole or not at
# all, and again when the arguments change.
fetch_wheels() {
    local folder=$root/.pypi/$1
    [ "$(cat "$folder/fetched" 2>/dev/null)" != "${*:2}" ] || return 0
    echo "Fetching wheels from PyPI into $folder"
    rm -rf "$folder.partial"
    quietly "$python" -m pip install --only-binary :all: --target "$folder.partial" "${@:2}" || return
    echo "${*:2}" >"$folder.partial/fetched"
    rm -rf "$folder"
    mv "$folder.partial" "$folder"
}

# Debian has no libparquet, but its makers' pyarrow wheel holds it with its headers. The wheel's
# Python code is never run, so any version's will do.
fetch_pyarrow() {
    fetch_wheels build --no-deps --no-compile --python-version 3.12 'pyarrow==27.*'
}

fetch_parquet() {
    pkg-config --atleast-version 24 parquet 2>/dev/null || fetch_pyarrow
}

find_conda() {
    command -v micromamba || command -v mamba || command -v conda || {
        echo "This needs micromamba, mamba or conda, for conda-forge's compilers and libraries." >&2
        return 1
    }
}

# configure [MESON OPTION...]
# shellcheck disable=SC2120 # the options are optional
configure() {
    local again=()
    [ ! -f "$build/build.ninja" ] || again=(--reconfigure)
    quietly meson setup "${again[@]}" "$@" "$build" "$root"
}

# compile [TARGET...]
compile() {
    echo "Building in $build"
    quietly ninja -C "$build" "$@"
}

# Settings for Open MPI on one machine, with any number of cores and as any user. Never use them for
# a job across nodes.
use_one_node() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_btl_vader_single_copy_mechanism=none
}

# run_pytest ARGUMENT...
run_pytest() {
    MMD_DIST_BUILD=$build "$python" -m pytest --quiet --numprocesses auto --maxprocesses 8 \
        --dist loadgroup "$@"
}

# Runs all but the cluster's and the wheel's tests, on what tests/build.sh built.
run_tests() (
    use_one_node
    meson test -C "$build" --no-rebuild --print-errorlogs
    run_pytest --ignore "$root/tests/cluster" --ignore "$root/tests/wheel" "$root/tests"
)
