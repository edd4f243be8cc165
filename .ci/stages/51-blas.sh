# libweft_blas.so under other people's programs: Netlib's testers, and NumPy with its own tests.
need_apt libblas-test liblapack-test
need_pip numpy scipy pytest hypothesis

use_native_build

printf '%s\n' z c d s |
    xargs -n 1 -P "$JOBS" tests/blas/netlib.sh "$NATIVE/lib/libweft_blas.so"

# pytest_on_weft ARGUMENT...: fails also if `weft run` saw no call.
pytest_on_weft() {
    (cd "$WORK" && "$NATIVE/bin/weft" run -- pytest -q -p no:cacheprovider "$@" 2>&1 | tee pytest.log)
    if grep -q '^weft: no call' "$WORK/pytest.log"; then return 1; fi
}

[[ $("$NATIVE/bin/weft" run -- python -c 'import numpy, scipy.linalg' 2>&1) == *"no call"* ]]
WEFT_VERBOSE=1 pytest_on_weft "$PWD/tests/blas/wheels.py"
pytest_on_weft --pyargs numpy.linalg.tests.test_linalg -m 'not slow'
pytest_on_weft --pyargs numpy._core.tests.test_multiarray -m 'not slow' -k 'matmul or dot or inner'
