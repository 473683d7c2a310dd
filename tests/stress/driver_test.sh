#!/usr/bin/env bash
# lull-stress's command line, and how it reports a wrong object, a crash and a hang.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
stress=$BUILD/bin/lull-stress
report=$scratch/report

# ends STATUS COMMAND...: leaves the command's output in the report.
ends() {
    local expected=$1 status=0
    shift
    "$@" >"$report" 2>&1 || status=$?
    cat "$report"
    ((status == expected))
}

reported() {
    local pattern
    for pattern in "$@"; do
        grep -Eq -- "$pattern" "$report" || return
    done
}

refused() {
    local pattern=$1
    shift
    ends 2 "$stress" "$@" && reported "$pattern" '^usage: lull-stress'
}

lists_the_harnesses() {
    [[ $("$stress" list | cut -d ' ' -f 1 | xargs) == \
        'graph forest lock-free cache sizes threads roots exhaustion backlog weak buffers fork fibers pins plain plain-large' ]]
}

refuses_a_bad_heap_option() {
    LULL_OPTIONS=-Xmxlots ends 2 "$stress" all && reported 'lull did not start: .*Xmxlots'
}

refuses_two_choices_of_collector() {
    LULL_OPTIONS=-XX:+UseSerialGC refused 'chooses Serial' graph --all-collectors
}

# One thread cannot fill this heap twice before the first sample.
is_unproven_when_cut_short() {
    LULL_OPTIONS='-XX:+UseSerialGC -Xmx2g' ends 0 "$stress" exhaustion --threads 1 --seconds 0.001 &&
        reported '^exhaustion +Serial +unproven' 'exhaustion under Serial is unproven: ' '^0 passed, 1 unproven'
}

writes_json() {
    LULL_OPTIONS='-Xmx20m -Xlog:gc' "$stress" cache --threads 3 --seconds 0.2 --extend 120 --seed 9 --json \
        >"$report" 2>"$scratch/log" || return
    cat "$report"
    [[ $(wc -l <"$report") == 3 ]] && grep -q 'Using G1' "$scratch/log" &&
        reported '^\{"passed": 1, "unproven": 0, "failed": 0, "results": \[$' '"harness": "cache"' '"seed": 9,' \
            '"threads": 3,' '"heap_bytes": 20971520,' '"operations": [1-9]' '"concurrent_cycles": [1-9]' \
            '"early_resident_bytes": [1-9]' '"late_metadata_bytes": [1-9]' \
            '"timeline": \[\{"resident_bytes": [1-9]' '^\]\}$'
}

shows_memory_over_time() {
    ends 0 "$stress" cache --seconds 0.2 --timeline &&
        reported '^cache under G1, the most in each 0.02 s' '^  resident, MiB +[1-9][0-9.]+( +[0-9.]+){9}$' \
            '^  metadata, MiB( +[0-9.]+){10}$'
}

shows_progress_on_a_terminal() {
    ends 0 script -qec "'$stress' forest --seconds 0.5" /dev/null && reported 'forest under G1: .* operations'
}

# with_broken PART COMMAND...
with_broken() {
    local part=$1
    shift
    "${CC:-cc}" -shared -fPIC -Iinclude "tests/stress/broken_$part.c" -o "$scratch/$part.so" &&
        ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$scratch/$part.so "$@"
}

reports_a_wrong_object_and_how_to_repeat_it() {
    LULL_OPTIONS="-Xmx20m '-Xss1m'" with_broken hash ends 1 "$stress" graph --seed 5 &&
        reported '^FAIL graph under G1: .*expected 0x[0-9a-f]+ .*identity hash.*found 0x' '^graph +G1 +fail' &&
        with_broken hash ends 1 sh -c "$(sed -n 's/^repeat with: //p' "$report")" &&
        reported '^FAIL graph' "LULL_OPTIONS='-Xmx20m .*-Xss1m.* --seed 5"
}

# In exhaustion nearly everything is promoted whole or compacted, which needs no barrier.
harnesses_notice_a_missing_barrier() {
    local -a names
    mapfile -t names < <("$stress" list | cut -d ' ' -f 1 | grep -vx exhaustion)
    with_broken barrier ends 1 "$stress" "${names[@]}" --seconds 120 --hang-seconds 10 &&
        reported "^0 passed, 0 unproven, ${#names[@]} failed"
}

# signal_the_harness SIGNAL ARGUMENT...: signals lull-stress's child once its workers run.
signal_the_harness() {
    local signal=$1 child=''
    shift
    "$stress" forest --threads 2 --seconds 120 "$@" &
    local parent=$!
    until [[ -n $child ]] && grep -qs worker-1 /proc/"$child"/task/*/comm; do
        sleep 0.05
        read -r child <"/proc/$parent/task/$parent/children" || [[ -d /proc/$parent ]] || return
    done
    kill "-$signal" "$child"
    wait "$parent"
}

reports_a_crash() {
    ends 1 signal_the_harness ABRT --json && reported '"verdict": "fail"' 'found signal 6 \(Aborted\)'
}

reports_a_hang_with_each_thread() {
    ends 1 signal_the_harness STOP --hang-seconds 3 &&
        reported 'found a hang of 3 s' 'lull-stress +T \(stopped\)' 'worker-1 +T \(stopped\).*after [0-9]+ operations' \
            '^repeat with: '
}

check "list" lists_the_harnesses
check "--help" grep -q -e --all-collectors <("$stress" --help)
check "no harness" refused "name a harness"
check "an unknown harness" refused "no harness is called 'grap'" grap
check "a harness named twice" refused "'graph' is named twice" all graph
check "an unknown option" refused "--colour" all --colour
check "a missing value" refused "--seed" all --seed
check "no threads" refused "--threads takes a whole number from 1" all --threads 0
check "too many threads" refused "--threads takes a whole number from 1" all --threads 4001
check "a negative seed" refused "--seed takes a whole number" all --seed -1
check "seconds that are no number" refused "--seconds takes a number" all --seconds nan
check "a bad heap option" refuses_a_bad_heap_option
check "two choices of collector" refuses_two_choices_of_collector
check "an unproven run" is_unproven_when_cut_short
check "--json" writes_json
check "--timeline" shows_memory_over_time
check "progress on a terminal" shows_progress_on_a_terminal
check "a wrong object" reports_a_wrong_object_and_how_to_repeat_it
check "a missing barrier" harnesses_notice_a_missing_barrier
check "a crash" reports_a_crash
check "a hang" reports_a_hang_with_each_thread
