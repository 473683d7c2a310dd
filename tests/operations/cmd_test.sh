#!/usr/bin/env bash
# lull-cmd, on programs that this script starts. The first check is the drill of docs/leaks.md.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
leaky=$BUILD/tests/operations/leaky
bad_client=$root/tests/operations/bad_client.py
# Copies, which another user can reach.
cp "$BUILD/bin/lull-cmd" "$scratch" && chmod 755 "$scratch" && cd "$scratch" || exit 1
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

cmd() {
    timeout 120 "$scratch/lull-cmd" "$@"
}

order() {
    echo "$1" >&"$orders" && read -r -t 120 -u "$replies" pid
}

# on_server TEST [WRAPPER...]: the server must outlive the test, and print nothing.
on_server() {
    local status=0
    cd "$(mktemp -d -p "$scratch")" && mkfifo orders replies || return
    "${@:2}" "$leaky" <orders >replies 2>errors &
    started=$!
    exec {orders}>orders {replies}<replies
    read -r -t 120 -u "$replies" pid && "$1" && order nothing || status=1
    exec {orders}>&-
    wait "$started" && ! grep . errors && return "$status"
}

# shows PATTERN COMMAND...
shows() {
    local output
    output=$("${@:2}") && echo "$output" && grep -Eq -- "$1" <<<"$output"
}

# top SAMPLE_TYPE: each function of heap.pprof with its own amount, the most first. It reads no other file.
top() {
    go tool pprof -top -symbolize=none -unit=B -nodefraction=0 -sample_index="$1" heap.pprof |
        awk '/^ *flat / { body = 1; next } body && $1 + 0 { print $6, $1 + 0 }'
}

# is_near SAMPLE_TYPE FUNCTION AMOUNT: to within a tenth.
is_near() {
    top "$1" | awk -v name="$2" -v wanted="$3" '{ print } $1 == name { got = $2 } END { exit got < 0.9 * wanted || got > 1.1 * wanted }'
}

drill() {
    order "leak $leaking" &&
        shows "^$pid .*/leaky$" cmd &&
        shows '^ +1: +50000[0-9] +[0-9]+  session$' cmd "$pid" GC.class_histogram &&
        shows '^  handle 0x[0-9a-f]+ -> session' cmd "$pid" GC.paths session &&
        cmd "$pid" GC.heap_profile heap.pprof &&
        [[ $(top inuse_space) == "serve_$leaking "* && $(top inuse_handles) == "serve_$leaking "* ]] &&
        shows '^-XX:MaxGCPauseMillis=10$' cmd "$pid" VM.flags &&
        cmd "$pid" VM.set_flag MaxGCPauseMillis 2.5 &&
        shows '^-XX:MaxGCPauseMillis=2.5$' cmd "$pid" VM.flags &&
        shows '^lull_pause_target_seconds 0.00250*$' cmd "$pid" GC.metrics
}

# The two functions allocate in strict turns, so a sampler that kept in step with them would see only one.
profile_has_the_amounts() {
    order "leak login" && cmd "$pid" GC.heap_profile heap.pprof &&
        is_near inuse_space serve_login 32000000 && is_near inuse_objects serve_login 500000 &&
        is_near inuse_handles serve_login 500000 && is_near alloc_handles serve_search 500000 &&
        is_near alloc_space serve_login 32000000 && is_near alloc_space serve_search 32000000 &&
        ! top inuse_handles | grep serve_search &&
        ! top inuse_objects | awk '$1 == "serve_search" && $2 > 2000' | grep . &&
        shows '^ +main$' go tool pprof -traces -symbolize=none heap.pprof
}

profile_is_incomplete() {
    order "leak login" && cmd "$pid" GC.heap_profile heap.pprof &&
        shows '^[0-9]+ samples found no room' go tool pprof -top -symbolize=none heap.pprof
}

heap_commands_work() {
    shows '^G1 heap: used .* max 256.0M$' cmd "$pid" GC.heap_info && cmd "$pid" GC.run &&
        shows '^lull_pause_seconds_count\{kind="full"\} 1$' cmd "$pid" GC.metrics &&
        cmd "$pid" GC.watch 2 | awk '{ print } NR == 1 && $9 == "FULL" || NR > 1 && $9 == 1 { good++ } END { exit good != 3 || NR != 3 }' &&
        shows '^  GC.paths +TYPE ' cmd "$pid" help && shows '^  VM.log ' cmd "$pid"
}

files_are_the_clients() {
    mkdir mine && cd mine && shows '^Wrote a.heapsnapshot: [0-9]+ objects' cmd "$pid" GC.heap_dump a.heapsnapshot &&
        python3 -c 'import json; assert json.load(open("a.heapsnapshot"))["snapshot"]["lull_format_version"]' &&
        [[ $(stat -c %a a.heapsnapshot) == 600 ]] &&
        fails_with "'a.heapsnapshot' exists" cmd "$pid" GC.heap_profile a.heapsnapshot &&
        fails_with "cannot write 'no/b': No such file" cmd "$pid" GC.heap_dump no/b &&
        fails_with 'no heap profile under -XX:-HeapSampling' cmd "$pid" GC.heap_profile c &&
        [[ $(ls) == a.heapsnapshot ]] && cd ..
}

