#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh [SECONDS]
# Fuzzes the table readers with libFuzzer under ASan and UBSan. Needs clang, libclang-rt-dev and
# a finished build, from which the other modules are linked.
# The corpus and any failing input stay in the folder MMD_DIST_FUZZ (default build/fuzz).
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "${MMD_DIST_BUILD:-$root/build}")
work=${MMD_DIST_FUZZ:-$build/fuzz}
mkdir -p "$work/corpus"
cd "$work"

read -ra compile_flags < <(pkg-config --cflags mpi-c hdf5-openmpi jansson zlib libdeflate libutf8proc)
read -ra link_flags < <(pkg-config --libs openblas mpi-c hdf5-openmpi jansson zlib libdeflate libutf8proc)
sanitizers=(-fsanitize="address,undefined,fuzzer" -fno-sanitize-recover=all)
objects=()
while read -r source; do
    object=$(tr / _ <<<"${source%.c}").o
    objects+=("$object")
    if [ ! "$object" -nt "$root/$source" ] ||
        [ -n "$(find "$root/src" -name '*.h' -newer "$object")" ]; then
        clang -c -std=c11 -O1 -g -D_GNU_SOURCE -DMMD_DIST_VERSION='"fuzz"' -I"$root/src" \
            "${sanitizers[@]}" "${compile_flags[@]}" "$root/$source" -o "$object"
    fi
done < <(cd "$root" && ls tests/fuzz/*.c src/{text,encode,table,table/{array,cells,csv}}/*.c)
clang "${sanitizers[@]}" "${objects[@]}" "$build/src/libmmd_dist_internals.a" \
    "${link_flags[@]}" -lm -o fuzz_table
/usr/bin/python3 "$root/tests/fuzz/seeds.py" corpus

# Open MPI keeps memory until exit, so leaks are left to the test suites under ASan.
export ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self
export OMPI_MCA_opal_signal=
exec ./fuzz_table corpus -max_total_time="${1:-60}" -max_len=1024 -timeout=600 -print_final_stats=1
