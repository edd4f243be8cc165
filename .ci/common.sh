# What a stage can use. Stages run in the repository's root, under `set -euo pipefail`.

WORK=${WEFT_CI_DIR:-$PWD/build-ci}
STATE=$WORK/state # of this run: each stage's log and verdict
JOBS=${JOBS:-$(nproc)}
VENV=$WORK/venv
NATIVE=$WORK/release # the test stage's build
# Instrumented kernels are slow to compile with more optimisation, or with their variables tracked.
SANITIZER_FLAGS="-O1 -fno-var-tracking"

PATH=$VENV/bin:$PATH:$WORK/nvcc/bin
export UV_PYTHON_DOWNLOADS=never UV_CACHE_DIR=$WORK/uv
# Several stages configure the same library with other things beside it. It is compiled once.
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$WORK/ccache CCACHE_DEPEND=1

# A stage's lines that begin with `need_` have been run ahead of it, by needs.sh's functions.
need_apt() { :; }
need_pip() { :; }
need_nvcc() { :; }
need_command() { :; }

wait_for() {
    until [[ -e $STATE/$1 ]]; do sleep 0.5; done
}

passed() {
    grep -q '^ok' "$STATE/$1"
}

# after STAGE...: waits for those of these earlier stages that are part of this run.
after() {
    local stage
    for stage; do
        [[ ! -e $STATE/$stage.planned ]] || wait_for "$stage"
    done
}

# sources PATTERN...: the project's files, committed or new.
sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

# configure NAME CMAKE_OPTION...: a build in $WORK/NAME, with warnings as errors and, unless the
# options say otherwise, no GPU library.
configure() {
    cmake -S . -B "$WORK/$1" --log-level=WARNING --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF -DWEFT_WERROR=ON -DWEFT_CUDA=OFF -DWEFT_XE=OFF "${@:2}"
}

# build NAME TARGET...: everything, if no target is named.
build() {
    cmake --build "$WORK/$1" --parallel "$JOBS" ${2:+--target "${@:2}"}
}

# run_tests NAME CTEST_OPTION...
run_tests() {
    ctest --test-dir "$WORK/$1" --output-on-failure --no-tests=error --parallel "$JOBS" "${@:2}"
}

# make_native TARGET: the Makefile's, as the README has it but with warnings as errors.
make_native() {
    make "$1" BUILD="$NATIVE" JOBS="$JOBS" \
        CMAKE_FLAGS="-DWEFT_WERROR=ON -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF"
}

# Sees to it that $NATIVE is built, and that native.digests holds its reproducible results.
use_native_build() {
    after test
    (
        flock 9
        [[ ! -s $STATE/native.digests ]] || exit 0
        make_native all
        "$NATIVE/bin/weft_conformance" --digests >"$STATE/new.digests"
        mv "$STATE/new.digests" "$STATE/native.digests"
    ) 9>"$STATE/native.lock"
}
