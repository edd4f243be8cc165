# The same bits from each of this machine's ISAs, and the fallbacks for x86 CPUs without AVX2.
need_apt qemu-user
source .ci/emulation.sh

use_native_build
suite=$NATIVE/bin/weft_conformance

start "portable C" same_bits env WEFT_MAX_ISA=generic "$suite"
if [[ $(uname -m) == x86_64 ]]; then
    start "at most AVX2" same_bits env WEFT_MAX_ISA=avx2 "$suite"
    nehalem=(qemu-x86_64 -cpu Nehalem "$suite")
    for kernel in generic_f32 generic_f64 default; do
        start "Nehalem, $kernel" \
            prints "with generic" "${nehalem[@]}" "${BRIEF[@]}" --kernel $kernel
    done
    # Here fma() is a long routine of the C library's, and emulated besides.
    start "Nehalem, generic_fma" \
        "${nehalem[@]}" --device cpu --cases 8 --scale 0.1 --kernel generic_fma
    start "Nehalem, bits" same_bits "${nehalem[@]}"
    start "AVX2 that the system does not save" prints "with generic" \
        qemu-x86_64 -cpu max,-xsave "$suite" --device cpu --kernel default --only hard
fi
finish
