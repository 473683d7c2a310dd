#!/usr/bin/env bash
# lull-kv from the command line and with Redis's own clients, and the demo.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
kv=$BUILD/bin/lull-kv
demo=$BUILD/bin/lull-demo

# with_server SIGNAL COMMAND...: runs the command with $port set. The signal must then end the server cleanly.
with_server() {
    local signal=$1 line status=0
    shift
    coproc LULL_OPTIONS=-Xmx32m exec "$kv" --port 0 --threads 2 ${save:+--save "$save"}
    local server=$COPROC_PID
    read -r line <&"${COPROC[0]}"
    port=${line#lull-kv listens on 127.0.0.1:}
    [[ $port =~ ^[0-9]+$ ]] && "$@" || status=1
    kill "-$signal" "$server"
    wait "$server" && return "$status"
}

cli() {
    redis-cli -h 127.0.0.1 -p "$port" "$@" 2>&1
}

talks_to_redis_cli() {
    [[ $(cli set greeting 'hello there' ex 1000) == OK && $(cli get greeting) == 'hello there' ]] &&
        printf 'INCR n\r\nINCR n\r\n' | cli --pipe | grep 'errors: 0, replies: 2' &&
        cli info | grep '^max_bytes:33554432'
}

serves_redis_benchmark() {
    redis-benchmark -h 127.0.0.1 -p "$port" -t ping,set,get,incr -n 6400 -c 8 -P 16 --csv >"$scratch/out" 2>&1
    cat "$scratch/out"
    [[ $(grep -c '^"' "$scratch/out") == 6 ]] && ! grep -v '^"' "$scratch/out" &&
        (($(cli get counter:__rand_int__) >= 6400))
}

await_figure() {
    until cli info | grep -q "^$1"; do
        [[ $(cli ping) == PONG ]] && sleep 0.05 || return
    done
}

# The benchmark's keys make the table resize, and its connections come and go, while the server forks. Each save must
# have all of the keys that were there before.
saves_under_load() {
    seq 5000 | awk '{ print "SET kept:" $1, $1 }' | cli --pipe || return
    printf 'a\0b\r\nc' | cli -x set binary && cli set timed 1 px 9000000 && cli set gone 1 px 1 || return
    for round in 1 2 3 4 5; do
        redis-benchmark -h 127.0.0.1 -p "$port" -t set -n 16000 -r 1000000 -c 4 -P 32 -k 0 -q >/dev/null &
        cli bgsave && await_figure "saves_done:$round" && wait $! || return
        [[ $(grep -ac '^kept:' "$save") == 5000 ]] || return
    done
    [[ $(stat -c %a "$save") == 600 ]] && grep -aA 6 '^timed' "$save" | grep -E '^(8[0-9]{6}|9000000)'
}

loads_the_save() {
    cli --pipe <"$scratch/saved" | grep 'errors: 0' && [[ $(cli get kept:4321) == 4321 && ! $(cli get gone) ]] &&
        [[ $(cli --no-raw get binary) == '"a\x00b\r\nc"' ]] && cli bgsave | grep -e --save
}

fails_to_save() {
    cli bgsave && await_figure saves_failed:1 && ! compgen -G "$save.*"
}

saves_before_it_ends() {
    save=$scratch/last with_server TERM eval 'cli set parting words && cli bgsave' && grep -a words "$scratch/last"
}

refuses_a_taken_port() {
    fails_with "cannot listen on 127.0.0.1 port $port: Address already in use" "$kv" --port "$port"
}

binds_another_address() {
    local line
    coproc exec "$kv" --bind 127.0.0.2 --port 0
    local server=$COPROC_PID
    read -r line <&"${COPROC[0]}"
    kill "$server"
    [[ $line == 'lull-kv listens on 127.0.0.2:'* ]]
}

# The bars must add up to the number of pauses.
demo_reports() {
    LULL_OPTIONS=-Xmn256k "$demo" "$kv" 1 >"$scratch/demo" || return
    cat "$scratch/demo"
    grep -Eq '^Requests +[1-9][0-9]* a second' "$scratch/demo" && grep -q '^Latency .* p99.9 ' "$scratch/demo" &&
        awk '/^ +(up to|over) / { sum += $(NF - ($NF ~ /#/)) } /met the target of 1 ms/ { pauses = $3 }
             END { exit !(pauses > 0 && sum == pauses) }' "$scratch/demo"
}

check "redis-cli, then SIGINT" with_server INT talks_to_redis_cli
check "redis-benchmark without warnings, then SIGTERM" with_server TERM serves_redis_benchmark
save=$scratch/saved check "BGSAVE under load" with_server TERM saves_under_load
check "a save loads again" with_server TERM loads_the_save
save=$scratch/missing/saved check "a save into a missing folder" with_server TERM fails_to_save
mkdir "$scratch/folder"
save=$scratch/folder check "a save that fails late leaves no draft" with_server TERM fails_to_save
check "a promised save outlasts SIGTERM" saves_before_it_ends
check "a taken port" with_server TERM refuses_a_taken_port
check "--bind" binds_another_address
check "--help" grep -q -e --threads <("$kv" --help)
check "a bad port" fails_with "port takes a number from 0 to 65535, not '65536'" "$kv" --port 65536
check "a bad thread count" fails_with "threads takes a number" "$kv" --port 0 --threads 0
check "a bad address" fails_with "bind takes an IPv4 or IPv6 address" "$kv" --port 0 --bind 1.2.3.4.5
check "an unknown option" fails_with "usage: lull-kv" "$kv" --port 0 --colour
check "a stray argument" fails_with "unexpected argument 'x'" "$kv" --port 0 x
check "a bad heap option" fails_with "Xmxlots" env LULL_OPTIONS=-Xmxlots "$kv" --port 0
check "the demo" demo_reports
check "the demo without a server" fails_with "cannot run" "$demo" "$scratch/missing"
check "the demo without arguments" fails_with "usage: lull-demo" "$demo"
