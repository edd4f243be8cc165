#!/bin/sh
# check.sh NAME: one check of weft as users receive it. CMakeLists.txt sets the environment.
set -eu

user=$(dirname "$0")/user
prefix=$SCRATCH/prefix
libraries=$prefix/$LIBDIR
strict="-Wall -Wextra -Wpedantic -Werror"

fail() {
    echo "$*"
    exit 1
}

need() {
    command -v "$1" >/dev/null || { echo "skipped: there is no $1"; exit 77; }
}

# Naming the component keeps the manifest of a real installation from being overwritten.
check_install() {
    rm -rf "$SCRATCH"
    "$CMAKE" --install "$BUILD" --prefix "$prefix" --component Unspecified
    for file in bin/weft include/weft/weft.h include/weft/layout.h "$LIBDIR/libweft.so" \
        "$LIBDIR/libweft.a" "$LIBDIR/pkgconfig/weft.pc" $OPTIONAL_FILES; do
        test -f "$prefix/$file" || fail "$file is not installed"
    done
}

check_exports() {
    names=$("$NM" -D --defined-only "$libraries/libweft.so" | awk '{ print $3 }')
    echo "$names" | grep -q '^weft_matmul' || fail "weft_matmul is not exported"
    ! echo "$names" | grep -v '^weft_' || fail "libweft.so exports the names above"
}

check_dependencies() {
    needed=$("$OBJDUMP" -p "$libraries/libweft.so" | awk '$1 == "NEEDED" { print $2 }')
    ! echo "$needed" | grep -Ev '^(lib(c|m|dl|pthread)\.|ld-)' ||
        fail "libweft.so needs more than the C runtime"
}

check_size() {
    "$STRIP" -o "$SCRATCH/stripped.so" "$libraries/libweft.so"
    bytes=$(wc -c <"$SCRATCH/stripped.so")
    echo "libweft.so has $bytes bytes when stripped"
    test "$bytes" -lt 2000000
}

check_command() {
    "$prefix/bin/weft" explain 64 64 64
}

check_cmake() {
    "$CMAKE" -S "$user" -B "$SCRATCH/user" -DCMAKE_PREFIX_PATH="$prefix"
    "$CMAKE" --build "$SCRATCH/user"
    "$SCRATCH/user/user"
}

check_pkg_config() {
    need pkg-config
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weft)
    "$CC" -std=c11 $strict "$user/main.c" $flags -o "$SCRATCH/from_pkg_config"
    LD_LIBRARY_PATH=$libraries "$SCRATCH/from_pkg_config"
}

# A global name without the prefix would collide with a user's own.
check_static() {
    "$CC" -std=c11 $strict -I"$prefix/include" "$user/main.c" "$libraries/libweft.a" \
        -pthread -ldl -lm -o "$SCRATCH/static"
    "$SCRATCH/static"
    ! "$NM" -g --defined-only "$libraries/libweft.a" | awk 'NF == 3 { print $3 }' |
        grep -Ev '^(weft_|__)' || fail "libweft.a defines the global names above"
}

check_cxx17() {
    need "${CXX:=c++}"
    "$CXX" -std=c++17 $strict -I"$prefix/include" -x c++ "$user/main.c" -L"$libraries" -lweft \
        -o "$SCRATCH/cxx17"
    LD_LIBRARY_PATH=$libraries "$SCRATCH/cxx17"
}

"check_$1"
