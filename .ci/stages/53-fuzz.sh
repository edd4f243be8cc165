# A short run of each fuzzer from a fixed seed and no earlier corpus.
need_apt clang-19 libclang-rt-19-dev

use_native_build
rm -rf "$NATIVE"/fuzz/*.corpus
# The log is shown only for a failure, when it ends with the input.
fuzz() {
    tests/fuzz/run.sh "$NATIVE" "$1" -seed=1 -runs="$2" &>"$STATE/fuzz-$1" ||
        { grep -av '^#' "$STATE/fuzz-$1" && false; }
    echo "$1: $(grep -a DONE "$STATE/fuzz-$1")"
}

fuzz npy 100000
fuzz weights 8000
fuzz products 8000
