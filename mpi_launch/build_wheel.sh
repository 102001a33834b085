#!/usr/bin/env bash
# Builds a wheel that needs only glibc, into the folder given (default: this one). It needs
# micromamba, mamba or conda, and no root. Further arguments go to `meson setup`.
set -euo pipefail
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/setup.sh"

fail() {
    echo "build_wheel.sh: $*" >&2
    exit 1
}

[[ ${1:-} != -* ]] || fail "usage: build_wheel.sh [FOLDER [MESON OPTION...]]"
[ "$(uname -sm)" = "Linux x86_64" ] || fail "the wheel is for Linux on x86-64; see docs/install.md"
mkdir -p "${1:-.}"
out=$(realpath "${1:-.}")
work=$build-wheel
prefix=$work/environment
site=$work/site
recipe=$root/mpi_launch/wheel
tools=(meson-python ninja wheel)

make_environment() {
    local conda
    conda=$(find_conda)
    echo "Making the environment $prefix"
    rm -rf "$work"
    # The packages stay beside it, since only they hold the licences.
    CONDA_PKGS_DIRS=$work/packages quietly "$conda" env create --yes --quiet --prefix "$prefix" \
        --file "$recipe/environment.yml"
    quietly "$prefix/bin/python" -m pip install "${tools[@]}"
    # Text is decoded by glibc's iconv, as in every other build.
    rm -f "$prefix/include/iconv.h"
    cp "$recipe/environment.yml" "$work"
}

# describe NAME FLAG...: tells Meson how to link a library.
describe() {
    printf 'Name: %s\nDescription:\nVersion: 0\nCflags: -I%s\nLibs: %s\n' \
        "$1" "$prefix/include" "${*:2}" >"$site/$1.pc"
}

link_mpi() {
    local wrapped=(MPIDI_nem_tcp_funcs getenv mkstemp signal unlink)
    "$CC" -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -I"$root/src" -shared -fPIC \
        "$root/src/cli/launch/bundled/one_machine.c" -o "$site/libmpi.so.12" \
        -Wl,-soname,libmpi.so.12,-z,defs,--allow-multiple-definition "${wrapped[@]/#/-Wl,--wrap=}" \
        -Wl,--whole-archive "$prefix/lib/libmpi.a" -Wl,--no-whole-archive -pthread -lm -lrt
}

cmp -s "$recipe/environment.yml" "$work/environment.yml" || make_environment
python=$prefix/bin/python
fetch_pyarrow

# Nothing of this machine's compilers, libraries or settings may get in.
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
    LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH
export PATH=$prefix/bin:$PATH PKG_CONFIG_LIBDIR=$site:$prefix/lib/pkgconfig
export CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
export AR=x86_64-conda-linux-gnu-ar STRIP=x86_64-conda-linux-gnu-strip
# gcc would take MPICH's MPI_STATUSES_IGNORE, which is the address 1, for an empty array.
export CFLAGS=--param=min-pagesize=0 LDFLAGS=-Wl,-rpath-link,$site:$prefix/lib

mkdir -p "$site"
link_mpi
describe bundled-mpi "$site/libmpi.so.12"
describe bundled-hdf5 "$prefix/lib/libhdf5.a" "-L$prefix/lib" -lsz -lz -ldl -lm
describe bundled-scalapack "-L$prefix/lib" -lscalapack

echo "Building in $work"
options=(-Dbundled_mpi=true -Dmpi=bundled-mpi -Dhdf5=bundled-hdf5 -Dscalapack=bundled-scalapack
    '-Dlapacke=[]' "-Dpyarrow=$root/.pypi/build/pyarrow" "${@:2}")
rm -rf "$work/plain"
quietly "$python" -m pip wheel --no-deps --no-build-isolation --wheel-dir "$work/plain" \
    "-Cbuild-dir=$work/meson" "${options[@]/#/-Csetup-args=}" "$root"
"$python" "$recipe/bundle.py" "$work"/plain/*.whl "$out" "$prefix" "$site"
