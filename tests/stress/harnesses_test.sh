#!/usr/bin/env bash
# A short seeded pass of every harness.
source tests/packaging/checks.sh
source tests/stress/passes.sh

# ThreadSanitizer and qemu-user are too slow to wait for proof, and cannot start a thread in a forked child. The first
# cannot follow a switch of stacks either.
if [[ ${SANITIZE:-} == thread || ${EMULATOR:-} ]]; then
    left_out=(-e fork)
    [[ ${EMULATOR:-} ]] || left_out+=(-e fibers)
    mapfile -t names < <("${emulator[@]}" "$stress" list | cut -d ' ' -f 1 | grep -vx "${left_out[@]}")
    for collector in G1 ConcMarkSweep Parallel; do
        check "$collector" env LULL_OPTIONS="-Xmx12m -XX:+Use${collector}GC" "${emulator[@]}" "$stress" "${names[@]}" \
            --threads 3 --seconds 3 --seed 1 --hang-seconds 120
    done
    exit
fi

# A cancelled thread leaves AddressSanitizer's marks on its stack unless locals are on a fake one, and a fiber that
# changes threads must not have its locals there. A fork can catch its allocator locked.
if [[ ${SANITIZE:-} == address ]]; then
    mapfile -t names < <("$stress" list | cut -d ' ' -f 1 | grep -vx -e fibers -e fork)
    for collector in G1 ConcMarkSweep Parallel; do
        ASAN_OPTIONS=detect_stack_use_after_return=1 \
            check "$collector" passes "-XX:+Use${collector}GC" "${names[@]}" --threads 3 --seconds 0.5 --seed 1
        ASAN_OPTIONS=detect_stack_use_after_return=0 \
            check "fibers, $collector" passes "-XX:+Use${collector}GC" fibers --seconds 0.5 --seed 1
    done
    exit
fi

verify='-XX:+VerifyBeforeGC -XX:+VerifyDuringGC -XX:+VerifyAfterGC -XX:-VerifyEscapes'
check "G1 at 1 ms" passes -XX:MaxGCPauseMillis=1 all --threads 4 --seconds 0.5 --seed 1
check "G1 with the verifier" passes "$verify" all --threads 2 --seconds 0.2 --seed 2
check "minor cycles with the verifier" passes "$verify" plain plain-large --threads 3 --seconds 1.5 --seed 7
check "plain memory without tracking" passes "$verify -XX:-UsePageTracking" plain-large --threads 2 --seconds 0.2 --seed 5
check "plain memory under CMS" passes "$verify -XX:+UseConcMarkSweepGC" plain plain-large --threads 2 --seconds 0.2 --seed 6
check "G1 with 200 threads" passes '' all --threads 200 --seconds 0.3 --seed 3
# Proof is not awaited here: the pins of `roots` can make CMS give up every cycle for a full pause.
check "every collector" "$stress" all --all-collectors --threads 3 --seconds 0.1 --seed 4 --extend 3 --hang-seconds 120
