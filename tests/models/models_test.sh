#!/usr/bin/env bash
# Has spin search every state of each model, and find the fault in each broken variant.
# shellcheck source=tests/packaging/checks.sh
source tests/packaging/checks.sh

# search MODEL OPTIMISATION DEFINITION...
search() {
    local model=$1 optimisation=$2
    shift 2
    cd "$scratch" || return
    spin "${@/#/-D}" -a "$root/models/$model.pml" || return
    # Partial-order reduction is unsound with the `provided` clause that lets a handler interrupt its thread.
    gcc "$optimisation" -w -DSAFETY -DNOREDUCE -DMEMLIM=1024 pan.c -o pan && ./pan -n -m2000000 -w22
}

# pan's status is zero whatever it finds, and it counts no error for a search that it cut short.
finds_nothing() {
    local output
    output=$(search "$1" -O1 "${@:2}") || return
    echo "$output"
    grep -q 'errors: 0$' <<<"$output" && ! grep -Eq 'too small|not completed|MEMLIM' <<<"$output"
}

finds() {
    local output
    output=$(search "$2" -O0 "${@:3}") || return
    echo "$output"
    grep '^pan:1: ' <<<"$output" | grep -Fq -- "$1"
}

# holds MODEL DEFINITION...
holds() {
    check "holds: $*" finds_nothing "$@"
}

# breaks COMPLAINT MODEL DEFINITION...
breaks() {
    check "rejected: ${*:2}" finds "$@"
}

holds handshake THREADS=1 STOPS=3
holds handshake THREADS=2 STOPS=1
small=(handshake THREADS=1 STOPS=1)
breaks 'assertion violated' "${small[@]}" WEAK_STOP
breaks 'assertion violated' "${small[@]}" WEAK_LEAVE
breaks 'invalid end state' "${small[@]}" WEAK_RESUME
breaks 'buffered_writes' "${small[@]}" WEAK_ENTER
breaks 'half_a_barrier' "${small[@]}" IGNORE_SECTION
breaks 'in_declared_call' "${small[@]}" IGNORE_SENDING
breaks 'invalid end state' "${small[@]}" SEND_ONCE

holds dormancy THREADS=2 STOPS=5
for fault in NO_ROUSE WEAK_ROUSE EARLY_TAKE BLIND_MARK; do
    breaks 'paused' dormancy THREADS=1 STOPS=3 "$fault"
done

holds marking MUTATORS=1 STORES=2
holds marking MUTATORS=2 STORES=1
for fault in NO_LOG NO_FLUSH SPLIT_BARRIER OPEN_GATE WEAK_GATE NO_RETRY; do
    breaks 'marks==' marking MUTATORS=1 STORES=1 "$fault"
done

holds update MOVES=3
for fault in NO_SHADE NO_FLUSH NO_ROOTS NO_YOUNG NO_LISTING NO_PROMOTION NO_STACKS LATE_MARK EARLY_MARKS LATE_PROTECT \
    TRUST_LOSS OLD_ROOTS NO_WALK TYPED_STICKS EARLY_PROTECT; do
    breaks 'marks|grey' update MOVES=1 "$fault"
done

holds termination JOBS=2 ITEMS=4
small=(termination JOBS=1 ITEMS=3)
breaks 'undone' "${small[@]}" FORGET_OWN_STACK
breaks 'assertion violated' "${small[@]}" TRUST_ACTIVE
breaks 'job_is_open' "${small[@]}" KEEP_VACANCIES
breaks 'buffered_results' "${small[@]}" WEAK_LEAVE

holds claims WORKERS=2 VISITS=3
holds claims WORKERS=3 VISITS=1
small=(claims WORKERS=2 VISITS=2)
for fault in WEAK_OPEN WEAK_CLOSE NO_WAIT; do
    breaks 'copies' "${small[@]}" "$fault"
done
breaks 'invalid end state' "${small[@]}" WAIT_IN_BATCH
