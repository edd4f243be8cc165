# One RISC-V binary at every vector length, with tail and masked lanes poisoned, and without V.
need_apt qemu-user clang-19 llvm-19 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
# Debian 12's own QEMU cannot tell a program of Zvfh. It runs the rest, as an older kernel would.
need_command .ci/unpack-debian.sh "$WORK/qemu" bookworm-backports qemu-user
source .ci/emulation.sh

configure_riscv
build riscv "${EMULATED[@]}"
use_native_build
suite=$WORK/riscv/bin/weft_conformance

# with_vlen BITS PROGRAM...
with_vlen() {
    local poison=rvv_ta_all_1s=true,rvv_ma_all_1s=true
    "$WORK/qemu/root/usr/bin/qemu-riscv64" -L /usr/riscv64-linux-gnu \
        -cpu "rv64,v=true,zfh=true,zvfh=true,vlen=$1,$poison" "${@:2}"
}
without_v=(qemu-riscv64 -L /usr/riscv64-linux-gnu -cpu rv64,v=false)

# The portable kernels know nothing of VLEN, so only the run without V has them.
for vlen in 128 1024; do
    start "VLEN $vlen" prints "^ok +cpu rvv_zvfh" \
        with_vlen $vlen "$suite" "${THOROUGH[@]}" --kernel rvv --seed $vlen
    start "VLEN $vlen, dispatch" prints "with rvv" \
        with_vlen $vlen "$suite" "${BRIEF[@]}" --kernel default --only random --seed $vlen
    start "VLEN $vlen, weft_gemm" with_vlen $vlen "$WORK/riscv/bin/weft_gemm_test" small
done
for vlen in 256 512; do # between the extremes
    start "VLEN $vlen" prints "^ok +cpu rvv_zvfh" \
        with_vlen $vlen "$suite" "${BRIEF[@]}" --kernel rvv --only random --seed $vlen
    start "VLEN $vlen, hard cases" prints "with rvv" \
        with_vlen $vlen "$suite" "${BRIEF[@]}" --kernel default --only hard
done
for vlen in 128 256 512 1024; do
    start "VLEN $vlen, bits" same_bits with_vlen $vlen "$suite"
done
start "V without Zvfh" prints "with rvv" qemu-riscv64 -L /usr/riscv64-linux-gnu \
    -cpu rv64,v=true,vext_spec=v1.0 "$suite" --device cpu --scale 0.2 --kernel default --only hard
start "no V" prints "with generic" "${without_v[@]}" "$suite" "${BRIEF[@]}" --kernel default --only random
start "no V, each kernel" "${without_v[@]}" "$suite" "${GLANCE[@]}" --kernel generic
start "no V, bits" same_bits "${without_v[@]}" "$suite"
finish

start "weft bench" prints rvv_f32 with_vlen 256 "$WORK/riscv/bin/weft" bench 32 32 32 --threads 1
start "support" tests/survey/row.sh RISC-V qemu-riscv64 -L /usr/riscv64-linux-gnu \
    -cpu rv64,v=true,vext_spec=v1.0 "$WORK/riscv/bin/weft_survey" cpu
start "contract and package" run_tests riscv --tests-regex '^(contract$|package_)'
finish

# GCC 12 has no vector intrinsics. The build must say so, and its portable C must work.
prints "will use portable C" configure riscv-gcc --toolchain cmake/riscv64.cmake \
    -DCMAKE_C_COMPILER=riscv64-linux-gnu-gcc-12 -DCMAKE_C_FLAGS_RELEASE=-O1
build riscv-gcc weft
by_gcc=(with_vlen 256 -E LD_BIND_NOW=1 -E "LD_PRELOAD=$WORK/riscv-gcc/lib/libweft.so" "$suite")
prints "with generic" "${by_gcc[@]}" --device cpu --scale 0.2 --kernel default --only hard
same_bits "${by_gcc[@]}"
