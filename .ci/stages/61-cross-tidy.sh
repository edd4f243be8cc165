# clang-tidy on what only a cross build compiles. Reading RVV's intrinsics takes a later version,
# of which two checks are off: a vocabulary includes headers for the bodies after it, and each use
# of an intrinsic would count as declaring a reserved name.
need_apt gcc-aarch64-linux-gnu libc6-dev-arm64-cross
need_apt clang-19 llvm-19 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
need_apt clang-tidy-14 clang-tidy-19
source .ci/emulation.sh

after arm riscv models
configure_arm
configure_riscv
start "Arm" clang-tidy-14 --quiet -p "$WORK/arm" --extra-arg=-Wno-ignored-optimization-argument \
    src/cpu/arm/*.c src/cpu/quantized/neon.c
start "RISC-V" clang-tidy-19 --quiet -p "$WORK/riscv" --header-filter=/src/cpu/riscv/ \
    --checks=-misc-include-cleaner,-bugprone-reserved-identifier \
    src/cpu/riscv/*.c src/cpu/quantized/rvv.c src/cpu/generic/generic.c
finish
