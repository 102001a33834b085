#!/usr/bin/env bash
# Cross-compiles the suites that need no MPI for aarch64, and runs them under qemu-user. The arm64
# libraries are unpacked into the build folder, not installed.
set -euo pipefail
export MMD_DIST_BUILD=${MMD_DIST_BUILD:-$(realpath "$(dirname "$0")/../..")/build}-aarch64
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
mkdir -p "$build/lists/partial"
cd "$build"

if [ ! -d arm64 ]; then
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$build/lists" -o "Dir::Cache=$build" -o Dir::State::Status=/dev/null)
    quietly "${apt[@]}" update
    quietly "${apt[@]}" download check libsubunit-dev libopenblas-serial-dev
    for package in ./*.deb; do dpkg-deb --extract "$package" arm64; done
fi

headers=arm64/usr/include libraries=arm64/usr/lib/aarch64-linux-gnu
cc=(aarch64-linux-gnu-gcc -std=c11 -O3 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno
    -fno-trapping-math -fopenmp-simd -Wall -Werror -I"$root/src" -I"$root/tests"
    -isystem "$headers" -isystem "$headers/aarch64-linux-gnu/openblas-serial")

objects=()
for source in "$root"/src/{base,kernel,qp}/*.c "$root/tests/support/serial_main.c"; do
    objects+=("$(basename "$(dirname "$source")")_$(basename "$source" .c).o")
    "${cc[@]}" -c "$source" -o "${objects[-1]}"
done
for suite in "$root"/tests/{base,kernel,qp}/test_*.c; do
    "${cc[@]}" -static "$suite" "${objects[@]}" -L"$libraries" -L"$libraries/openblas-serial" \
        -lcheck -lsubunit -lopenblas -lm -o "$(basename "$suite" .c)"
    qemu-aarch64 "./$(basename "$suite" .c)"
done
