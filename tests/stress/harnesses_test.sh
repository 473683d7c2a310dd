#!/usr/bin/env bash
# A short seeded pass of every harness. Each runs on until it has provoked what it is for, so a slow machine only
# takes longer.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh

# passes COUNT OPTIONS ARGUMENT...
passes() {
    local count=$1 options=$2
    shift 2
    LULL_OPTIONS=$options "$BUILD/bin/lull-stress" "$@" --extend 120 --hang-seconds 120 | tee "$scratch/table" &&
        grep -q "^$count passed, 0 unproven, 0 failed" "$scratch/table"
}

verify='-XX:+VerifyBeforeGC -XX:+VerifyDuringGC -XX:+VerifyAfterGC'
check "G1 at 1 ms" passes 8 -XX:MaxGCPauseMillis=1 all --threads 4 --seconds 0.6 --seed 1
check "G1 with the verifier" passes 8 "$verify" all --threads 2 --seconds 0.3 --seed 2
check "G1 with 200 threads" passes 8 '' all --threads 200 --seconds 0.3 --seed 3
check "every collector" passes 56 '' all --all-collectors --threads 3 --seconds 0.1 --seed 4
