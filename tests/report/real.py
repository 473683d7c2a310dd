"""Logs that lull writes now, against lull's own figures."""
import os
import re
import subprocess

from tool import BUILD, Case, Summary


class Real(Case):
    def run_program(self, workload: str, options: str) -> tuple[Summary, list[int]]:
        for old in self.folder.iterdir():
            old.unlink()
        output = subprocess.run([BUILD / "tests" / "report" / "program", workload], cwd=self.folder, check=True,
                                env={**os.environ, "LULL_OPTIONS": options}, stdout=subprocess.PIPE, text=True).stdout
        return self.report("gc.log"), [int(word) for word in output.split()]

    def test_figures_under_each_collector(self) -> None:
        for collector in "G1", "ConcMarkSweep", "Parallel", "ParNew", "Serial":
            with self.subTest(collector):
                target = "-XX:MaxGCPauseMillis=0.2" if collector in ("G1", "ConcMarkSweep") else ""
                summary, (pauses, full, missed, cycles, longest, allocated) = self.run_program(
                    "steady", f"-XX:+Use{collector}GC -Xmn2m {target} -Xlog:gc*:gc.log::filecount=200,filesize=16k")
                self.assertTrue((self.folder / "gc.log.000").exists())
                self.assertEqual(summary.notes, [])
                self.assertEqual((summary.count("Pauses"), summary.rows["Full"][0], summary.count("Over the target")),
                                 (pauses, str(full), missed))
                self.assertEqual(summary.count("Concurrent cycles"), cycles)
                if longest < 10**9:
                    self.assertEqual(summary.figures["Longest pause"], f"{longest / 1e6:.3f} ms")
                log = "".join(path.read_text() for path in self.folder.glob("gc.log*"))
                logged = max(map(int, re.findall(r", allocated (\d+)K", log))) * 1024
                self.assertTrue(0 <= allocated - logged <= 32 << 20)
                self.assertNotIn("about", summary.figures["Allocation rate"])

    def test_decorators(self) -> None:
        every = "time,utctime,uptime,timemillis,uptimemillis,timenanos,uptimenanos,hostname,pid,tid,level,tags"
        for decorators in every, "time", "utctime,pid", "timemillis", "uptimemillis", "uptimenanos", "tags", "none":
            with self.subTest(decorators):
                summary, figures = self.run_program(
                    "steady", f"-XX:+UseSerialGC -Xmn2m -Xlog:all=trace:gc.log:{decorators}:filecount=200,filesize=32k")
                self.assertEqual(summary.count("Pauses"), figures[0])
                self.assertEqual(summary.notes, ["No times"] if decorators in ("tags", "none") else [])

    def test_each_rotated_file_opens_with_the_header(self) -> None:
        self.run_program("steady", "-Xmn2m -Xlog:gc*:gc.log:time,uptimenanos,tags:filecount=200,filesize=16k")
        files = [path for path in self.folder.glob("gc.log*") if path.name != "gc.log.000"]
        self.assertGreater(len(files), 2)
        for path in files:
            lines = path.read_text().splitlines()
            self.assertEqual([text.split("] ", 1)[1] for text in lines[:2]],
                             ["Using this file to continue the log", "Using G1"])
            end = next(n for n, text in enumerate(lines) if text.endswith("[gc,heap] Heap region size: 1M"))
            self.assertEqual(len({text.rsplit("][", 1)[0] for text in lines[:end + 2]}), 1)
        self.assertEqual(self.report("gc.log.001").figures["Heap limit"], "32.0 MiB")

    def test_running_out_of_memory(self) -> None:
        for selector in "gc", "gc*":
            result = subprocess.run([BUILD / "tests" / "report" / "program", "flood"], cwd=self.folder, check=False,
                                    env={**os.environ, "LULL_OPTIONS": f"-Xlog:{selector}:gc.log"}, capture_output=True)
            summary = self.report("gc.log")
            self.assertEqual((result.returncode, summary.count("Failed allocations"), summary.advice[0]),
                             (3, 1, "Memory ran out"))
            self.assertRegex(summary.text, r"The first, at [\d.]+ s: Out of memory allocating 1000 bytes")

    def test_advice(self) -> None:
        lasting = {"The heap is too tight", "Live data keeps growing"}
        expected = {"steady": [], "tight": ["The heap is too tight"], "leak": ["Live data keeps growing"]}
        for workload, titles in expected.items():
            with self.subTest(workload):
                summary, _ = self.run_program(workload, "-XX:+UseSerialGC -Xmn2m -Xlog:gc*:gc.log")
                self.assertEqual([title for title in summary.advice if title in lasting], titles)
