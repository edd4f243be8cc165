# Compiles the CUDA back end and all that depends on it, and checks that it installs and that the
# rest works beside it. None of this needs a GPU.
need_nvcc

# The first stage's build is reused, so that the CPU's code is not compiled again.
configure release -DWEFT_CUDA=ON
build release
run_tests release --exclude-regex '^conformance$'
