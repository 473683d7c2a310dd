#!/usr/bin/env bash
# The C examples of docs/guide.md. Together they are one program, which both compilers must accept.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS

awk '/^```/ { inside = $0 == "```c"; next } inside' docs/guide.md >"$scratch/guide.c"

compile() {
    "$1" -std=gnu11 -O2 -Wall -Wextra -Werror -Iinclude -c "$scratch/guide.c" -o "$scratch/guide.o"
}

# The build's own flags name its sanitizer, if it has one.
runs() {
    local sanitizer
    sanitizer=$(grep -o -m 1 -e '-fsanitize=[a-z,]*' "$BUILD/flags" | head -n 1)
    compile "${CC:-cc}" &&
        "${CC:-cc}" ${sanitizer:+"$sanitizer"} "$scratch/guide.o" -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -llull \
            -pthread -o "$scratch/guide" &&
        [[ $("$scratch/guide") == '1000 items, the newest called hello' ]]
}

check "gcc compiles the guide" compile gcc
check "clang compiles the guide" compile clang
check "the guide's program runs" runs
