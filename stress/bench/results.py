"""A comparison's results, as a file and as tables."""
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Optional

from cases import Case
from programs import Failure

FORMAT = "lull-bench 1"
MOST_FILE_BYTES = 64 << 20
COLUMNS = ("seconds", "CPU s", "p50 us", "p99 us", "p99.9 us", "max us", "RSS MiB", "stolen ms")
NINES = [step / 8 for step in range(2, 41)]  # where a curve has its points: 3 stands for 99.9%


@dataclass(frozen=True)
class Summary:
    figures: dict[str, float]  # by column
    curve: list[float]  # microseconds, at each of NINES


@dataclass(frozen=True)
class Comparison:
    name: str
    case: Case
    checksum: str
    runners: dict[str, Optional[Summary]]  # None where a run failed

    def ranked(self) -> list[tuple[str, Summary]]:
        """A paced case is judged by its tail, and any other by its time."""
        column = "p99.9 us" if self.case.rate else "seconds"
        finished = [(runner, summary) for runner, summary in self.runners.items() if summary]
        return sorted(finished, key=lambda item: item[1].figures[column])

    def failed(self) -> list[str]:
        return [runner for runner, summary in self.runners.items() if not summary]

    def table(self) -> str:
        rows = [["runner", *COLUMNS]]
        rows += [[runner, *(f"{summary.figures[column]:.{2 if column in COLUMNS[:2] else 0}f}" for column in COLUMNS)]
                 for runner, summary in self.ranked()]
        rows += [[runner, "failed", *[""] * (len(COLUMNS) - 1)] for runner in self.failed()]
        lines = [f"| {row[0]:13} | " + " | ".join(f"{cell:>9}" for cell in row[1:]) + " |" for row in rows]
        lines.insert(1, f"|{'-' * 15}|" + f"{'-' * 10}:|" * len(COLUMNS))
        return "\n".join([f"\n{self.name}: {self.case}; checksum {self.checksum or 'unknown'}\n", *lines])


@dataclass(frozen=True)
class Results:
    machine: str
    versions: dict[str, str]
    comparisons: list[Comparison] = field(default_factory=list)

    def heading(self) -> str:
        return "\n".join([self.machine, *(f"{runner}: {version}" for runner, version in self.versions.items())])

    def text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}) + "\n"


def read_summary(saved: Any) -> Summary:
    summary = Summary({column: float(saved["figures"][column]) for column in COLUMNS},
                      [float(point) for point in saved["curve"]])
    if len(summary.curve) != len(NINES) or not all(1e-3 <= point < 1e15 for point in summary.curve):
        raise ValueError(f"a curve needs {len(NINES)} positive latencies")
    if not all(map(math.isfinite, summary.figures.values())):
        raise ValueError("a figure is not a number")
    return summary


def read_comparison(saved: Any) -> Comparison:
    case = Case(**{key: value if key == "workload" else int(value) for key, value in saved["case"].items()})
    runners = {runner: None if summary is None else read_summary(summary)
               for runner, summary in saved["runners"].items()}
    return Comparison(str(saved["name"]), case, str(saved["checksum"]), runners)


def read_results(path: Path) -> Results:
    with path.open("rb") as file:
        content = file.read(MOST_FILE_BYTES + 1)
    try:
        if len(content) > MOST_FILE_BYTES:
            raise ValueError(f"it has over {MOST_FILE_BYTES >> 20} MiB")
        saved = json.loads(content)
        if saved["format"] != FORMAT:
            raise ValueError(f"its format is not '{FORMAT}'")
        return Results(str(saved["machine"]), dict(saved["versions"]), [*map(read_comparison, saved["comparisons"])])
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise Failure(f"{path} does not hold saved results: {reason}") from error