log_changes() {
    shows '^The log is off' cmd "$pid" VM.log list &&
        shows '^file=my gc.log gc=info,gc\+heap=debug$' cmd "$pid" VM.log 'output=my gc.log' what=gc,gc+heap=debug decorators=pid &&
        cmd "$pid" GC.run && shows '^The log is off' cmd "$pid" VM.log disable &&
        grep -E "^\[$pid\] GC\(0\) Pause Full" 'my gc.log' &&
        fails_with "Invalid .*'nonsense'" cmd "$pid" VM.log what=nonsense &&
        fails_with "not 'colour=red'" cmd "$pid" VM.log colour=red
}

mistakes_are_named() {
    fails_with "no command 'GC.runs'" cmd "$pid" GC.runs &&
        fails_with 'GC.paths takes TYPE' cmd "$pid" GC.paths &&
        fails_with "No type is named 'no\?such'" cmd "$pid" GC.paths $'no\nsuch' &&
        fails_with 'These are: .*MaxGCPauseMillis' cmd "$pid" VM.set_flag MaxHeapSize 1g &&
        fails_with 'give one word' cmd "$pid" VM.set_flag GCPauseIntervalMillis '50 -Xlog:gc' &&
        fails_with 'MaxGCPauseMillis=soon' cmd "$pid" VM.set_flag MaxGCPauseMillis soon &&
        fails_with 'at most [0-9]+ bytes' cmd "$pid" GC.paths "$(printf %05000d 0)" &&
        fails_with 'number of lines' cmd "$pid" GC.watch often && fails_with "'me' is no process ID" cmd me help
}

serial_has_no_target() {
    shows '^-XX:\+UseSerialGC$' cmd "$pid" VM.flags &&
        fails_with 'Serial collector does not use MaxGCPauseMillis' cmd "$pid" VM.set_flag MaxGCPauseMillis 5 &&
        cmd "$pid" GC.run && shows '^lull_pause_seconds_count\{kind="full"\} 1$' cmd "$pid" GC.metrics
}

answers() {
    shows '^Total' cmd "$pid" GC.class_histogram
}

is_shut() {
    fails_with "process $pid takes no commands" cmd "$pid" help && ! cmd | grep "^$pid "
}

# Waits until the thread that takes commands sleeps, and prints how often it has done so.
sleeps() {
    local task tries
    task=$(dirname "$(grep -lx lull-commands "/proc/$pid"/task/*/comm)")
    for ((tries = 0; tries < 1000; tries++)); do
        grep -q sigtimedwait "$task/wchan" && grep ^voluntary_ctxt "$task/status" && return
        sleep 0.02
    done
    return 1
}

descriptors() {
    sleeps >/dev/null && ls "/proc/$pid/fd"
}

costs_nothing_idle() {
    local before open
    open=$(descriptors) && before=$(sleeps) && order "leak login" && [[ $(sleeps) == "$before" ]] &&
        ! find "/proc/$pid/fd" -lname 'socket:*' | grep . && answers && [[ $(descriptors) == "$open" ]]
}

survives_bad_clients() {
    local open
    open=$(descriptors) && shows 'no regular file' python3 "$bad_client" "$pid" nonsense &&
        python3 "$bad_client" "$pid" dies && answers && [[ $(descriptors) == "$open" ]]
}

# during_a_stall COMMAND...
during_a_stall() {
    local status=0 input
    coproc python3 "$bad_client" "$pid" stalls
    local client=$COPROC_PID
    input=${COPROC[1]}
    read -r -u "${COPROC[0]}" && "$@" || status=1
    exec {input}>&-
    wait "$client" && return "$status"
}

close_and_ask() {
    order closefrom && answers
}

restart() {
    order shutdown && is_shut && order init && answers
}

survives_stalls() {
    during_a_stall answers && during_a_stall close_and_ask && during_a_stall restart
}

many_clients_at_once() {
    [[ $(seq 8 | xargs -P 8 -I {} timeout 120 "$scratch/lull-cmd" "$pid" GC.heap_info | grep -c '^G1 heap') == 8 ]]
}

# The child only waits in poll, and has made no object.
follows_a_fork() {
    local parent=$pid
    order fork && [[ $pid != "$parent" ]] && order nothing && answers && cmd "$pid" VM.set_flag MaxGCPauseMillis 3 &&
        shows '^-XX:MaxGCPauseMillis=10$' cmd "$parent" VM.flags
}

reads_in_a_child() {
    order read && order fork && order nothing && answers
}

# Each of the child's orders comes after a wait, in which it has got the thread.
lets_a_child_confine_itself() {
    order fork && order unshare && order nothing && answers && order seccomp && order nothing && is_shut
}

full_pauses_are() {
    shows "^lull_pause_seconds_count\{kind=\"full\"\} $1$" cmd "$pid" GC.metrics
}

