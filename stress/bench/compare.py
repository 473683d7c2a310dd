#!/usr/bin/env -S python3 -B
"""Run lull and its peers on the same workloads with the same heap, and draw their latency curves.

Use an otherwise idle machine, and compare only figures from one run. Go and the JDKs come from the PATH and JAVA_HOME.
The status is 1 if a run of lull failed, and 2 if checksums differ or the comparison could not be made."""
import argparse
import os
import platform
import re
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Optional

from cases import CASES, SETTLE_SECONDS, Case, add_size_arguments
from plot import draw
from programs import OUTPUT, Failure, Run, run_case
from results import COLUMNS, NINES, Comparison, Results, Summary, read_results
from runners import LULL, RUNNERS, Runner, prepare

USUAL_CASES = ["trees", "cache", "queue", "lru", "sessions", "buffers", "cache-paced"]
USUAL_RUNNERS = ["lull", "lull-plain", "malloc", "jemalloc", "bdw", "go", "g1", "zgc"]
MOST_THREADS = 2048  # as in driver.c


def summarise(case: Case, runs: list[Run]) -> Summary:
    """Medians, but for a paced case the least disturbed run: time that a hypervisor steals decides a tail."""
    if case.rate:
        runs = [min(runs, key=lambda run: run.process.stolen_ms)]
    rows = [(run.seconds, run.process.cpu_seconds, *map(run.latency, (0.5, 0.99, 0.999, 1)), run.process.resident_mib,
             run.process.stolen_ms) for run in runs]
    return Summary(dict(zip(COLUMNS, map(statistics.median, zip(*rows)))),
                   [statistics.median(run.latency(1 - 10 ** -nines) for run in runs) for nines in NINES])


def compare(name: str, case: Case, runners: dict[str, Runner], turns: int, settle_seconds: float) -> Comparison:
    """Runners take turns, so that noise falls on all. One that fails once has failed."""
    runs: dict[str, list[Run]] = {runner: [] for runner in runners}
    checksums = set()
    for _ in range(turns):
        for runner in list(runs):
            time.sleep(settle_seconds if case.rate else 0)
            try:
                runs[runner].append(run_case(*runners[runner].launch(case), case))
                checksums.add((runner, runs[runner][-1].checksum))
            except Failure as failure:
                print(f"{runner} failed: {failure}", file=sys.stderr)
                del runs[runner]
    distinct = {checksum for _, checksum in checksums}
    if len(distinct) > 1:
        raise Failure(f"the checksums of {name} differ: " + ", ".join(map(" ".join, sorted(checksums))))
    summaries = {runner: summarise(case, runs[runner]) if runner in runs else None for runner in runners}
    return Comparison(name, case, "".join(distinct), summaries)


def prepare_all(names: Optional[list[str]], lull_options: str) -> dict[str, Runner]:
    """A peer that is not installed is left out, unless it was named."""
    runners = {}
    for name in names or USUAL_RUNNERS:
        try:
            runners[name] = prepare(name, lull_options)
        except Failure as failure:
            if name in LULL or names not in (None, RUNNERS):
                raise
            print(f"Leaving out {name}: {failure}", file=sys.stderr)
    return runners


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2 ** 30
    return (f"{len(os.sched_getaffinity(0))} processors ({model[1] if model else platform.machine()}), "
            f"{memory:.0f} GiB, Linux {platform.release()}")


def check_writable(path: Path) -> None:
    """Finds a bad path before the measurements, and keeps what the file holds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    existed = path.exists()
    path.open("a").close()
    if not existed:
        path.resolve().unlink()


def measure(options: argparse.Namespace) -> Results:
    """Saves after each case, so that an interruption loses only one."""
    check_writable(options.save)
    runners = prepare_all(options.runners, options.lull_options)
    results = Results(machine(), {name: runner.version for name, runner in runners.items() if runner.version})
    print(results.heading(), flush=True)
    settle_seconds = SETTLE_SECONDS * min(options.scale, 1)
    for name in dict.fromkeys(options.cases or USUAL_CASES):
        for threads in options.threads or [CASES[name].threads]:
            case = replace(CASES[name], threads=threads).scaled(options.scale, options.length)
            results.comparisons.append(compare(name, case, runners, options.runs, settle_seconds))
            print(results.comparisons[-1].table(), flush=True)
            options.save.write_text(results.text(), encoding="utf-8")
    print(f"\nSaved the results in {options.save}")
    return results


def recall(path: Path, names: list[str]) -> Results:
    results = read_results(path)
    if missing := set(names) - {comparison.name for comparison in results.comparisons}:
        raise Failure(f"{path} has no results for {', '.join(sorted(missing))}")
    chosen = [comparison for comparison in results.comparisons if not names or comparison.name in names]
    print(results.heading(), *(comparison.table() for comparison in chosen), "", sep="\n")
    return replace(results, comparisons=chosen)


def one_of(word: str, choices: list[str]) -> str:
    if word.lower() not in choices:
        raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(choices)}")
    return word.lower()


def count(word: str) -> int:
    if not word.isdecimal() or not 1 <= int(word) <= MOST_THREADS:
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number from 1 to {MOST_THREADS}")
    return int(word)


def listed(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").split())) or [text]


def runner_names(text: str) -> list[str]:
    names = [one_of(word, [*RUNNERS, "all"]) for word in listed(text)]
    return RUNNERS if "all" in names else names


def file_path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=lambda word: one_of(word, list(CASES)), metavar="CASE",
                        help=f"{', '.join(CASES)}; default: {' '.join(USUAL_CASES)}")
    parser.add_argument("--runners", type=runner_names,
                        help=f"all, or some of {', '.join(RUNNERS)}; default: {','.join(USUAL_RUNNERS)}")
    parser.add_argument("--threads", type=lambda text: [*map(count, listed(text))], metavar="1,2,4",
                        help="thread counts to sweep, in place of each case's own; they share its data and requests")
    parser.add_argument("--runs", type=count, default=3, help="of each runner (default 3)")
    add_size_arguments(parser)
    parser.add_argument("--save", type=file_path, default=OUTPUT / "results.json", metavar="FILE",
                        help="where the results go (default: bench/results.json in the build folder)")
    parser.add_argument("--load", type=file_path, metavar="FILE", help="print and draw saved results; run nothing")
    parser.add_argument("--svg", type=file_path, metavar="FILE", help="where the picture goes (default: beside them)")
    options = parser.parse_intermixed_args()
    for name in "runners", "threads", "runs", "scale", "length", "lull_options", "save":
        if options.load and getattr(options, name) != parser.get_default(name):
            parser.error(f"--load runs nothing, so --{name.replace('_', '-')} has no use with it")
    saved = options.load or options.save
    options.svg = options.svg or saved.parent / f"{saved.stem}.svg"
    if options.svg.resolve() == saved.resolve():
        parser.error(f"the picture would overwrite the results in {saved}")
    return options


def main() -> int:
    options = parse_arguments()
    try:
        if not options.load:
            check_writable(options.svg)
        results = recall(options.load, options.cases) if options.load else measure(options)
        options.svg.parent.mkdir(parents=True, exist_ok=True)
        options.svg.write_text(draw(results), encoding="utf-8")
    except (Failure, OSError) as failure:
        print(f"compare.py: {failure}", file=sys.stderr)
        return 2
    print(f"Drew the latency curves in {options.svg}")
    return int(any(runner in LULL for comparison in results.comparisons for runner in comparison.failed()))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
