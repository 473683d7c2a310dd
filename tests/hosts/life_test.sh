#!/usr/bin/env bash
# lull follows its host's life: exit, fork in a handler, what a daemon changes after the start, and valgrind.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
libraries=$(realpath "${BUILD:-build}/lib")
read -ra flags <<<"$(packaging/compiler-flags gcc)"
ulimit -c 0
cd "$scratch" || exit 1

build() {
    gcc -O2 -g -D_GNU_SOURCE -pthread -Wall -Wextra -Werror "${flags[@]}" -I"$root/include" "$root/tests/hosts/$1_host.c" \
        -L"$libraries" -Wl,-rpath,"$libraries" -llull -o "$1"
}

# prints PATTERN HOST [ARGUMENT]: it succeeds in an empty folder, and the pattern matches its whole output.
prints() {
    local output status=0
    output=$(cd "$(mktemp -d -p .)" && timeout -s KILL 100 "../$2" "${@:3}" 2>&1) || status=$?
    echo "status $status: $output"
    ((status == 0)) && [[ $output =~ ^$1$ ]]
}

memcheck() {
    timeout -s KILL 100 valgrind -q --fair-sched=yes --leak-check=full --error-exitcode=9 "$@"
}

line=$'[^\n]*'
for host in exit handler_fork daemon valgrind; do
    check "the $host host builds" build $host
done
check "no cleaner starts after main has returned" prints "torn down" exit return
check "nor after another thread's exit" prints "torn down" exit exit
check "nor after quick_exit" prints "torn down" exit quick_exit
check "nor after libc's own" prints "$line soon.torn down" exit err
check "the process exits once, with its last thread" prints "torn down" exit last_thread
check "so does the child of a fork" prints "torn down" exit forked
check "a crash handler forks on its own stack" prints "" handler_fork crash
check "a timer's handler forks anywhere" prints "" handler_fork timer
check "its child goes on, or says why it cannot" prints "(lull: fatal: ${line}forked by a signal handler$line.?)*" handler_fork go_on
check "lull's threads keep the first affinity and policy" prints "" daemon affinity
check "a closed log is opened again" prints "" daemon reopen
check "or warns once" prints "lull: warning: ${line}has closed the log$line" daemon cannot_reopen
check "and never by a number" prints "lull: warning: ${line}has closed the log$line" daemon by_number
check "rotation that fails warns once" prints "lull: warning: could not rotate$line" daemon rotation
check "the stack grows to a raised limit" prints "" daemon stack_limit
check "lull starts without /proc" prints "" daemon no_proc
check "and without a word in a jail" prints "" daemon jail
check "thread-local storage comes on top of -Xss" prints "" daemon large_tls
check "valgrind is silent" memcheck ./valgrind
check "and still finds the program's mistakes" fails_with "uninitialised" memcheck ./valgrind mistake
