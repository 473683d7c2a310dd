#!/usr/bin/env bash
# Fibers that change threads under AddressSanitizer, against the ordinary library.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
host=$scratch/host

# builds COMPILER FLAG...
builds() {
    local -a flags
    read -ra flags < <(packaging/compiler-flags "$1")
    "$@" "${flags[@]}" -g -fsanitize=address -pthread -Iinclude tests/hosts/asan_fibers_host.c -L"$BUILD/lib" \
        -Wl,-rpath,"$BUILD/lib" -llull -o "$host"
}

# runs ANNOTATION
runs() {
    local afterlife
    for afterlife in staying detached ended; do
        echo "$afterlife"
        ASAN_OPTIONS=detect_stack_use_after_return=1 timeout -s KILL 60 "$host" "$1" "$afterlife" || return
    done
}

for compiler in 'gcc -O0 -DLULL_CHECKED' 'gcc -O2' 'clang -O2'; do
    read -ra command <<<"$compiler"
    check "$compiler builds it" builds "${command[@]}"
    check "fibers keep their objects without annotations" runs silent
    check "and with annotations around lull's switch" runs around
    check "and with annotations within it" runs within
done
