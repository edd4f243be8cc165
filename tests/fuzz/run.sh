#!/usr/bin/env bash
# run.sh BUILD TARGET [OPTION...]: builds the fuzzer npy, weights or products beside the finished
# build in BUILD, and runs it with these options of libFuzzer's. Inputs that find new paths are kept
# in BUILD/fuzz/TARGET.corpus, and one that fails in BUILD/fuzz.
set -euo pipefail
build=$(realpath "$1")
fuzzer=$build/fuzz/$2
corpus=$fuzzer.corpus
cd "$(dirname "$0")/../.."
make -f tests/fuzz/Makefile --silent -j"${JOBS:-$(nproc)}" BUILD="$build" "$fuzzer"

# The other targets make a valid call of nearly any bytes, and need no seeds.
write_npy_seeds() {
    local descr shape header count=0
    for descr in '<f2' '>f4' '<f8' '|i1' '|b1' '>u2' '<i8' '<c8'; do
        for shape in '()' '(2,)' '(2L, 1, 2), ' '(0, 4294967296)'; do
            count=$((count + 1))
            header="{'descr': '$descr', 'fortran_order': False, 'shape': $shape}"
            ((count % 3)) || header=${header/False/True}
            printf '\x93NUMPY\x01\x00%b\x00%s%32s' "\\x$(printf %x ${#header})" "$header" data \
                >"$corpus/seed-$count"
        done
    done
}

mkdir -p "$corpus"
[[ $2 != npy ]] || write_npy_seeds
UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=32 exec "$fuzzer" "$corpus" \
    -artifact_prefix="$fuzzer-" -max_len=512 -len_control=0 -timeout=20 -rss_limit_mb=2048 \
    -malloc_limit_mb=1024 -print_final_stats=1 "${@:3}"
