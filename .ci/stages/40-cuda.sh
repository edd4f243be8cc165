# Compiles the CUDA back end and everything that depends on it, which needs no GPU.
need_apt g++

if ! command -v nvcc >/dev/null; then
    need_pip 'nvidia-cuda-nvcc==13.0.*' 'nvidia-cuda-crt==13.0.*' 'nvidia-nvvm==13.0.*' \
        'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cccl==13.0.*'
    toolkit=$(echo "$VENV"/lib/python3*/site-packages/nvidia/cu13)
    # The wheels lack two links that nvcc and CMake expect.
    ln -sfn lib "$toolkit/lib64"
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
    PATH=$toolkit/bin:$PATH
fi

# The first stage's build is reused, so that the CPU's code is not compiled again.
configure release -DWEFT_CUDA=ON
build release
run_tests release --exclude-regex '^conformance$'
