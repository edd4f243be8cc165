#!/bin/sh
# check.sh NAME: one check of weft as users receive it. CMakeLists.txt sets the environment.
set -eu

user=$SCRATCH/project # a copy, from which no relative path reaches the sources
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

# build_and_run SOURCE NAME COMPILER FLAG...
build_and_run() {
    source=$user/$1 program=$SCRATCH/$2
    shift 2
    "$@" $strict -I"$prefix/include" "$source" -L"$libraries" -lweft -o "$program"
    LD_LIBRARY_PATH=$libraries "$program"
}

# Naming the component keeps the manifest of a real installation from being overwritten.
check_install() {
    rm -rf "$SCRATCH"
    "$CMAKE" --install "$BUILD" --prefix "$prefix" --component Unspecified
    cp -R "$(dirname "$0")/user" "$user"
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
    "$SCRATCH/user/with_shared"
    "$SCRATCH/user/with_static"
}

check_pkg_config() {
    need pkg-config
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs weft)
    "$CC" -std=c11 $strict "$user/main.c" $flags -o "$SCRATCH/from_pkg_config"
    LD_LIBRARY_PATH=$libraries "$SCRATCH/from_pkg_config"
    flags=$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --static --cflags --libs weft)
    "$CC" -std=c11 $strict "$user/main.c" $(echo "$flags" | sed 's/-lweft/-l:libweft.a/') \
        -o "$SCRATCH/static_from_pkg_config"
    "$SCRATCH/static_from_pkg_config"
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
    build_and_run main.c cxx17 "$CXX" -std=c++17 -x c++
    build_and_run dlpack.c cxx17 "$CXX" -std=c++17 -x c++
}

check_dlpack() {
    build_and_run dlpack.c dlpack "$CC" -std=c11
}

# A GPU library whose table has another number must be refused before any of it is called.
check_other_version() {
    mixed=$SCRATCH/mixed
    rm -rf "$mixed"
    cp -RP "$prefix" "$mixed"
    echo 'const int weft_backend[64] = {1};' |
        "$CC" -shared -fPIC -x c - -o "$mixed/$LIBDIR/libweft_xe.so"
    "$mixed/bin/weft" info --device xe 2>&1 | grep 'libweft_xe.so is from another version of weft'
}

"check_$1"
