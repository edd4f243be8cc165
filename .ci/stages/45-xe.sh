# The Xe back end without a card: on PoCL, over the model, and through Intel's compiler.
need_apt g++ python3 opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd libclblast1
.ci/install-ocloc.sh "$WORK/intel"

# The first stage's build is reused, so that the CPU's code is not compiled again.
configure release -DWEFT_XE=ON
build release
bin=$WORK/release/bin

prefix=$WORK/xe-prefix
cmake --install "$WORK/release" --prefix "$prefix" >/dev/null
[[ $(nm -D --defined-only -j "$prefix/lib/libweft_xe.so") == weft_backend ]]
[[ $(readelf -d "$prefix/lib/libweft_xe.so") != *libOpenCL* ]]
g++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ "$prefix/include/weft/xe.h"
"$WORK/intel/ocloc" compile -q -file tests/xe/messages.cl -device pvc -options "-I$prefix/include" \
    -out_dir "$prefix"

JOBS=$JOBS tests/xe/disassembly.py "$WORK/release/lib/libweft_xe_programs.so" "$WORK/intel/ocloc"

# PoCL spends its time compiling, on one thread, so two runs that share no program overlap.
export POCL_CACHE_DIR=$WORK/pocl WEFT_XE_DEVICE="Portable Computing Language"
suite=("$bin/weft_conformance" --device xe --cases 40 --scale 0.2)
WEFT_XE_MODEL=1 "${suite[@]}" --kernel dpas &
modelled=$!
trap 'wait' EXIT
"${suite[@]}"
"$bin/weft_conformance" --device xe --kernel default --only hard # with those at a grid's limits
"$bin/weft_conformance" --digests | grep product >"$WORK/cpu-products"
"$bin/weft_conformance" --digests --device xe | grep product | diff "$WORK/cpu-products" -
WEFT_XE_MODEL=1 "$bin/weft_xe_test"
wait $modelled
WEFT_XE_MODEL=1 "${suite[@]}" --kernel default

"$bin/weft_xe_race" 70x130x50:nk # that it runs and checks its results; the speed is not judged
