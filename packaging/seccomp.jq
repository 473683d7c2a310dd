# Adds what lull needs to a container engine's seccomp profile: userfaultfd, for faults in user mode only.
# An engine takes one whole profile, so start from the one that you use.
#
# Podman:
#   jq -f seccomp.jq /usr/share/containers/seccomp.json >seccomp.json
#   podman run --security-opt seccomp=seccomp.json ...
# Docker, whose profile is seccomp/default.json in https://github.com/moby/profiles:
#   jq -f seccomp.jq default.json >seccomp.json
#   docker run --security-opt seccomp=seccomp.json ...

# A profile may deny the call by name, and that rule would compete with the new one.
def without_denial:
  if .action != "SCMP_ACT_ALLOW" and .names then .names -= ["userfaultfd"] else . end
  | select(.names != []);

# The first argument must have the bit UFFD_USER_MODE_ONLY, so the process cannot make the kernel wait for it.
def rule: {
  names: ["userfaultfd"],
  action: "SCMP_ACT_ALLOW",
  args: [{index: 0, op: "SCMP_CMP_MASKED_EQ", value: 1, valueTwo: 1}]
};

if .defaultAction then
  .syscalls = [.syscalls[]? | without_denial | select(. != rule)] + [rule]
else
  error("this is no seccomp profile: it has no defaultAction")
end
