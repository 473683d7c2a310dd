#!/usr/bin/env python3
"""Runs unchanged programs from Debian's packages on BDW and on lull, checks their results, and prints a table."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", "build")).resolve()
WORK = BUILD / "ladder"
ROWS = 80_000
CRYSTAL = "crystal build -Dwithout_openssl -Dwithout_zlib --no-debug server.cr"
PROGRAMS = {
    "w3m": "w3m -dump -cols 80 -T text/html page.html",
    "nix": "nix-instantiate --store dummy:// --eval sets.nix",
    "neko": "neko cache.n",
    "crystal": "./server",
    "crystal-threads": "./server-threads",
    "ecl": "ecl --norc --shell cache.lisp",
    "guile": "guile cache.scm",
}
# What a command may name, with its source and how it is made.
RECIPES = {
    "pause_meter.so": ("pause_meter.c", "cc -O2 -D_GNU_SOURCE -shared -fPIC pause_meter.c -o pause_meter.so"),
    "cache.n": ("cache.neko", "nekoc cache.neko"),
    "./server": ("server.cr", f"{CRYSTAL} -o server"),
    "./server-threads": ("server.cr", f"{CRYSTAL} -Dpreview_mt -o server-threads"),
}
ROW = '<table border=1><tr><td><b>row</b> {0}</td><td><a href="#r{0}">link</a></table>\n'


@dataclass(frozen=True)
class Result:
    is_right: bool
    seconds: float
    processor_seconds: float
    resident_mib: float
    pauses: list[float]

    def __str__(self) -> str:
        pauses = self.pauses or [float("nan")]
        return (f"{'right' if self.is_right else 'WRONG'} | {self.seconds:.1f} | {self.processor_seconds:.1f} | "
                f"{self.resident_mib:.0f} | {len(self.pauses)} | {pauses[len(pauses) * 99 // 100]:.2f} | "
                f"{pauses[-1]:.2f}")


def prepare(name: str, divisor: int) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    for source in HERE.iterdir():
        copy = WORK / source.name
        if source.is_file() and (not copy.exists() or copy.read_bytes() != source.read_bytes()):
            copy.write_bytes(source.read_bytes())
    for target, (source_name, recipe) in RECIPES.items():
        made = WORK / target
        is_stale = not made.exists() or made.stat().st_mtime < (WORK / source_name).stat().st_mtime
        if is_stale and target in ["pause_meter.so", *PROGRAMS[name].split()]:
            subprocess.run(recipe, shell=True, check=True, cwd=WORK)
    if name == "guile":  # or the first run would include this
        subprocess.run(["guile", "-c", '(compile-file "cache.scm")'], check=True, cwd=WORK,
                       env={**os.environ, "XDG_CACHE_HOME": str(WORK)})
    if name == "w3m":
        (WORK / "page.html").write_text("".join(ROW.format(row + 1) for row in range(ROWS // divisor)))


def is_right(name: str, output: str, divisor: int) -> bool:
    if name == "w3m":
        return list(map(int, re.findall(r"row (\d+)", output))) == list(range(1, ROWS // divisor + 1))
    return output.strip().strip('"') == "ok"


def measure(name: str, launcher: list[str], divisor: int) -> Result:
    settings = {"GC_INITIAL_HEAP_SIZE": f"{32 * 1024 // divisor}K", "CRYSTAL_WORKERS": "2", "HOME": str(WORK),
                "XDG_CACHE_HOME": str(WORK), "LADDER_DIVISOR": str(divisor), "LD_PRELOAD": "./pause_meter.so"}
    with tempfile.TemporaryFile("w+", errors="replace") as output, \
            tempfile.TemporaryFile("w+", errors="replace") as errors:
        began = time.monotonic()
        child = subprocess.Popen(["timeout", "-s", "KILL", "300", *launcher, *PROGRAMS[name].split()], cwd=WORK,
                                 env={**os.environ, **settings}, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - began
        output.seek(0)
        errors.seek(0)
        messages = errors.read()
        pauses = sorted(map(float, re.findall(r"(?m)^pause (\S+)$", messages)))
        right = not status and bool(pauses) and is_right(name, output.read(), divisor)
    if not right:
        print(re.sub(r"(?m)^pause .*\n", "", messages)[-600:], file=sys.stderr)
    return Result(right, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, pauses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"of {', '.join(PROGRAMS)}; all by default")
    parser.add_argument("--only", choices=["BDW", "lull"], help="one of the collectors")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--divisor", type=int, default=1, help="makes the jobs of w3m and guile smaller")
    parser.add_argument("--options", default="-XX:MaxGCPauseMillis=1", help="for lull, as --options='-Xmx1g ...'")
    chosen = parser.parse_args()
    if set(chosen.names) - set(PROGRAMS):
        parser.error(f"the programs are {', '.join(PROGRAMS)}")
    launchers = {"BDW": [], "lull": [str(BUILD / "bin/lull-run"), *chosen.options.split(), "--"]}
    print("| Program | Collector | Result | Seconds | Processor seconds | Peak MiB | Pauses | p99, ms | Longest, ms |")
    print("|---" * 9 + "|")
    all_right = True
    for name in chosen.names or PROGRAMS:
        prepare(name, chosen.divisor)
        for collector in ([chosen.only] if chosen.only else list(launchers)) * chosen.runs:
            result = measure(name, launchers[collector], chosen.divisor)
            print(f"| {name} | {collector} | {result} |", flush=True)
            all_right &= result.is_right
    return int(not all_right)


if __name__ == "__main__":
    sys.exit(main())
