# Installs what a stage's `need_` lines ask for. Only one process at a time runs these.

# need_apt PACKAGE...
need_apt() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    [[ -e $STATE/apt-is-updated ]] || apt-get update -qq
    touch "$STATE/apt-is-updated"
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io "${missing[@]}" >/dev/null
}

# need_pip [--into ENVIRONMENT] REQUIREMENT...: by default into the one that is on the PATH.
need_pip() {
    local environment=$VENV
    if [[ $1 == --into ]]; then
        environment=$2
        shift 2
    fi
    if [[ ! -x $VENV/bin/uv ]]; then
        need_apt python3-venv ca-certificates
        /usr/bin/python3 -m venv "$VENV"
        "$VENV/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
    fi
    [[ -d $environment ]] || uv venv --quiet --python /usr/bin/python3 "$environment"
    uv pip install --quiet --python "$environment" "$@"
}

# Puts a CUDA compiler on the PATH, unless there is one.
need_nvcc() {
    need_apt g++
    ! command -v nvcc >/dev/null || return 0
    need_pip nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm}'==13.0.*'
    ln -sfn "$VENV"/lib/python3*/site-packages/nvidia/cu13 "$WORK/nvcc"
    # The wheels lack two links that nvcc and CMake expect.
    ln -sfn lib "$WORK/nvcc/lib64"
    ln -sf libcudart.so.13 "$WORK/nvcc/lib/libcudart.so"
}

# need_command COMMAND...: for anything else. It should do nothing the second time.
need_command() {
    "$@"
}

need_apt gcc libc6-dev make cmake git ccache
