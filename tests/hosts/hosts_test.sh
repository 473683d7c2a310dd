#!/usr/bin/env bash
# lull as a guest of unusual programs, each built against the installed library and run under three collectors.
# shellcheck disable=SC2317 # check calls the functions
source tests/hosts/installed.sh
here=$root/tests/hosts
cd "$scratch" || exit 1

# runs PROGRAM [PATTERN]: all that it prints must match.
runs() {
    for collector in G1 ConcMarkSweep Parallel; do
        LULL_OPTIONS="-XX:+Use${collector}GC -XX:+VerifyAfterGC" "./$1" >output 2>&1 || echo "status $?" >>output
        ! grep -Ev "${2:-^$}" output && [[ ! ${2:-} || -s output ]] || return
    done
}

builds_and_runs() {
    with_lull "$@" -o host && runs host
}

build_libraries() {
    with_lull gcc -shared -fPIC "$here/library.c" -o libfirst.so &&
        with_lull clang -shared -fPIC -DSECOND -DLULL_CHECKED "$here/library.c" -o libsecond.so &&
        gcc -O2 -pthread "$here/library_host.c" -o plugin_host &&
        gcc -O2 -pthread "$here/library_host.c" -Wl,--no-as-needed,-rpath,"$scratch" -L. -lfirst -lsecond -o linked_host
}

# The second library asks for another heap size.
libraries_share_a_heap() {
    runs "$1" '^lull: warning: .*-Xmx set to 16m: the value 32m is ignored'
}

buffers_come_from() {
    with_lull gcc "$here/allocator_host.c" -o host && MALLOC_CONF=stats_print:true runs host "^$1\$"
}

links_with_own_new() {
    local -a flags
    read -ra flags <<<"$(pkg-config --cflags lull) $(pkg-config --variable=static_libs lull)"
    g++ -O2 "$here/operator_new_host.cpp" "${flags[@]}" -o host && runs host
}

build_wholly_static() {
    local -a flags
    read -ra flags <<<"$(pkg-config --cflags --libs --static lull)"
    gcc -static -O2 -D_GNU_SOURCE "$@" "${flags[@]}" -o host
}

keeps_plain_memory_wholly_static() {
    build_wholly_static "$here/plain_host.c" -DWHOLLY_STATIC && timeout -s KILL 100 ./host own &&
        timeout -s KILL 100 ./host threads
}

links_wholly_static() {
    build_wholly_static "$1" && runs host "$2"
}

ends_with_last_thread() {
    build_wholly_static "$here/exit_host.c" && [[ $(timeout -s KILL 100 ./host last_thread) == "torn down" ]]
}

calls_no_checks() {
    ! nm -D --undefined-only "$1" | grep lull_check
}

needs_no_jemalloc() {
    ! { ldd "$1/lib/liblull.so" && pkg-config --static --libs lull; } | grep jemalloc
}

check "make install" install_lull "$scratch/usual"
export PKG_CONFIG_PATH=$scratch/usual/lib/pkgconfig
check "C++17 with g++" builds_and_runs g++ -std=c++17 "$here/cxx_host.cpp"
check "an unchecked program calls no checks" calls_no_checks host
check "C++17 with clang++, checked" builds_and_runs clang++ -std=c++17 -DLULL_CHECKED "$here/cxx_host.cpp"
check "a host with its own malloc" builds_and_runs gcc "$here/malloc_host.c"
check "a host with its own liburcu" builds_and_runs gcc "$here/rcu_host.c" -lurcu-memb -lurcu-bp
check "two libraries build" build_libraries
check "two libraries share one heap" libraries_share_a_heap linked_host
check "dlopen loads them, and they share one heap" libraries_share_a_heap plugin_host
check "lull's jemalloc is used, and neither seen nor configured by the host" buffers_come_from "a private arena"
check "a static C++ host with its own operator new" links_with_own_new
check "plain memory in a wholly static program" keeps_plain_memory_wholly_static
check "cc -static" links_wholly_static "$here/allocator_host.c" "^a private arena$"
check "such a program ends with its last thread" ends_with_last_thread

check "make install JEMALLOC=no" install_lull "$scratch/plain" JEMALLOC=no
export PKG_CONFIG_PATH=$scratch/plain/lib/pkgconfig
check "that build needs no jemalloc" needs_no_jemalloc "$scratch/plain"
check "that build takes buffers from malloc" buffers_come_from malloc
check "that build uses a host's own malloc, and never in a pause" builds_and_runs gcc "$here/malloc_host.c"
