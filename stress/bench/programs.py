"""Builds the benchmark programs, runs them, and reads what they print."""
import json
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from cases import Case

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("BUILD", "build")
OUTPUT = ROOT / BUILD / "bench"
SUB_BUCKETS = 32  # of the histogram in driver.c


class Failure(Exception):
    """A program could not be built, or did not finish properly."""


@dataclass(frozen=True)
class Process:
    output: str
    cpu_seconds: float
    resident_mib: float
    stolen_ms: float

    def report(self) -> Any:
        lines = [line for line in self.output.splitlines() if line.startswith("{")]
        if not lines:
            raise Failure(f"the program printed no result: {self.output[-500:]}")
        return json.loads(lines[-1])


@dataclass(frozen=True)
class Run:
    """A workload's run. `began` and `ended` enclose the requests, in nanoseconds of the monotonic clock."""
    process: Process
    checksum: str
    began: int
    ended: int
    histogram: list[int]

    @property
    def seconds(self) -> float:
        return (self.ended - self.began) / 1e9

    def latency(self, quantile: float) -> float:
        """Microseconds, rounded up to the bucket's end."""
        wanted = quantile * sum(self.histogram)
        bucket = next(index for index, seen in enumerate(accumulate(self.histogram)) if seen >= wanted)
        shift = max(bucket // SUB_BUCKETS - 1, 0)
        return ((bucket - shift * SUB_BUCKETS + 1) << shift) / 1e3


def stolen_ms() -> float:
    """How long the hypervisor has kept this machine's cores waiting, since boot."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1000 / os.sysconf("SC_CLK_TCK")


def execute(command: Sequence[object], settings: Mapping[str, str], seconds: float = 120) -> Process:
    """Runs a command to its end, or kills it after `seconds`."""
    words = [str(word) for word in command]
    stolen_before = stolen_ms()
    try:
        child = subprocess.Popen(words, env={**os.environ, **settings}, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT, errors="replace")
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from error
    deadline = threading.Timer(seconds, child.kill)
    with child:
        assert child.stdout
        try:
            deadline.start()
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        finally:
            late = deadline.finished.is_set()
            deadline.cancel()
            child.kill()
    if child.returncode:
        ending = (f"took over {seconds:.0f} s" if late else f"got signal {-child.returncode}" if child.returncode < 0
                  else f"ended with status {child.returncode}")
        raise Failure(f"{' '.join(words)} {ending}: {output[-1000:].strip()}")
    return Process(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stolen_ms() - stolen_before)


@cache
def built(program: str) -> Path:
    """Brings a program in the build folder up to date."""
    target = f"{BUILD}/{program}"
    execute(["make", "-s", f"-j{os.cpu_count() or 1}", "-C", ROOT, f"BUILD={BUILD}", target], {}, 600)
    return ROOT / target


def run_case(command: Sequence[object], settings: Mapping[str, str], case: Case) -> Run:
    arguments = [case.workload, case.threads, case.size, case.requests, case.rate]
    process = execute([*command, *arguments], settings, 120 + 2 * case.requests / (case.rate or 200_000))
    return Run(process, **process.report())


def whole_heap(mib: int) -> str:
    """The options, for lull and for HotSpot, that give a program all of its heap from the start."""
    return f"-Xms{mib}m -Xmx{mib}m -XX:+AlwaysPreTouch -XX:+ExitOnOutOfMemoryError"
