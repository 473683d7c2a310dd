#!/usr/bin/env bash
# What packaging/seccomp.jq makes of the two shapes of profile that container engines have.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh

allowed='{"names": ["read"], "action": "SCMP_ACT_ALLOW"}'
rule='{"names": ["userfaultfd"], "action": "SCMP_ACT_ALLOW",
    "args": [{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": 1, "valueTwo": 1}]}'

profile() {
    echo "{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"syscalls\": [$1]}"
}

denial() {
    echo "{\"names\": [$1], \"action\": \"SCMP_ACT_ERRNO\"}"
}

# turns RULES into RULES
turns() {
    diff <(profile "$1" | jq -S -f packaging/seccomp.jq) <(profile "$3" | jq -S .)
}

check "it adds the rule" turns "$allowed" into "$allowed, $rule"
check "only once" turns "$allowed, $rule" into "$allowed, $rule"
check "it takes the call out of a denial" turns "$(denial '"swapon", "userfaultfd"')" into "$(denial '"swapon"'), $rule"
check "and leaves no empty rule" turns "$(denial '"userfaultfd"')" into "$rule"
check "it refuses another file" fails_with "no seccomp profile" jq -f packaging/seccomp.jq <<<'{}'
