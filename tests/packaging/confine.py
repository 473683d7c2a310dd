"""confine.py PROFILE PROGRAM [ARGUMENT...]: runs a program under a container engine's seccomp profile, as a container
without capabilities would be."""
import errno
import json
import os
import sys
from typing import Any

import seccomp  # type: ignore[import]


def action(name: str, number: int | None) -> Any:
    return {"SCMP_ACT_ALLOW": seccomp.ALLOW, "SCMP_ACT_ERRNO": seccomp.ERRNO(number or errno.EPERM)}[name]


def condition(argument: dict[str, Any]) -> Any:
    operation = getattr(seccomp, argument["op"].removeprefix("SCMP_CMP_"))
    return seccomp.Arg(argument["index"], operation, argument["value"], argument.get("valueTwo", 0))


with open(sys.argv[1]) as file:
    profile = json.load(file)
default = action(profile["defaultAction"], profile.get("defaultErrnoRet"))
rules = seccomp.SyscallFilter(default)
machine = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
for rule in profile["syscalls"]:
    needs, wanted = rule.get("includes", {}), action(rule["action"], rule.get("errnoRet"))
    if not needs.get("caps") and machine in needs.get("arches", [machine]) and wanted != default:
        for name in rule["names"]:
            if seccomp.resolve_syscall(seccomp.Arch(), name) >= 0:
                rules.add_rule(wanted, name, *map(condition, rule.get("args") or []))
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
