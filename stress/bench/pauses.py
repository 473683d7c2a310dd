"""Reads pauses from lull's log. A pause's length includes the time to stop the threads."""
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from programs import Failure

PAUSE = re.compile(r"\[ *(\d+)ns *\] GC\(\d+\) Pause (.*) \d+M->\d+M\(\d+M\) ([\d.]+)ms$")
COSTS = re.compile(r"GC\(\d+\) Predicted .* copied (\d+)K .* roots ([\d.]+)ms, copying ([\d.]+)ms")


@dataclass
class Pause:
    logged: int  # nanoseconds of the monotonic clock
    title: str
    milliseconds: float
    copied_kib: int = 0
    parallel_milliseconds: float = 0  # in phases that workers can share
    traced: bool = True

    @property
    def kind(self) -> str:
        if not self.title.startswith("Young"):
            return self.title.split(" (")[0].lower()
        return "mixed" if "(Mixed)" in self.title else "young" if self.traced else "untraced"


def log_option(path: Path) -> str:
    return f'"-Xlog:gc,gc+lull:file={path}:timenanos"'


def read_pauses(log: str) -> list[Pause]:
    if "Dropped " in log:
        raise Failure("the log dropped lines, so some pauses are unknown")
    pauses: list[Pause] = []
    costed = 0
    for line in log.splitlines():
        if found := PAUSE.match(line):
            pauses.append(Pause(int(found[1]), found[2], float(found[3])))
        elif found := COSTS.search(line):
            young = next(pause for pause in reversed(pauses) if pause.title.startswith("Young"))
            young.traced = "without tracing" not in line
            young.copied_kib = int(found[1])
            # An untraced pause has no roots: in that phase its workers promote whole regions.
            young.parallel_milliseconds = float(found[3]) + (0 if young.traced else float(found[2]))
            costed += 1
    if costed != sum(pause.title.startswith("Young") for pause in pauses):
        raise Failure("the log's young pauses and its lines of costs do not match")
    return pauses


def quantile(values: Iterable[float], share: float) -> float:
    """The least of the values that this share of them does not exceed."""
    ordered = sorted(values)
    if not ordered:
        raise Failure("no pause of the measured kind happened; raise --length")
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)]
