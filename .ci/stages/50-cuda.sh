# Compiles the CUDA back end and all that depends on it, and checks that it installs and that the
# rest works beside it. None of this needs a GPU.
need_nvcc
need_pip pytest markdown-it-py

# Unless a card will run the kernels, they are not optimised, which takes a fifth of the time.
flags=
if [[ ! -e /dev/nvidiactl && $(nvcc --help) == *--Ofast-compile* ]]; then flags=-Ofc=max; fi
configure cuda -DWEFT_CUDA=ON -DCMAKE_CUDA_FLAGS="$flags"
build cuda weft_cuda 2>&1 | sed '/^ptxas info/d'
after test
build cuda
run_tests cuda --tests-regex '^(command|contract|cuda.*|demo|package_.*|conformance_as_.*)$'
if [[ -e /dev/nvidiactl ]]; then
    WEFT_CUDA_MAX_ARCH=80 tests/survey/row.sh "Other CUDA" "$WORK/cuda/bin/weft_survey" cuda
fi
# The docs' C samples: without a card they are only compiled.
WEFT_BUILD=$WORK/cuda pytest -q -p no:cacheprovider -m cuda -k test_c tests/docs
