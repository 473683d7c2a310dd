#!/usr/bin/env bash
# The short spellings work under both compilers, in C and C++, and every check stays silent.
source tests/packaging/checks.sh
unset LULL_OPTIONS

runs_silently() {
    local -a flags
    read -ra flags <<<"$(packaging/compiler-flags "$1")"
    "$@" "${flags[@]}" -Wall -Wextra -Werror -Iinclude tests/hosts/spellings.c -x none \
        -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull -o "$scratch/spellings" || return
    "$scratch/spellings" >"$scratch/output" 2>&1 || echo "status $?" >>"$scratch/output"
    ! grep . "$scratch/output"
}

check "gcc" runs_silently gcc -std=gnu11 -O2
check "clang, checked" runs_silently clang -std=gnu11 -DLULL_CHECKED
check "g++, checked" runs_silently g++ -std=c++17 -x c++ -DLULL_CHECKED
check "clang++" runs_silently clang++ -std=c++17 -x c++ -O2
