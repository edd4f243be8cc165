#!/usr/bin/env bash
# netlib.sh LIBRARY LETTER: Netlib's testers for one type (s, d, c or z), with libweft_blas.so
# preloaded over the reference BLAS and LAPACK. Needs Debian's libblas-test and liblapack-test.
set -euo pipefail

library=$(realpath "$1")
t=$2
blas=$(echo /usr/lib/*/blas)
lapack=$(echo /usr/lib/*/lapack)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT

fail() {
    cat output
    echo "$*"
    exit 1
}

# run TESTER ROUTINE...: the loader's log must show that each routine was weft's wherever it was used.
run() {
    local routine bindings
    rm -f -- *.out loader.*
    LD_LIBRARY_PATH=$blas:$lapack LD_PRELOAD=$library LD_DEBUG=bindings LD_DEBUG_OUTPUT=loader \
        "$1" >output 2>&1 || fail "$1 exited with $?"
    cat -- *.out >>output 2>/dev/null || true
    for routine in "${@:2}"; do
        bindings=$(grep -h "symbol \`$routine'" loader.*) || fail "$1 never calls $routine"
        ! grep -vF " to $library " <<<"$bindings" || fail "$routine is not weft's in $1"
    done
    tester=$(basename "$1")
}

# The testers exit with 0 whatever happens, so their verdicts are counted.
expect() {
    local count
    count=$(grep -c -- "$2" output) || true
    ! grep -iE 'fail|suspect|\*\*\*' output || fail "$tester reports a failure"
    ((count == $1)) || fail "$tester printed '$2' $count times instead of $1"
    echo "$tester: $count passed"
}

# The stock sizes stop at 9, inside one tile. 65 is the most that the testers have room for.
with_larger_sizes() {
    sed -E -e 's/^[0-9]+ +(NUMBER OF VALUES OF N)$/7 \1/' \
        -e 's/^[0-9 ]+ (VALUES OF N)$/0 1 2 3 7 31 65 \1/' "$1" | grep -B99 -A99 ' 65 VALUES'
}

declare -A level1=([s]=13 [d]=13 [c]=10 [z]=10)
case $t in
s | d) dots=(dot) cblas_dots=(dot) level2=16 level3=6 lapack_passes=86 ;;
c | z) dots=(dotu dotc) cblas_dots=(dotu_sub dotc_sub) level2=17 level3=9 lapack_passes=110 ;;
esac

run "$blas/xblat1$t" $(printf "$t%s_ " "${dots[@]}")
expect "${level1[$t]}" '- PASS -'
run "$blas/x${t}cblat1" $(printf "cblas_$t%s " "${cblas_dots[@]}")
expect 10 '- PASS -'
run "$blas/xblat2$t" "${t}gemv_" < <(with_larger_sizes "$blas/${t}blat2.in")
expect $((2 * level2)) PASSED
run "$blas/x${t}cblat2" "cblas_${t}gemv" < <(with_larger_sizes "$blas/${t}in2")
expect $((3 * level2)) PASSED
run "$blas/xblat3$t" "${t}gemm_" "${t}syrk_" < <(with_larger_sizes "$blas/${t}blat3.in")
expect $((2 * level3)) PASSED
run "$blas/x${t}cblat3" "cblas_${t}gemm" "cblas_${t}syrk" < <(with_larger_sizes "$blas/${t}in3")
expect $((3 * level3)) PASSED
run "$lapack/xlintst$t" "${t}gemm_" "${t}gemv_" <"$lapack/${t}test.in"
expect "$lapack_passes" 'passed the'
