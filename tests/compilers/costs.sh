#!/usr/bin/env bash
# Prints how many more instructions some programs execute with lull's flags than without, as cachegrind counts them.
# The library is the same in both. The serial collector and a fixed heap make its work repeatable.
source tests/compilers/common.sh
set -e
export LULL_OPTIONS='-XX:+UseSerialGC -Xms64m -Xmx64m -Xmn16m'

# instructions COMMAND
instructions() {
    run valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts --log-file=log "./$1" >output
    sed -n 's/^summary: //p' counts
}

# compare COMPILER SOURCES ARGUMENTS...: a line for each run.
compare() {
    local build arguments with without
    build="$1 -O2 -D_GNU_SOURCE -I$root $2 $(pkg-config --cflags-only-I --libs lull) -lm"
    run "$build" "$(cflags "$1")" -o with
    run "$build" -DLULL_ALLOW_DISGUISED_POINTERS -o without
    for arguments in "${@:3}"; do
        with=$(instructions "with $arguments")
        without=$(instructions "without $arguments")
        awk -v name="$(basename "${1%% *}") ${arguments%% *}" -v with="$with" -v without="$without" \
            'BEGIN { printf "%-20s %6.1f million  %+5.1f%%\n", name, without / 1e6, 100 * (with / without - 1) }'
    done
}

for _ in {1..500}; do cat "$root/tests/report/logs/g1.log"; done >report.log
for compiler in "$GCC" "$CLANG"; do
    compare "$compiler" "$(echo "$root"/stress/bench/{yardstick,driver,workloads}.c)" \
        'cache 1 20000 200000 0' 'trees 1 100000 20000 0' 'queue 1 5000 200000 0'
    compare "$compiler" "$(echo "$root"/tools/report/*.c)" report.log
    compare "$compiler" "$here/kernels.c" add hash matrix
done
