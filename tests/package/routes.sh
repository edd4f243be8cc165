#!/bin/sh
# routes.sh [ROUTE...]: takes weft in each way that builds it from source, outside the checkout.
# The routes are checkout, wheel (made from an sdist), git and fetch_content. Each builds libweft
# anew, without the GPU libraries unless WEFT_CUDA or WEFT_XE is ON.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CMAKE_ARGS="-DWEFT_CUDA=${WEFT_CUDA:-OFF} -DWEFT_XE=${WEFT_XE:-OFF}"
url=file://$scratch/weft.git

git init -q --bare "$scratch/weft.git"
git -C "$root" push -q "$url" HEAD:refs/heads/main
cp -R "$root/tests/package/user" project
python3 -m venv venv
PATH=$scratch/venv/bin:$PATH

# build_project CMAKE_OPTION...
build_project() {
    rm -rf build
    cmake -S project -B build --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "$@"
    cmake --build build --parallel "$(nproc)" --target with_shared with_static >/dev/null
    build/with_shared
    build/with_static
}

try_install() {
    pip install -q "$1"
    weft run -- python -c 'import numpy, weft
x = numpy.ones((99, 99))
assert (weft.matmul(x, x) == x @ x).all()' 2>&1 | (! grep .)
    build_project -DCMAKE_PREFIX_PATH="$(python -c 'import weft; print(weft.__path__[0])')"
    pip uninstall -q -y weft
}

route_checkout() {
    try_install "$root"
}

route_wheel() {
    pip install -q build
    python -m build --outdir dist "$root" >/dev/null
    try_install dist/weft-*-abi3-*.whl
}

route_git() {
    try_install "git+$url@main"
}

route_fetch_content() {
    build_project -DWEFT_URL="$url" $CMAKE_ARGS
}

[ $# -gt 0 ] || set -- checkout wheel git fetch_content
for route; do
    "route_$route"
    echo "$route: ok"
done
