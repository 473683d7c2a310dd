# shellcheck shell=bash
# Sourced by the scripts that run harnesses.
stress=$BUILD/bin/lull-stress
read -ra emulator <<<"${EMULATOR:-}"

# passes OPTIONS ARGUMENT...: each harness runs on until it has provoked what it is for, so a slow machine only takes
# longer.
passes() {
    local options=$1 table status=0
    shift
    table=$(LULL_OPTIONS=$options "${emulator[@]}" "$stress" "$@" --extend 120 --hang-seconds 120) || status=$?
    echo "$table"
    ((status == 0)) && grep -Eq '^[1-9][0-9]* passed, 0 unproven, 0 failed' <<<"$table"
}
