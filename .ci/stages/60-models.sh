# The modelled figures of docs/arm-riscv.md. Unlike timings, they are the same on every machine.
need_apt gcc-aarch64-linux-gnu libc6-dev-arm64-cross
need_apt clang-19 llvm-19 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
need_apt llvm-22 python3 qemu-user
source .ci/emulation.sh

after arm riscv
configure_arm
build arm weft
bench/models/loop_rate.py "$WORK/arm/lib/libweft.so" --compare --require 85

configure_riscv
build riscv weft_one_call
bench/models/loop_rate.py "$WORK/riscv/lib/libweft.so" --compare --require 85
bench/models/count_instructions.py "$WORK/riscv/bin/weft_one_call" --at-most 2100000
