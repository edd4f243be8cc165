# The Python package, installed from the checkout, with PyTorch, Dask and ScaLAPACK. Then
# what needs both it and the native build: the record of the ABI, and the samples in the docs.
need_apt python3-dev openmpi-bin libscalapack-openmpi2.2 libdlpack-dev
need_apt clang-14 g++ pkg-config libblas-dev opencl-c-headers ocl-icd-libopencl1
need_pip --into "$WORK/package" --group test

use_native_build # whose objects are reused, so that only the binding is compiled
export UV_PYTHON=$WORK/package
CC=cc CMAKE_GENERATOR="Unix Makefiles" CMAKE_BUILD_PARALLEL_LEVEL=$JOBS \
    uv build --quiet --wheel --clear --out-dir "$WORK/wheel" \
    -C cmake.args="-DWEFT_WERROR=ON;-DWEFT_CUDA=OFF;-DWEFT_XE=OFF"
uv pip install --quiet --reinstall-package weft "$WORK"/wheel/weft-*.whl

export OMP_WAIT_POLICY=passive # PyTorch's threads would spin while other stages hold the cores
WEFT_BUILD=$NATIVE "$WORK/package/bin/pytest" -q -p no:cacheprovider -m 'not slow' \
    --numprocesses "$JOBS" --dist loadfile tests/python tests/abi tests/docs
