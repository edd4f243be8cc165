# The tests on a Cortex-A53, which has NEON and nothing later.
need_apt qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
source .ci/emulation.sh

configure_arm
build arm
use_native_build
a53=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a53)
suite=$WORK/arm/bin/weft_conformance

start "NEON" "${a53[@]}" "$suite" "${THOROUGH[@]}" --kernel neon
start "every kernel" prints "with neon" "${a53[@]}" "$suite" "${BRIEF[@]}" --seed 2
start "bits" same_bits "${a53[@]}" "$suite"
start "bits of portable C" same_bits env WEFT_MAX_ISA=generic "${a53[@]}" "$suite"
start "weft bench" prints neon_f32 "${a53[@]}" "$WORK/arm/bin/weft" bench 32 32 32 --threads 1
start "weft_gemm" "${a53[@]}" "$WORK/arm/bin/weft_gemm_test" small
start "contract and package" run_tests arm --tests-regex '^(contract$|package_)'
finish
