#!/usr/bin/env bash
# The demo with lull-kv built as plain C, and a short soak.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh

demo_runs() {
    LULL_OPTIONS="-Xlog:gc*:file=$scratch/log" "$BUILD/bin/lull-demo" "$BUILD/bin/lull-kv-plain" 0.5 |
        grep 'replies were correct' && grep 'Plain memory is in use' "$scratch/log"
}

soak() {
    LULL_OPTIONS="-Xms64m -Xmx64m -XX:+AlwaysPreTouch" "$BUILD/bin/lull-soak" 0.001 4e8 "$@"
}

check "the demo runs in a plain build" demo_runs
check "random bytes keep nothing alive" soak
check "the soak finds a leak" fails_with 'FAILED: (live bytes grow|much more is alive)' soak --leak
