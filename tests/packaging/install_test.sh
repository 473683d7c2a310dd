#!/usr/bin/env bash
# Installs lull, and uses it from another folder as a user would.
source tests/packaging/checks.sh
unset LD_LIBRARY_PATH LULL_OPTIONS

prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

install_into() {
    "${MAKE:-make}" -C "$root" install BUILD="${BUILD:-build}" PREFIX="$1"
}

# builds_and_runs COMPILER LANGUAGE STANDARD FLAGS: FLAGS is what pkg-config printed, so the shell reads it.
builds_and_runs() {
    local extra
    extra=$("$root/packaging/compiler-flags" --extra "$1")
    eval "$1 -std=$3 -O2 -Wall -Wextra -Werror -x $2 user.c -x none $4 $extra -o user" && ./user
}

builds_statically() {
    builds_and_runs "$@" && ! needs_lull user
}

needs_lull() {
    grep -q 'NEEDED.*\[liblull\.so\.1\]' <<<"$(readelf -d "$1")"
}

exports_only_lull() {
    local names
    names=$(nm --defined-only --extern-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | cut -d @ -f 1)
    grep -qx lull_init <<<"$names" && ! grep -v '^lull_' <<<"${names//__wrap_/}" | grep -vxFf \
        <(sed -nE 's/^(WAIT|EXPORT|RENAMED).([a-z0-9_]+).*/\2/p' "$root/runtime/libc/calls.h")
}

# Every function and variable that the headers declare.
exports_the_interface() {
    local declared
    declared=$(sed -nE 's/^LULL_API .*[ *](lull_[a-z0-9_]+)(\(|;| __attr).*/\1/p' "$prefix"/include/lull{,/*}.h)
    grep -qx lull_init <<<"$declared" &&
        ! grep -vxFf <(nm -D --defined-only "$prefix/lib/liblull.so" | awk '{ print $3 }' | cut -d @ -f 1) <<<"$declared"
}

binds_at_load() {
    grep -q BIND_NOW <<<"$(readelf -d "$1")"
}

runs_from() {
    grep -F "$1/bin/../lib/liblull.so.1" <<<"$(ldd "$1/bin/$2")" && "$1/bin/$2" --help
}

check "make install" install_into "$prefix"
mkdir "$scratch/user" && cp tests/packaging/user.c "$scratch/user" && cd "$scratch/user" || exit 1

shared=$(pkg-config --cflags --libs lull)
static="$(pkg-config --cflags lull) $(pkg-config --variable=static_libs lull)"
for compiler in gcc clang; do
    check "$compiler, shared" builds_and_runs $compiler c gnu11 "$shared"
    check "$compiler, soname" needs_lull user
    check "$compiler, its own flags" builds_and_runs $compiler c gnu11 \
        "$(pkg-config --variable=${compiler}_cflags lull) $shared"
    check "$compiler, static" builds_statically $compiler c gnu11 "$static"
    check "$compiler, static through --static" builds_statically $compiler c gnu11 \
        "$(pkg-config --cflags --libs --static lull | sed 's/ -llull / -l:liblull.a /')"
done
for compiler in g++ clang++; do
    check "$compiler, shared" builds_and_runs $compiler c++ c++17 "$shared"
    check "$compiler, static" builds_statically $compiler c++ c++17 "$static"
done
check "the program notices another malloc" fails_with "malloc in .*jemalloc" \
    builds_and_runs gcc c gnu11 "-Wl,--no-as-needed -ljemalloc $shared"

check "the shared library exports only lull_ names and the listed ones of libc" exports_only_lull -D "$prefix/lib/liblull.so"
check "the static library does too" exports_only_lull "$prefix/lib/liblull.a"
check "the library defines all that the headers declare" exports_the_interface
check "no symbol is bound during a pause" binds_at_load "$prefix/lib/liblull.so"

other="$scratch/another prefix"
check "make install into another prefix" install_into "$other"
rm -r "$prefix"
check "a program builds against the other prefix" builds_and_runs gcc c gnu11 \
    "$(PKG_CONFIG_PATH=$other/lib/pkgconfig pkg-config --cflags --libs lull)"
check "lull-run selects the other prefix's libgc.so.1" \
    grep -F "$other/lib/lull/libgc.so.1" <("$other/bin/lull-run" cat /proc/self/maps)
for program in lull-kv lull-stress; do
    check "$program runs from the other prefix" runs_from "$other" $program
done
