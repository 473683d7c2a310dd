#!/usr/bin/env bash
# The metrics, the probes and the heap dump as other programs read them, and lull-kv's LULL command.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LULL_OPTIONS
dumped=$BUILD/tests/operations/dumped

promtool_accepts() {
    LULL_OPTIONS=$1 "$dumped" >"$scratch/metrics" && grep '^lull_pause_seconds_count{kind="full"} 1$' "$scratch/metrics" &&
        promtool check metrics <"$scratch/metrics"
}

manual_has_every_metric() {
    local name count=0
    for name in $("$dumped" | awk '$2 == "TYPE" { print $3 }'); do
        grep -q "\`$name\`" docs/monitoring.md || { echo "docs/monitoring.md lacks $name" && return 1; }
        count=$((count + 1))
    done
    ((count > 0))
}

# has_probe NAME ARGUMENTS
has_probe() {
    readelf --notes "$BUILD/lib/liblull.so" | grep -A3 'Provider: lull$' | grep -A2 "Name: $1$" |
        grep -E "Arguments:( +8@[^@]+){$2}$"
}

dump_has_the_graph() {
    LULL_OPTIONS=$1 "$dumped" "$scratch/dump$1" && python3 tests/operations/read_dump.py "$scratch/dump$1"
}

ask() {
    redis-cli -h 127.0.0.1 -p "$port" "$@" 2>&1
}

answers() {
    seq 5000 | awk '{ print "SET key:" $1, $1 }' | ask --pipe &&
        ask lull metrics | grep '^lull_threads 3$' &&
        ask lull histogram | grep -E ' 5000 +[0-9]+  entry$' &&
        ask lull paths entry | grep '^  shard.buckets -> lull_array' &&
        ask lull paths $'no\r\nsuch' | grep "^ERR No type is named 'no$" &&
        ask lull dump elsewhere | grep '^ERR LULL has' &&
        [[ $(ask lull dump) == OK && -s $scratch/kv-dump ]] &&
        ask lull dump | grep 'File exists'
}

kv_answers() {
    local line status=0
    coproc LULL_OPTIONS="-Xmx32m -XX:HeapDumpPath=$scratch/kv-dump" exec "$BUILD/bin/lull-kv" --port 0 --threads 2
    local server=$COPROC_PID
    read -r line <&"${COPROC[0]}"
    port=${line#lull-kv listens on 127.0.0.1:}
    [[ $port =~ ^[0-9]+$ ]] && answers || status=1
    kill "$server"
    wait "$server" && return "$status"
}

for collector in G1 Serial; do
    check "the dump of $collector has the heap's graph" dump_has_the_graph "-XX:+Use${collector}GC"
done
if command -v promtool >/dev/null; then
    check "promtool accepts the metrics of G1" promtool_accepts -XX:+UseG1GC
    check "promtool accepts the metrics of Serial" promtool_accepts -XX:+UseSerialGC
    HWLOC_SYNTHETIC="numa:2 pu:1" check "promtool accepts the metrics of two nodes" promtool_accepts -XX:+UseNUMA
else
    echo "The metrics were not given to promtool: 'ci/install-packages promtool' installs it."
fi
check "the manual has every metric" manual_has_every_metric
check "the library has the probe for pauses" has_probe pause 6
check "the library has the probe for cycles" has_probe cycle 5
check "lull-kv answers LULL" kv_answers
