#!/usr/bin/env -S python3 -B
"""Measure lull against its goals for pauses, memory, threads and a real server. Use an otherwise idle machine.

The status is 0 if every goal was met, 1 if one was missed, and 2 if a measurement failed."""
import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Optional

from cases import CASES, SETTLE_SECONDS, Case, add_size_arguments
from pauses import Pause, log_option, quantile, read_pauses
from programs import OUTPUT, Failure, Run, built, execute, run_case, whole_heap
from server import load, serving

WORKLOADS = ("trees", "cache", "queue")
BUSY_CACHE = Case("cache", 1_000_000, 3_000_000, 300_000, 640)
CHANGES = (Case("burst", 1_000_000, 500_000, 100_000, 768), Case("fill", 1_000_000, 1_500_000, 0, 1024),
           Case("jump", 400_000, 12_800_000, 0, 640))


@dataclass(frozen=True)
class Row:
    goal: str
    measured: str
    met: Optional[bool] = None  # None for a figure without a goal


@dataclass(frozen=True)
class Logged:
    run: Run
    all_pauses: list[Pause]

    @property
    def pauses(self) -> list[Pause]:
        """Those during the requests, without the set-up's."""
        return [pause for pause in self.all_pauses if self.run.began <= pause.logged <= self.run.ended]

    def pause_at(self, share: float) -> float:
        return quantile((pause.milliseconds for pause in self.pauses), share)


@dataclass
class Bench:
    scale: float
    length: float
    lull_options: str
    name: str = ""  # of the present check
    runs: dict[tuple[Case, str], Logged] = field(default_factory=dict)

    def sized(self, case: Case) -> Case:
        return case.scaled(self.scale, self.length)

    def settings(self, options: str) -> dict[str, str]:
        return {"LULL_OPTIONS": f"{options} {self.lull_options}"}

    def logged(self, case: Case, options: str) -> Logged:
        """Checks that need the same run share it."""
        if (case, options) not in self.runs:
            program = built("bench/yardstick" if case.workload in WORKLOADS else "bench/scenarios")
            log = OUTPUT / "logs" / f"{self.name}.{len(self.runs) + 1}.log"
            log.parent.mkdir(exist_ok=True)
            log.unlink(missing_ok=True)
            time.sleep(SETTLE_SECONDS * min(self.scale, 1) if case.rate else 0)
            run = run_case([program], self.settings(f"{options} {log_option(log)}"), case)
            self.runs[case, options] = Logged(run, read_pauses(log.read_text()))
        return self.runs[case, options]

    def at_target(self, case: Case, target: int, options: str = "") -> Logged:
        return self.logged(case, f"{whole_heap(case.heap_mib)} -XX:MaxGCPauseMillis={target} {options}")


def target_holds(case: Case, target: int, bench: Bench) -> Iterator[Row]:
    result = bench.at_target(bench.sized(case), target)
    pauses, tail = result.pauses, result.pause_at(0.99)
    within = sum(pause.milliseconds <= target for pause in pauses) / len(pauses)
    full = sum(pause.kind == "full" for pause in result.all_pauses)
    cost = f"requests' p99.9 {result.run.latency(0.999) / 1000:.1f} ms" if case.rate else f"{result.run.seconds:.1f} s"
    yield Row(f"99% within {target} ms, none full",
              f"{within:.1%} of {len(pauses)}, {full} full; p50 {result.pause_at(0.5):.2f}, p99 {tail:.2f}, "
              f"max {result.pause_at(1):.2f} ms; {cost}; stolen {result.run.process.stolen_ms:.0f} ms",
              tail <= target and not full)


def pauses_stay(base: Case, larger: Case, bench: Bench) -> Iterator[Row]:
    results = [bench.at_target(bench.sized(case), 1) for case in (base, larger)]
    for label, share in ("median", 0.5), ("p99", 0.99):
        before, after = (result.pause_at(share) for result in results)
        yield Row(f"{label} at most 1.5 times", f"{after / before:.2f} times: {before:.3f} to {after:.3f} ms",
                  after <= 1.5 * before)


def peak_memory(case: Case, bench: Bench) -> Iterator[Row]:
    case = bench.sized(case)
    peak, limit = bench.at_target(case, 5).run.process.resident_mib, case.heap_mib * 1.06 + 8
    yield Row("peak at most -Xmx + 6% + 8 MiB", f"{peak:.0f} MiB of {limit:.0f}, with -Xmx{case.heap_mib}m",
              peak <= limit)


