# The same bits from each of this machine's ISAs, and the fallbacks for x86 CPUs without AVX2.
need_apt qemu-user
source .ci/emulation.sh

use_native_build
suite=$NATIVE/bin/weft_conformance

start "portable C" same_bits env WEFT_MAX_ISA=generic "$suite"
survey=("$NATIVE/bin/weft_survey" cpu)
start "support of portable C" tests/survey/row.sh "Portable C" env WEFT_MAX_ISA=generic "${survey[@]}"
if [[ $(uname -m) == x86_64 ]]; then
    start "at most AVX2" same_bits env WEFT_MAX_ISA=avx2 "$suite"
    start "support of AVX2" tests/survey/row.sh "x86 AVX2" env WEFT_MAX_ISA=avx2 "${survey[@]}"
    nehalem=(qemu-x86_64 -cpu Nehalem "$suite")
    start "Nehalem, dispatch" prints "with generic" "${nehalem[@]}" "${BRIEF[@]}" --kernel default
    start "Nehalem, each kernel" "${nehalem[@]}" "${GLANCE[@]}" --kernel generic
    start "Nehalem, bits" same_bits "${nehalem[@]}"
    start "AVX2 that the system does not save" prints "with generic" \
        qemu-x86_64 -cpu max,-xsave "$suite" "${GLANCE[@]}" --kernel default
fi
finish
