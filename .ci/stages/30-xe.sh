# The Xe back end without a card: on PoCL, over the model, and through Intel's compiler.
need_apt g++ python3 opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd libclblast1
need_pip pytest markdown-it-py
# Debian 12's own ocloc silently drops 2D stores and prefetches.
need_command .ci/unpack-debian.sh "$WORK/intel" sid intel-ocloc libigc2 libigdfcl2 libigc2-tools

cat >"$WORK/intel/ocloc" <<'END'
#!/bin/sh
usr=$(dirname "$0")/root/usr
libraries=$usr/lib/x86_64-linux-gnu
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$usr"/bin/ocloc-* "$@"
END
chmod +x "$WORK/intel/ocloc"

use_native_build
configure xe -DWEFT_XE=ON
build xe
bin=$WORK/xe/bin

prefix=$WORK/xe-prefix
cmake --install "$WORK/xe" --prefix "$prefix" >/dev/null
[[ $(nm -D --defined-only -j "$prefix/lib/libweft_xe.so") == weft_backend ]]
[[ $(readelf -d "$prefix/lib/libweft_xe.so") != *libOpenCL* ]]
g++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ "$prefix/include/weft/xe.h"
"$WORK/intel/ocloc" compile -q -file tests/xe/messages.cl -device pvc -options "-I$prefix/include" \
    -out_dir "$prefix"

# Debian keeps only its newest compiler, so there is none to pin. The kernels' figures are binding
# with the release that they were tuned for; with another, only wrong code fails.
compgen -G "$WORK/intel/root/usr/lib/*/libigc.so.2.40.*" >/dev/null || export ANY_COMPILER=1
JOBS=$JOBS tests/xe/disassembly.py "$WORK/xe/lib/libweft_xe_programs.so" "$WORK/intel/ocloc"

# PoCL spends its time compiling, on one thread, so two runs that share no program overlap. Each
# kernel gets random cases, and the hard cases and sweeps go through dispatch alone.
export POCL_CACHE_DIR=$WORK/pocl WEFT_XE_DEVICE="Portable Computing Language"
suite=("$bin/weft_conformance" --device xe --cases 14 --scale 0.2)
WEFT_XE_MODEL=1 "${suite[@]}" --kernel dpas --only random &
modelled=$!
trap 'wait' EXIT
"${suite[@]}" --only random
"${suite[@]}" --kernel default --only sweep
"$bin/weft_conformance" --device xe --kernel default --only hard # with those at a grid's limits
grep product "$STATE/native.digests" >"$WORK/cpu-products"
"$bin/weft_conformance" --digests --device xe | grep product | diff "$WORK/cpu-products" -
WEFT_XE_MODEL=1 "$bin/weft_xe_test"
for check in rows repeat guest; do
    "${suite[@]}" --kernel default --feature floats --only $check
done
"$bin/weft_xe_scarcity_test"
tests/survey/row.sh "Other OpenCL" "$bin/weft_survey" xe
WEFT_XE_MODEL=1 tests/survey/row.sh "Xe DPAS" "$bin/weft_survey" xe
wait $modelled
WEFT_XE_MODEL=1 "${suite[@]}" --kernel default --only hard

run_tests xe --tests-regex xe_example
"$WORK/intel/ocloc" compile -q -file examples/kernels/xe_tile.cl -device bmg \
    -options "-I$prefix/include" -out_dir "$prefix"
WEFT_BUILD=$WORK/xe WEFT_TEST_DEVICE=xe pytest -q -p no:cacheprovider -m xe tests/docs

"$bin/weft_xe_race" 70x130x50:nk # that it runs and checks its results; the speed is not judged
