#!/usr/bin/env bash
# A program that is built with AddressSanitizer, against the ordinary library.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
host=$scratch/host

# builds COMPILER OPTIMISATION
builds() {
    local -a flags
    read -ra flags < <(packaging/compiler-flags "$1")
    "$@" "${flags[@]}" -g -fsanitize=address -pthread -Iinclude tests/hosts/asan_host.c \
        -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull -o "$host"
}

runs() {
    local fake collector
    for fake in 0 1; do
        for collector in G1 Parallel; do
            ASAN_OPTIONS=detect_stack_use_after_return=$fake LULL_OPTIONS=-XX:+Use${collector}GC "$host" || return
        done
    done
}

for compiler in 'gcc -O0' 'gcc -O2' 'clang -O2'; do
    read -ra command <<<"$compiler"
    check "$compiler builds it" builds "${command[@]}"
    check "it keeps its objects, and no leak is reported" runs
done
check "a real leak is reported" fails_with "18 byte.* leaked in 1 allocation" "$host" lose