works_under_lull_run() {
    order leak && shows "^$pid .*/leaky_bdw$" cmd && shows '^  plain +[1-9]' cmd "$pid" GC.heap_info &&
        shows '^ +1: +200000 ' cmd "$pid" GC.class_histogram &&
        shows 'global 0x[0-9a-f]+ \(leaked\)' cmd "$pid" GC.paths "$(cmd "$pid" GC.class_histogram | sed -nE 's/^ +1: +[0-9]+ +[0-9]+ +//p')" &&
        cmd "$pid" GC.heap_profile heap.pprof && [[ $(top inuse_space) == "leak_one "* ]] &&
        shows '^Wrote' cmd "$pid" GC.heap_dump dump && cmd "$pid" VM.set_flag MaxGCPauseMillis 3 &&
        shows '^-XX:MaxGCPauseMillis=3$' cmd "$pid" VM.flags && cmd "$pid" VM.log output=gc.log what=gc &&
        shows 'next allocation' cmd "$pid" GC.run && full_pauses_are 0 && order leak && full_pauses_are 1 &&
        order trickle && [[ ! $(cmd "$pid" GC.run) ]] && full_pauses_are 2 &&
        order disable && order trickle && fails_with 'disabled collection' cmd "$pid" GC.run && full_pauses_are 2 &&
        cmd "$pid" VM.log disable && grep 'Pause Full' gc.log
}

names_a_stopped_process() {
    kill -STOP "$pid"
    fails_with 'is stopped' cmd "$pid" help
    local status=$?
    kill -CONT "$pid" && answers && return "$status"
}

reaches_a_container() {
    [[ $pid == 1 ]] && read -r pid <"/proc/$started/task/$started/children"
    shows "^$pid " cmd && answers && cmd "$pid" GC.heap_dump dump && [[ -s dump ]]
}

admits_only_its_user_and_root() {
    fails_with 'only root and user 0 may' "${as_nobody[@]}" "$scratch/lull-cmd" "$pid" help &&
        shows '^fOnly root and user 0 may' python3 "$bad_client" "$pid" stranger && order drop && answers &&
        shows GC.run "${as_nobody[@]}" "$scratch/lull-cmd" "$pid" help
}

# Its thread has the name of lull's, and the signal would end it.
leaves_others_alone() {
    coproc python3 -c '
import ctypes, sys, threading
def imitate():
    ctypes.CDLL(None).prctl(15, b"lull-commands")
    print(flush=True)
    sys.stdin.read()
threading.Thread(target=imitate).start()'
    local pid=$COPROC_PID input=${COPROC[1]} status=0
    read -r -u "${COPROC[0]}" && is_shut || status=1
    exec {input}>&-
    wait "$pid" && fails_with "there is no process $pid" cmd "$pid" help && return "$status"
}

for leaking in login search; do
    check "the drill finds serve_$leaking, and changes the pause target" on_server drill
done
check "the profile has the amounts" on_server profile_has_the_amounts \
    env "LULL_OPTIONS=-Xmx4g -XX:HeapSamplingInterval=16k"
check "the profile says if it is incomplete" on_server profile_is_incomplete env LULL_OPTIONS=-XX:HeapSamplingInterval=16k
check "the heap's commands work" on_server heap_commands_work
check "the client writes the files" on_server files_are_the_clients env LULL_OPTIONS=-XX:-HeapSampling
check "VM.log changes the log" on_server log_changes
check "mistakes are named" on_server mistakes_are_named
check "Serial has no target to set, and GC.run always runs" on_server serial_has_no_target \
    env "LULL_OPTIONS=-XX:+UseSerialGC -XX:+DisableExplicitGC"
check "DisableAttachMechanism shuts it" on_server is_shut env LULL_OPTIONS=-XX:+DisableAttachMechanism
check "it costs no wake-up and no descriptor" on_server costs_nothing_idle
check "nonsense and dying clients do no harm" on_server survives_bad_clients
check "a client that stalls does no harm" on_server survives_stalls
check "many clients are served at once" on_server many_clients_at_once
check "it reaches the child of a fork" on_server follows_a_fork
check "also one that only reads" on_server reads_in_a_child
check "the child may still unshare, and forbid itself threads" on_server lets_a_child_confine_itself
check "a program of BDW's builds" gcc -O2 -D_GNU_SOURCE -Wall -Wextra -Werror "$root/tests/operations/leaky_bdw.c" -lgc -o leaky_bdw
leaky=$scratch/leaky_bdw check "every command works under lull-run" on_server works_under_lull_run "$BUILD/bin/lull-run"
check "a stopped process is named" on_server names_a_stopped_process
check "a process without lull is left alone" leaves_others_alone
check "--help" shows '^  GC.heap_profile +FILE' cmd --help
check "--version" shows '^lull-cmd [0-9]+\.[0-9]+\.[0-9]+$' cmd --version
container=(unshare --user --map-root-user --pid --fork --net --mount-proc)
if "${container[@]}" true 2>/dev/null; then
    check "it reaches other namespaces" on_server reaches_a_container "${container[@]}"
else
    echo "Other namespaces were not tried: this system does not let unshare make them."
fi
if ((EUID == 0)); then
    check "only its user and root get in" on_server admits_only_its_user_and_root
else
    echo "Other users were not tried: that needs root."
fi
