# The tests on a Cortex-A53, which has NEON and nothing later, and the kernels that later cores add.
need_apt qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
source .ci/emulation.sh

configure_arm
build arm "${EMULATED[@]}"
use_native_build
qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu)
a53=("${qemu[@]}" cortex-a53)
suite=$WORK/arm/bin/weft_conformance

start "NEON" "${a53[@]}" "$suite" "${THOROUGH[@]}" --kernel neon
start "dispatch" prints "with neon" "${a53[@]}" "$suite" "${BRIEF[@]}" --kernel default
start "portable C" "${a53[@]}" "$suite" "${GLANCE[@]}" --kernel generic
start "bits" same_bits "${a53[@]}" "$suite"
start "bits of portable C" same_bits env WEFT_MAX_ISA=generic "${a53[@]}" "$suite"
start "weft bench" prints neon_f32 "${a53[@]}" "$WORK/arm/bin/weft" bench 32 32 32 --threads 1
start "support" tests/survey/row.sh Arm "${a53[@]}" "$WORK/arm/bin/weft_survey" cpu
start "weft_gemm" "${a53[@]}" "$WORK/arm/bin/weft_gemm_test" small
start "contract and package" run_tests arm --tests-regex '^(contract$|package_)'
finish

# The N1 has dotprod, and QEMU's own CPU also i8mm and bf16. Each must bring kernels of its own.
tested=$(runnable_kernels "${a53[@]}" "$WORK/arm/bin/weft")
for cpu in neoverse-n1 max; do
    added=$(runnable_kernels "${qemu[@]}" $cpu "$WORK/arm/bin/weft" | grep -vxF "$tested")
    for kernel in $added; do
        start "$cpu, $kernel" "${qemu[@]}" $cpu "$suite" "${THOROUGH[@]}" --kernel "$kernel"
    done
    start "$cpu, dispatch" "${qemu[@]}" $cpu "$suite" "${BRIEF[@]}" --kernel default --only random
    tested+=$'\n'$added
done
finish
