# What the stages that run other CPUs under QEMU have in common.

# As much of the conformance suite as emulation has time for. The thorough sizes still span several
# panels at the longest vector length.
THOROUGH=(--device cpu --cases 18 --scale 0.4)
BRIEF=(--device cpu --cases 12 --scale 0.2)
# For the portable kernels, which the native stages test in depth.
GLANCE=(--device cpu --cases 8 --scale 0.1 --only random)

# What runs under emulation, and with it all that is installed.
EMULATED=(weft_cli weft_conformance weft_contract weft_gemm_test weft_survey)

configure_arm() {
    configure arm --toolchain cmake/aarch64.cmake
}

configure_riscv() {
    configure riscv --toolchain cmake/riscv64.cmake
}

# same_bits COMMAND...: that weft_conformance gives this machine's reproducible results.
same_bits() {
    "$@" --digests | diff "$STATE/native.digests" -
    echo "all $(wc -l <"$STATE/native.digests") digests match this machine's"
}

# runnable_kernels WEFT...: the names of those that this `weft` command finds the CPU able to run.
runnable_kernels() {
    "$@" info --device cpu | awk '/^  / && NF == 1 {print $1}'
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
logs=$(mktemp -d -p "$STATE")
start() {
    while (($(jobs -rp | wc -l) >= JOBS)); do sleep 0.2; done # more would starve the other stages
    { echo "---- $1"; "${@:2}"; } >"$logs/${#started[@]}" 2>&1 &
    started+=($!)
}

finish() {
    local i status=0
    for i in "${!started[@]}"; do
        wait "${started[i]}" || { status=1; echo "FAILED" >>"$logs/$i"; }
        cat "$logs/$i"
    done
    started=()
    return $status
}
