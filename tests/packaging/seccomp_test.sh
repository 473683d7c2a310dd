#!/usr/bin/env bash
# What packaging/seccomp.jq makes of the two shapes of profile that container engines have, and what the kernel makes
# of that.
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

# The rest loads a profile as a container's runtime does, and runs a program under it.
podman_profile=/usr/share/containers/seccomp.json
jq -f packaging/seccomp.jq $podman_profile >"$scratch/allowing.json"
read -ra flags <<<"$(packaging/compiler-flags gcc)"
libraries=$(realpath "${BUILD:-build}/lib")
check "a plain program builds" gcc -O2 -D_GNU_SOURCE "${flags[@]}" -Iinclude tests/hosts/plain_host.c \
    -L"$libraries" -Wl,-rpath,"$libraries" -llull -o "$scratch/host"
export LULL_OPTIONS="-Xmx32m -XX:+ExplicitGCInvokesConcurrent -Xlog:gc+lull"

confined() {
    /usr/bin/python3 tests/packaging/confine.py "$@"
}

# tracking COMMAND...: runs the program, and prints what its log says of written pages.
tracking() {
    "$@" "$scratch/host" unseen >"$scratch/log" 2>&1 && grep -o 'Written pages: .*' "$scratch/log"
}

# Prints the errno of userfaultfd without UFFD_USER_MODE_ONLY.
ask_for_kernel_faults() {
    confined "$1" /usr/bin/python3 -c 'import ctypes, seccomp
ctypes.CDLL(None, use_errno=True).syscall(seccomp.resolve_syscall(seccomp.Arch(), "userfaultfd"), 0)
print(ctypes.get_errno())'
}

check "Podman's profile denies tracking" test "$(tracking confined $podman_profile)" = "Written pages: not tracked"
check "and lull names the remedy" grep seccomp.jq "$scratch/log"
check "the changed one is as good as none" test "$(tracking confined "$scratch/allowing.json")" = "$(tracking || echo)"
check "but still denies faults in the kernel" test "$(ask_for_kernel_faults "$scratch/allowing.json")" -gt 0
