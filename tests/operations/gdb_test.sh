#!/usr/bin/env bash
# The script for gdb, with a library that is stripped.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
strip -o "$scratch/liblull.so.1" "$BUILD/lib/liblull.so.1" || exit 1
script=(-iex 'source tools/gdb/lull-gdb.py')

# build COMPILER ARGUMENT...
build() {
    "$@" -D_GNU_SOURCE= -g -Iinclude tests/operations/debugged.c -x none "$scratch/liblull.so.1" -Wl,-rpath,"$scratch" \
        -pthread -o "$scratch/$1"
}

# debug ARGUMENT...: they bring the program to `look`.
debug() {
    # shellcheck disable=SC2016 # gdb expands it
    timeout 120 gdb -batch -nx -iex 'set debug-file-directory' -iex 'set debuginfod enabled off' -ex 'break look' "$@" \
        -ex 'print *first' -ex 'print *$ref(first->next)' -ex 'print signalled_stops > 0' -ex kill 2>&1 |
        tee "$scratch/output"
}

shows_pointers() {
    debug "$@"
    grep -Eq '^.1 = \{next = 0x[0-9a-f]{6,}, number = 0\}$' "$scratch/output" &&
        grep -Eq '^.2 = \{next = 0x0, number = 42\}$' "$scratch/output" &&
        grep -Eq '^.3 = (1|true)$' "$scratch/output" && ! grep -i 'python\|warning.*lull' "$scratch/output"
}

stops_without_the_script() {
    debug -ex run "$scratch/gcc"
    grep -q 'received signal SIG40' "$scratch/output"
}

# The script goes on from gdb's event loop, which -batch never enters.
with_the_spare_signal() {
    printf '%s\n' 'break look' commands 'print signalled_stops > 0' kill quit end run >"$scratch/commands"
    mkfifo "$scratch/input"
    timeout 120 gdb -q -nx -iex 'set debuginfod enabled off' -iex 'set confirm off' -iex 'set exec-wrapper prlimit --sigpending=0' \
        "${script[@]}" -x "$scratch/commands" "$scratch/gcc" <>"$scratch/input" 2>&1 | tee "$scratch/output"
    grep -q 'Unknown signal' "$scratch/output" && grep -q '^.1 = 1$' "$scratch/output"
}

# after_attaching ARGUMENT...: they come before the process is named.
after_attaching() {
    coproc LULL_OPTIONS=-XX:StopSignal=SIGRTMIN+9 exec "$scratch/gcc" wait
    local program=$COPROC_PID status=0
    read -r -u "${COPROC[0]}" && shows_pointers "$@" -ex 'set var may_go_on = 1' -ex continue -p "$program" || status=1
    kill -KILL "$program" 2>/dev/null
    return "$status"
}

check "the program builds as C" build gcc
check "the program builds as C++" build g++ -std=c++17 -x c++
check "without the script, the stop signal stops gdb" stops_without_the_script
check "C" shows_pointers "${script[@]}" -ex run "$scratch/gcc"
LULL_OPTIONS=-XX:StopSignal=SIGRTMIN+2 check "C++, with another signal" shows_pointers "${script[@]}" -ex run "$scratch/g++"
check "when the queue of signals is full" with_the_spare_signal
check "loaded before attaching" after_attaching "${script[@]}"
check "loaded after attaching" after_attaching -ex "${script[1]}"
