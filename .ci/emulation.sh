# What the stages that run other CPUs under QEMU have in common.

need_apt qemu-user

# As much of the conformance suite as emulation has time for. The thorough sizes still span several
# panels at the longest vector length.
THOROUGH=(--device cpu --cases 30 --scale 0.4)
BRIEF=(--device cpu --cases 16 --scale 0.2)

configure_arm() {
    need_apt gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    configure arm --toolchain cmake/aarch64.cmake
}

configure_riscv() {
    need_apt clang-19 llvm-19 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
    configure riscv --toolchain cmake/riscv64.cmake
}

# Builds the suite for this machine, where the test stage does, and records its digests.
record_native_digests() {
    make configure BUILD="$WORK/release" CMAKE_FLAGS="-DWEFT_WERROR=ON -DCMAKE_RULE_MESSAGES=OFF"
    build release weft_conformance
    "$WORK/release/bin/weft_conformance" --digests >"$WORK/native.digests"
    [[ -s $WORK/native.digests ]]
}

# same_bits COMMAND...: that weft_conformance gives this machine's reproducible results.
same_bits() {
    "$@" --digests | diff "$WORK/native.digests" -
    echo "all $(wc -l <"$WORK/native.digests") digests match this machine's"
}

# prints PATTERN COMMAND...
prints() {
    local output
    output=$("${@:2}" 2>&1) || { echo "$output"; return 1; }
    echo "$output"
    grep -qE -- "$1" <<<"$output" || { echo "expected to find: $1"; return 1; }
}

# start TITLE COMMAND...: in the background, until `finish` prints its output.
started=()
start() {
    { echo "---- $1"; "${@:2}"; } >"$WORK/started.${#started[@]}.log" 2>&1 &
    started+=($!)
}

finish() {
    local i status=0
    for i in "${!started[@]}"; do
        wait "${started[i]}" || { status=1; echo "FAILED" >>"$WORK/started.$i.log"; }
        cat "$WORK/started.$i.log"
    done
    started=()
    return $status
}
