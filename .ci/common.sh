# What a stage can use. Stages run in the repository's root, under `set -euo pipefail`.

WORK=${WEFT_CI_DIR:-$PWD/build-ci}
JOBS=${JOBS:-$(nproc)}
VENV=$WORK/venv
# Instrumented kernels are slow to compile with more optimisation, or with their variables tracked.
SANITIZER_FLAGS="-O1 -fno-var-tracking"
mkdir -p "$WORK"

# need_apt PACKAGE...
need_apt() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# need_pip REQUIREMENT...: into one virtual environment, which it puts first on the PATH.
need_pip() {
    need_apt python3-venv ca-certificates
    [[ -x $VENV/bin/pip ]] || /usr/bin/python3 -m venv "$VENV"
    "$VENV/bin/pip" install --quiet --disable-pip-version-check "$@"
    PATH=$VENV/bin:$PATH
}

# Puts a CUDA compiler on the PATH, unless there is one.
need_nvcc() {
    need_apt g++
    ! command -v nvcc >/dev/null || return 0
    need_pip nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm}'==13.0.*'
    local toolkit
    toolkit=$(echo "$VENV"/lib/python3*/site-packages/nvidia/cu13)
    # The wheels lack two links that nvcc and CMake expect.
    ln -sfn lib "$toolkit/lib64"
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
    PATH=$toolkit/bin:$PATH
}

# sources PATTERN...: the project's files, committed or new.
sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

# configure NAME CMAKE_OPTION...: a build in $WORK/NAME, with warnings as errors and, unless the
# options say otherwise, no GPU library.
configure() {
    cmake -S . -B "$WORK/$1" --log-level=WARNING --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF \
        -DWEFT_WERROR=ON -DWEFT_CUDA=OFF -DWEFT_XE=OFF "${@:2}"
}

# build NAME TARGET...: everything, if no target is named.
build() {
    cmake --build "$WORK/$1" --parallel "$JOBS" ${2:+--target "${@:2}"}
}

# run_tests NAME CTEST_OPTION...
run_tests() {
    ctest --test-dir "$WORK/$1" --output-on-failure --no-tests=error --parallel "$JOBS" "${@:2}"
}

need_apt gcc libc6-dev make cmake git