def heap_growth(bench: Bench) -> Iterator[Row]:
    large = bench.sized(Case("cache", 1_000_000, 4_000_000, 0, 4096))
    small = replace(large, size=max(large.size // 10, large.threads))
    options = f"-Xmx{large.heap_mib}m -XX:+ExitOnOutOfMemoryError"
    less, more = (bench.logged(case, options).run.process.resident_mib for case in (small, large))
    yield Row("grows with need, to under half of -Xmx",
              f"{less:.0f} MiB for {small.size:,} entries, {more:.0f} for {large.size:,}, with -Xmx{large.heap_mib}m",
              less < more < large.heap_mib / 2)


def idle(bench: Bench) -> Iterator[Row]:
    case, milliseconds = bench.sized(Case("cache", 200_000, 0, 0, 160)), round(3000 * bench.scale * bench.length)
    report = execute([built("bench/idle"), case.size, milliseconds],
                     bench.settings(f"-Xmx{case.heap_mib}m -XX:+ExitOnOutOfMemoryError"),
                     120 + milliseconds / 100).report()
    yield Row("no thread runs", f"{report['wakeups']} wake-ups and {report['microseconds']} us in {milliseconds} ms",
              report["wakeups"] == 0 and report["microseconds"] < 100)  # reading the clocks takes a few


def startup(bench: Bench) -> Iterator[Row]:
    program, settings = built("bench/startup"), bench.settings("")
    execute([program], settings)  # shows any failure, and loads the files
    environment, times = {**os.environ, **settings}, []
    for _ in range(21):
        began = time.perf_counter()
        if os.waitpid(os.posix_spawn(program, [str(program)], environment), 0)[1]:
            raise Failure(f"{program} failed")
        times.append((time.perf_counter() - began) * 1000)
    median = statistics.median(times)
    yield Row("under 10 ms from exec to exit", f"median {median:.1f} ms, least {min(times):.1f}", median < 10)


def blocked_threads(bench: Bench) -> Iterator[Row]:
    case = replace(bench.sized(Case("blocked", 2, 10_000_000, 0, 256, threads=1)), heap_mib=256)
    medians = {threads: 1000 * bench.at_target(replace(case, size=threads), 10, "-Xmn4m").pause_at(0.5)
               for threads in (2, 64, 1000)}
    for threads in 64, 1000:
        each = (medians[threads] - medians[2]) / (threads - 2)
        yield Row(f"at most 2 us for each of {threads}",
                  f"{each:.2f} us: median pause {medians[threads]:.0f} us, and {medians[2]:.0f} with 2", each <= 2)


def deep_stacks(threads: int, options: str, bench: Bench) -> Iterator[Row]:
    case = replace(bench.sized(Case("deep", threads, 40_000_000, 0, 256, threads=1)), heap_mib=256)
    result = bench.at_target(case, 1, options)
    yield Row("median within 1 ms", f"{case.size:,} threads with 16 KiB of frames: p50 {result.pause_at(0.5):.2f}, "
              f"p99 {result.pause_at(0.99):.2f}, max {result.pause_at(1):.2f} ms", result.pause_at(0.5) <= 1)


def two_workers(goal: float, unit: str, speed_with: Callable[[str], float], bench: Bench) -> Row:
    """The counts take turns, so that noise falls on both."""
    turns = []
    for _ in range(5):
        bench.runs.clear()
        turns.append([speed_with(f"-XX:ParallelGCThreads={workers}") for workers in (1, 2)])
    turns.sort(key=lambda turn: turn[1] / turn[0])
    ratios, (one, two) = [two / one for one, two in turns], turns[2]
    return Row(f"two workers {goal} times as fast", f"{two / one:.2f} times in the median turn, of {ratios[0]:.2f} to "
               f"{ratios[-1]:.2f}: {one:.0f} to {two:.0f} {unit}", two >= goal * one)


def scavenge_speed(bench: Bench) -> Iterator[Row]:
    """The heap is so large that no marking competes with the workers."""
    case = bench.sized(Case("cache", 500_000, 2_000_000, 0, 2048, threads=1))

    def speed_with(workers: str) -> float:
        pauses = bench.at_target(case, 1000, f"-Xmn{case.heap_mib * 32}k {workers}").pauses
        return quantile((pause.copied_kib / 1024 / pause.milliseconds * 1000 for pause in pauses
                         if pause.kind == "young" and pause.copied_kib), 0.5)
    yield two_workers(1.6, "MiB/s copied", speed_with, bench)


def compaction_speed(bench: Bench) -> Iterator[Row]:
    case = bench.sized(Case("compact", 1_000_000, 2_600_000, 0, 768, threads=1))

    def speed_with(workers: str) -> float:
        pauses = bench.logged(case, f"{whole_heap(case.heap_mib)} -XX:+UseParallelGC {workers}").pauses
        return case.size / quantile((pause.milliseconds for pause in pauses if "System.gc()" in pause.title), 0.5)
    yield two_workers(1.5, "entries/ms", speed_with, bench)


def serial_share(case: Case, bench: Bench) -> Iterator[Row]:
    pauses = bench.at_target(bench.sized(case), 1).pauses
    costed = [pause for pause in pauses if pause.title.startswith("Young")]
    if not costed:
        raise Failure("no young pause happened; raise --length")
    for kind in sorted({pause.kind for pause in costed}):
        some = [pause for pause in costed if pause.kind == kind]
        serial = [max(pause.milliseconds - pause.parallel_milliseconds, 0) for pause in some]
        share = sum(serial) / sum(pause.milliseconds for pause in some)
        yield Row(f"serial share of {kind} pauses", f"{share:.0%} of {len(some)} pauses' time; median "
                  f"{1000 * quantile(serial, 0.5):.0f} us, p99 {1000 * quantile(serial, 0.99):.0f}")


def real_server(pipeline: int, requests: int, bench: Bench) -> Iterator[Row]:
    """Both servers are filled, and then take turns, so that noise falls on both. Figures are medians of nine."""
    case = bench.sized(Case("server", 1_000_000, requests, 0, 640))
    settings = bench.settings(f"{whole_heap(case.heap_mib)} -XX:MaxGCPauseMillis=1")
    with serving(built("bin/lull-kv"), settings) as collected, \
            serving(built("bench/kv-jemalloc"), {"MALLOC_CONF": "thp:always"}) as freed:
        for port in collected, freed:
            load(port, "set", case.size, 3 * case.size, 64)
        for command in "set", "get":
            turns = [[load(port, command, case.size, case.requests, pipeline) for port in (collected, freed)]
                     for _ in range(9)]
            rate, peer_rate = (statistics.median(turn[side].rate for turn in turns) for side in (0, 1))
            tail, peer_tail = (statistics.median(turn[side].tail_ms for turn in turns) for side in (0, 1))
            yield Row(f"{command.upper()}: 90% of jemalloc's rate",
                      f"{rate / peer_rate:.0%}: {rate:,.0f} and {peer_rate:,.0f} a second", rate >= 0.9 * peer_rate)
            yield Row(f"{command.upper()}: p99.9 within 1 ms of it", f"{tail:.2f} and {peer_tail:.2f} ms",
                      tail <= peer_tail + 1)


Check = Callable[[Bench], Iterable[Row]]
CHECKS: dict[str, Check] = {
    # First, because a child's peak counts this script's own memory, which grows with the logs that it reads.
    "memory-small": partial(peak_memory, Case("cache", 50_000, 1_000_000, 0, 32)),
    **{f"target-{name}-{target}ms": partial(target_holds, CASES[name], target)
       for name in WORKLOADS for target in (1, 5, 20)},
    "target-busy": partial(target_holds, BUSY_CACHE, 1),
    **{f"change-{case.workload}-{target}ms": partial(target_holds, case, target)
       for case in CHANGES for target in (1, 5, 20)},
    "pauses-heap": partial(pauses_stay, Case("cache", 400_000, 2_000_000, 300_000, 256),
                           Case("cache", 4_000_000, 8_000_000, 300_000, 2560)),
    "pauses-handles": partial(pauses_stay, BUSY_CACHE, replace(BUSY_CACHE, workload="handles")),
    **{f"memory-{name}": partial(peak_memory, CASES[name]) for name in WORKLOADS},
    "memory-growth": heap_growth,
    "idle": idle,
    "startup": startup,
    "threads-shallow": blocked_threads,
    "threads-deep": partial(deep_stacks, 1000, ""),
    "threads-private": partial(deep_stacks, 10_000, "-XX:+PrivateStacks"),
    "workers-scavenge": scavenge_speed,
    "workers-compact": compaction_speed,
    **{f"serial-{name}": partial(serial_share, CASES[name]) for name in WORKLOADS},
    "server-plain": partial(real_server, 1, 150_000),
    "server-pipelined": partial(real_server, 16, 1_000_000),
    # Last, because the hypervisor needs longer to take back so much memory.
    "target-large": partial(target_holds, replace(CASES["cache-paced-10x"], requests=15_000_000, rate=300_000), 1),
}


def named_by(word: str) -> list[str]:
    names = [name for name in CHECKS if fnmatchcase(name, word) or name.startswith(f"{word}-")]
    if not names:
        raise argparse.ArgumentTypeError(f"no check is named '{word}'; --help lists them")
    return names


def print_row(name: str, verdict: str, goal: str, measured: str) -> None:
    print(f"| {name:17} | {verdict:6} | {goal:30} | {measured} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Checks: {', '.join(CHECKS)}.")
    parser.add_argument("checks", nargs="*", type=named_by, metavar="CHECK",
                        help="a name, its first words (target-cache) or a pattern ('*-1ms'); default: all")
    add_size_arguments(parser)
    options = parser.parse_args()
    bench, status = Bench(options.scale, options.length, options.lull_options), 0
    print_row("check", "result", "goal", "measured")
    print("|---|---|---|---|")
    for name in dict.fromkeys(name for names in options.checks or [CHECKS] for name in names):
        bench.name = name
        try:
            for row in CHECKS[name](bench):
                print_row(name, {True: "met", False: "MISSED", None: ""}[row.met], row.goal, row.measured)
                status = max(status, int(row.met is False))
        except Failure as failure:
            print_row(name, "FAILED", "", " ".join(str(failure).split()))
            status = 2
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
