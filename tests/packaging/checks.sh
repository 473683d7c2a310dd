# shellcheck shell=bash
# Sourced by the scripts here, which run from the root.
set -uo pipefail

export root=$PWD
scratch=$(mktemp -d)
failures=0
trap 'status=$?; rm -rf "$scratch"; exit $((status || failures))' EXIT

# check NAME COMMAND...: one test. Shows the command's output if it fails.
check() {
    local name=$1 output
    shift
    if output=$("$@" 2>&1); then
        echo "ok $name"
    else
        echo "not ok $name"
        awk '{ print "  " $0 }' <<<"$output"
        failures=$((failures + 1))
    fi
}

# fails_with PATTERN COMMAND...
fails_with() {
    local pattern=$1 output status=0
    shift
    output=$("$@" 2>&1) || status=$?
    echo "$output"
    ((status != 0)) && grep -Eq -- "$pattern" <<<"$output"
}
