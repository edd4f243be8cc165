# The Python package, installed from the checkout, with PyTorch, Dask and ScaLAPACK.
need_pip uv==0.13.15
export UV_PYTHON=$WORK/package UV_PYTHON_DOWNLOADS=never
uv venv --quiet --allow-existing --python /usr/bin/python3 "$WORK/package"
uv pip install --quiet --group test &
downloads=$!
trap 'wait; rm -f "$WORK/release/CMakeCache.txt"' EXIT # it will hold the wheel's settings
need_apt python3-dev openmpi-bin libscalapack-openmpi2.2 libdlpack-dev

# The first stage's objects are reused, so that only the binding is compiled.
CMAKE_GENERATOR="Unix Makefiles" CMAKE_BUILD_PARALLEL_LEVEL=$JOBS \
    uv build --quiet --wheel --clear --out-dir "$WORK/wheel" -C build-dir="$WORK/release" \
    -C cmake.args="-DWEFT_WERROR=ON;-DWEFT_CUDA=OFF;-DWEFT_XE=OFF"
wait $downloads
uv pip install --quiet --reinstall-package weft "$WORK"/wheel/weft-*.whl

"$WORK/package/bin/pytest" -q -p no:cacheprovider -m 'not slow' --numprocesses "$JOBS" --dist loadfile
