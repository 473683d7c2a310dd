#!/usr/bin/env bash
# lull's libgc.so.1 against BDW's: the same cases on both, lull-run, and two of Debian's programs at a small size.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LD_LIBRARY_PATH LD_PRELOAD LULL_OPTIONS "${!GC_@}"
here=$root/tests/bdw run=$BUILD/bin/lull-run
verified=(-XX:MaxGCPauseMillis=1 -XX:+VerifyDuringGC -XX:+VerifyAfterGC)
cd "$scratch" || exit 1

compile() {
    gcc -O1 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread "$@"
}

names_in() {
    nm --dynamic --defined-only "$1" | awk '$3 ~ /^GC_/ { print $3 }' | sort
}

exports_every_name() {
    ! comm -23 <(names_in "$(gcc -print-file-name=libgc.so.1)") <(names_in "$BUILD/lib/lull/libgc.so.1") | grep .
}

agrees() {
    echo BDW && timeout 60 ./cases "$1" &&
        echo lull && timeout 60 "$run" "${verified[@]}" ./cases "$1" &&
        echo untracked && timeout 60 "$run" -XX:-UsePageTracking ./cases "$1" &&
        echo Parallel && timeout 60 "$run" -XX:+UseParallelGC ./cases "$1"
}

# prints PATTERN COMMAND...
prints() {
    "${@:2}" 2>&1 | tee /dev/stderr | grep -E -- "$1"
}

# both_print PATTERN VARIABLE=VALUE
both_print() {
    prints "$1" env "$2" ./probe && prints "$1" env "$2" "$run" ./probe
}

logs_to_an_awkward_path() {
    LULL_OPTIONS=-XX:+UseSerialGC "$run" "-Xlog:gc:file=it's a log" ./probe && grep Serial "it's a log"
}

runs_from_a_path_with_a_space() {
    mkdir -p "a b/bin" && cp "$run" "a b/bin" && cp -a "$BUILD/lib" "a b" && prints liblull "a b/bin/lull-run" ./probe
}

has_status() {
    "${@:2}"
    (($? == $1))
}

check "the cases build" compile "$here"/{cases,objects,finalizers,roots}.c -lgc -o cases
check "the probe builds" compile "$here/probe.c" -lgc -o probe
check "and with BDW inside it" compile -s "$here/probe.c" -l:libgc.a -o static-probe
check "every name of BDW's resolves" exports_every_name
for name in $(./cases); do
    check "${name//_/ }" agrees "$name"
done

check "GC_INITIAL_HEAP_SIZE is honoured" both_print 'heap 40 MiB' GC_INITIAL_HEAP_SIZE=40M
check "GC_MAXIMUM_HEAP_SIZE is honoured" both_print '64 MiB refused' GC_MAXIMUM_HEAP_SIZE=32768k
check "GC_MARKERS is honoured" both_print 'markers 3' GC_MARKERS=3
check "GC_DONT_GC is honoured" both_print 'disabled 1, 64 MiB fit' GC_DONT_GC=1
check "a size that is no number is named" prints 'GC_MAXIMUM_HEAP_SIZE=1x is ignored' env GC_MAXIMUM_HEAP_SIZE=1x "$run" ./probe
check "a call that lull cannot honour is named" fails_with 'GC_clear_mark_bit is not supported' "$run" ./probe refused

check "lull's waits come before libc's, also behind a script" prints 'poll of liblull' "$run" -- sh -c ./probe
check "options are added to LULL_OPTIONS, one for each argument" logs_to_an_awkward_path
check "-Xmx limits the heap" prints '64 MiB refused' "$run" -Xmx32m ./probe
check "a wrong option is named" fails_with MaxGCPauseMilis "$run" -XX:MaxGCPauseMilis=1 ./probe
check "a static BDW is refused" fails_with 'static-probe has BDW linked statically' env PATH="$scratch" "$run" static-probe
check "lull may be installed in a path with a space" runs_from_a_path_with_a_space
check "the program's status is the runner's" has_status 7 "$run" sh -c 'exit 7'
check "a missing program has the status 127" has_status 127 "$run" ./missing
check "no program gives the usage" fails_with '^Usage: lull-run' "$run" -Xmx32m

check "w3m and Guile are right on lull" "$here/ladder/run.py" w3m guile --only lull --divisor 16 --options="${verified[*]}"
