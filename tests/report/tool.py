"""Runs lull-report in a folder of its own, and reads its summary."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", "build")).resolve()
SAMPLE = (HERE / "logs" / "g1.log").read_text(encoding="utf-8")


class Summary:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        figures, _, rest = text.partition("\n\n")
        self.figures = {line[:20].strip(): line[20:] for line in figures.splitlines()}
        self.rows = {cells[0]: cells[1:] for line in rest.splitlines() if len(cells := re.split("  +", line)) == 7}
        advice, _, notes = rest.partition("About the log\n")
        self.advice = re.findall(r"^  (\S.*)", advice, re.MULTILINE)
        self.notes = re.findall(r"^  (\S.*)", notes, re.MULTILINE)

    def count(self, figure: str) -> int:
        return int(self.figures.get(figure, "0").split()[0].replace(",", ""))


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, contents: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def execute(self, *arguments: str, given: str = "") -> "subprocess.CompletedProcess[str]":
        return subprocess.run([BUILD / "bin" / "lull-report", *arguments], cwd=self.folder, input=given,
                              capture_output=True, encoding="utf-8", check=False)

    def report(self, *arguments: str, given: str = "") -> Summary:
        result = self.execute(*arguments, given=given)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return Summary(result.stdout)

    def summarise(self, log: str | bytes, *options: str) -> Summary:
        self.write("gc.log", log)
        return self.report("gc.log", *options)

    def refuses(self, message: str, *arguments: str, status: int = 1) -> None:
        result = self.execute(*arguments)
        self.assertEqual(result.returncode, status)
        self.assertIn(message, result.stderr)


def start(collector: str = "G1") -> str:
    return f"[0.000s][info][gc] Using {collector}\n[0.000s][info][gc,init] Heap Max Capacity: 100M\n"


def line(number: int, message: str) -> str:
    """Collection n ends at n + 1 seconds."""
    return f"[{number + 1}.000s][info][gc] GC({number}) {message}\n"


def pause(number: int, milliseconds: float = 0.5, title: str = "Young (Normal) (G1 Evacuation Pause)") -> str:
    return line(number, f"Pause {title} 14M->4M(100M) {milliseconds:.3f}ms")


def pauses(first: int, end: int, milliseconds: float = 0.5) -> str:
    return "".join(pause(number, milliseconds) for number in range(first, end))


def costs(number: int, predicted: float = 0.5, target: float = 1) -> str:
    return line(number, f"Predicted {predicted:.3f}ms, actual 0.500ms, target {target:.3f}ms, promoted 1024K, "
                        f"allocated {10240 * (number + 1)}K")
