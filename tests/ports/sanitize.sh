#!/usr/bin/env bash
# Builds with clang, and runs all tests under AddressSanitizer, UndefinedBehaviorSanitizer and
# LeakSanitizer.
set -euo pipefail
export MMD_DIST_BUILD=${MMD_DIST_BUILD:-$(realpath "$(dirname "$0")/../..")/build}-sanitize
# shellcheck source=mpi_launch/setup.sh
. "$(dirname "$0")/../../mpi_launch/setup.sh"

install_packages clang libclang-rt-dev llvm

# A report must fail a test that expects the program's own exit code 1.
export ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
# Up to LLVM 16, the leak check misjudges and then crashes on a plugin's thread-local block that
# happens to start 16 bytes into a page.
ASAN_OPTIONS+=:intercept_tls_get_addr=0
# Checks that never return compile several times faster in the unrolled kernels. Two checks of C++
# need a runtime that the program, which is C, does not link.
CC=clang CXX=clang++ "$root/tests/run.sh" -Dwerror=true -Doptimization=1 -Ddebug=false \
    -Dc_args='-gline-tables-only -fno-sanitize-recover=all' -Db_sanitize=address,undefined \
    -Dcpp_args=-fno-sanitize=vptr,function -Db_lundef=false
"$root/tests/cluster/run.sh"
