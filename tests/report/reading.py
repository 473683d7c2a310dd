"""Figures, forms of a log, rotation and bad input."""
import gzip
import os
import random
import re
import resource
import subprocess

from tool import BUILD, SAMPLE, Case, costs, line, pause, pauses, start


class Figures(Case):
    def test_every_figure_of_the_sample(self) -> None:
        summary = self.summarise(SAMPLE)
        self.assertEqual(summary.figures, {
            "Collector": "G1", "Time covered": "4.00 s", "Pauses": "5", "Longest pause": "40.000 ms",
            "Time paused": "44.500 ms (1.1%)", "Target": "1.000 ms", "Over the target": "2 (40%)",
            "Concurrent cycles": "1", "Allocation stalls": "1 (12.000 ms)", "Assists and stalls": "15.000 ms",
            "Heap limit": "100 MiB", "Most in use": "99.0 MiB", "Most alive": "20.0 MiB",
            "Allocation rate": "30.0 MiB/s", "Promotion rate": "3.00 MiB/s"})
        self.assertEqual([summary.rows[kind][:2] for kind in ("Young", "Mixed", "Marking", "Full")],
                         [["2", "3.500 ms"], ["1", "0.900 ms"], ["1", "0.100 ms"], ["1", "40.000 ms"]])
        self.assertEqual(summary.notes, ["Dropped lines"])

    def test_a_minor_cycle_has_assists_and_no_live_data(self) -> None:
        rest = "K, marking 1.000ms, candidates 0, free regions 7, holes 0K, assists and stalls 3 in 2.000ms"
        summary = self.summarise(start() + pause(0, 1) + line(1, "Live 10240" + rest) +
                                 line(2, "Minor cycle kept 92160" + rest))
        self.assertEqual([summary.figures[name] for name in ("Most alive", "Assists and stalls")],
                         ["10.0 MiB", "4.000 ms"])

    def test_percentiles(self) -> None:
        lengths = random.Random(1).sample(range(1, 1001), 1000)
        summary = self.summarise("".join(pause(number, length / 10) for number, length in enumerate(lengths)))
        self.assertEqual(summary.rows["All"], ["1,000", "50.0 s", "50.000 ms", "99.000 ms", "99.900 ms", "100.000 ms"])

    def test_a_plain_log_gives_an_estimate(self) -> None:
        summary = self.summarise(pauses(5, 16))
        self.assertEqual(summary.figures["Allocation rate"], "about 10.0 MiB/s")
        self.assertEqual(summary.notes, ["No beginning", "Few details"])
        self.assertNotIn("Target", summary.figures)

    def test_a_chosen_target(self) -> None:
        for target, missed in ("0.8", 3), ("10ms", 1), ("200 us", 4), ("1s", 0):
            self.assertEqual(self.summarise(SAMPLE, "--target", target).count("Over the target"), missed)

    def test_a_target_that_changes(self) -> None:
        log = start() + pause(0, 2) + costs(0, target=1) + pause(1, 2) + costs(1, target=5)
        summary = self.summarise(log)
        self.assertEqual((summary.figures["Target"], summary.count("Over the target")), ("5.000 ms", 1))

    def test_a_cycle_counts_once_it_has_swept(self) -> None:
        cleanup, full, end = pause(1, 1, "Cleanup"), pause(2, 1, "Full (System.gc())"), "Concurrent Mark Cycle 9.000ms"
        for middle, cycles in ("", 1), (cleanup, 1), (cleanup + full, 1), (full, 0):
            log = start() + pause(0) + middle + line(1, end)
            self.assertEqual(self.summarise(log).count("Concurrent cycles"), cycles)

    def test_no_pauses(self) -> None:
        self.assertEqual(self.summarise(start()).notes, ["No pauses"])

    def test_a_million_pauses(self) -> None:
        lengths = [f"{0.01 * 1.01 ** step:.3f}" for step in range(701)]
        with open(self.folder / "gc.log", "w", encoding="ascii") as log:
            log.writelines(f"[{n}ms] GC({n}) Pause Young 9M->2M(64M) {lengths[n * n % 701]}ms\n" for n in range(10**6))
        self.assertEqual(self.report("gc.log").count("Pauses"), 10**6)
        self.assertLess((self.folder / "gc.html").stat().st_size, 400_000)


class Forms(Case):
    def test_as_saved_by_other_programs(self) -> None:
        clean = self.summarise(SAMPLE).text
        forms = {
            "CRLF and a byte-order mark": "\ufeff" + SAMPLE.replace("\n", " \r\n"),
            "no last newline": SAMPLE.rstrip(),
            "a journal's prefix": re.sub("(?m)^(?=.)", "Jan 02 03:04:05 host server[4711]: ", SAMPLE),
            "the server's own lines": SAMPLE.replace("\n", "\n[12s] GET /a [b\n" + "x" * 9000 + "\n"),
            "null bytes": "\0" * 5000 + SAMPLE + "\0" * 5000,
            "decimal commas": re.sub(r"(\d)\.(\d)", r"\1,\2", SAMPLE)}
        for name, log in forms.items():
            with self.subTest(name):
                self.assertEqual(self.summarise(log).text, clean)
        plain = SAMPLE.replace("é", "e")
        self.assertEqual(self.summarise(plain.encode("utf-16")).text, self.summarise(plain).text)
        self.assertEqual(self.report("-", given=SAMPLE).text, clean)

    def test_dates_across_a_change_of_zone(self) -> None:
        dates = "2026-03-29T01:59:58.000+0100", "2026-03-29T03:00:03.500+0200"
        log = "".join(pause(n).replace(f"{n + 1}.000s", date) for n, date in enumerate(dates))
        self.assertEqual(self.summarise(log).figures["Time covered"], "5.50 s")

    def test_dates_are_shown_in_the_zone_of_the_log(self) -> None:
        stamps = [f"2026-01-02T03:04:0{n}.678-0330][2026-01-02T06:34:0{n}.678+0000][{n + 1}.000s" for n in range(3)]
        log = "".join(pause(n, 9 if n == 1 else 1).replace(f"{n + 1}.000s", stamp) for n, stamp in enumerate(stamps))
        figures = self.summarise(log).figures
        self.assertEqual([figures[name] for name in ("From", "Longest ended at", "To")],
                         [f"2026-01-02 03:04:0{n}.678 -0330" for n in range(3)])
        self.assertIn("<td>2026-01-02 03:04:02.678 -0330</td>", (self.folder / "gc.html").read_text())
        self.assertEqual(self.summarise(pause(0).replace("1.000s", "1767319446500ms")).figures["From"],
                         "2026-01-02 02:04:06.500 +0000")

    def test_cut_anywhere(self) -> None:
        whole = (start() + pause(0) + costs(0) + pause(1, 12.5)).encode()
        for length in range(len(start()), len(whole) + 1):
            summary = self.summarise(whole[:length])
            self.assertEqual(summary.count("Pauses"), len(re.findall(rb"M\) [\d.]+ms", whole[:length])))
        self.assertIn("Cut off", self.summarise(whole[:-4]).notes)
        self.assertEqual(self.summarise(whole[len(start()) + 40:]).count("Pauses"), 1)

    def test_names_cannot_drive_a_terminal(self) -> None:
        log = SAMPLE.encode().replace(b"deaf", b"\x1b[2J\xc2\x9b\xff\xe2\x82")
        self.assertIn('"?[2J?????" held up', self.summarise(log).text)


class Rotation(Case):
    def rotate(self, parts: list[str], seed: int) -> None:
        """The last part is the present file. The others get numbers and dates in no order."""
        chance = random.Random(seed)
        for old in self.folder.iterdir():
            old.unlink()
        names = [f"gc.log.{number}" for number in chance.sample(range(10), len(parts) - 1)] + ["gc.log"]
        for name, part in zip(names, parts):
            os.utime(self.write(name, part), (0, chance.randrange(10**9)))

    def test_any_division_gives_the_same_summary(self) -> None:
        log = start() + "".join(pause(n, 0.1 * n) + costs(n) for n in range(40))
        clean, lines = self.summarise(log).text, log.splitlines(keepends=True)
        for seed in range(60):
            cuts = [0, *sorted(random.Random(seed).sample(range(3, len(lines) + 1, 2), 5)), len(lines)]
            self.rotate(["".join(lines[a:b]) for a, b in zip(cuts, cuts[1:])], seed)
            self.assertEqual(self.report("gc.log").text, clean, seed)
        self.assertEqual(self.report(*os.listdir(self.folder), "-o", "gc.html").text, clean)

    def test_an_earlier_run_is_kept_apart(self) -> None:
        for seed in range(20):
            self.rotate([start() + pauses(0, 7, 9), pauses(7, 25, 9), start() + pauses(0, 10), pauses(10, 20),
                         pauses(20, 30)], seed)
            latest, earlier = self.report("gc.log"), self.report("gc.log", "--run", "2")
            self.assertEqual([latest.rows["All"][:2], earlier.rows["All"][:2]],
                             [["30", "15.000 ms"], ["25", "225.000 ms"]])
        self.assertIn("Several runs", latest.notes)
        self.refuses("there is no run 3: the log holds 2", "gc.log", "--run", "3")

    def test_a_restart_within_a_file(self) -> None:
        for beginning in start(), "":
            log = beginning + pauses(0, 9) + beginning + pauses(0, 4)
            self.assertEqual([self.summarise(log, "--run", run).count("Pauses") for run in "12"], [4, 9])

    def test_a_lost_file_does_not_change_the_rates(self) -> None:
        self.rotate(["".join(pause(n) + costs(n) for n in range(first, first + 11)) for first in (100, 500)], 0)
        summary = self.report("gc.log")
        self.assertEqual([summary.figures[name] for name in ("Time covered", "Allocation rate", "Promotion rate")],
                         ["20.0 s", "10.0 MiB/s", "1.00 MiB/s"])
        self.assertEqual(summary.notes, ["No beginning", "Gaps"])

    def test_a_repeated_header_is_no_restart(self) -> None:
        header = ("[0.000s][info][gc] Using this file to continue the log\n" + start()).replace("0.000s", "6.000s")
        clean = self.summarise(start() + pauses(0, 9)).text
        self.assertEqual(self.summarise(start() + pauses(0, 5) + header + pauses(5, 9)).text, clean)
        self.rotate([start() + pauses(0, 5), header + pauses(5, 9)], 0)
        self.assertEqual(self.report("gc.log").text, clean)
        self.rotate([header + pauses(5, 9)], 0)
        alone = self.report("gc.log")
        self.assertEqual([alone.figures[name] for name in ("Collector", "Heap limit", "Time covered")],
                         ["G1", "100 MiB", "3.00 s"])
        self.assertIn("No beginning", alone.notes)

    def test_a_numbered_file_is_read_alone(self) -> None:
        self.write("gc.log.0", pauses(0, 3))
        self.write("gc.log", pauses(3, 9))
        self.assertEqual(self.report("gc.log.0").count("Pauses"), 3)

    def test_processes_that_share_a_log(self) -> None:
        self.assertIn("Several processes", self.summarise(start() + pauses(0, 3) + pauses(2, 5)).notes)


class Refusals(Case):
    def test_what_is_no_log(self) -> None:
        self.summarise(SAMPLE)
        inputs = {"is empty": b"", "is not a GC log": random.Random(1).randbytes(100_000),
                  "is compressed": gzip.compress(SAMPLE.encode()), "is a page": (self.folder / "gc.html").read_bytes()}
        for message, contents in inputs.items():
            self.write("input", contents)
            self.refuses("input " + message, "input")
        self.write("input", '127.0.0.1 - - [02/Jan/2026:03:04:05 +0000] "GET / HTTP/1.1" 200 5\n')
        self.refuses("input is not a GC log", "gc.log", "input")
        self.refuses("/dev/zero is not a GC log", "/dev/zero")
        self.refuses("cannot read absent: No such file", "absent")
        self.refuses("Is a directory", ".")
        self.assertFalse((self.folder / "input.html").exists())

    def test_other_collectors_are_refused_by_name(self) -> None:
        logs = {"ZGC": [start("The Z Garbage Collector"), line(1, "Garbage Collection (Warmup) 58M(91%)->24M(38%)"),
                        line(1, "Minor Collection (Allocation Rate) 18M(28%)->18M(28%) 0.014s")],
                "Shenandoah": [start("Shenandoah"),
                               pause(1, 9, "Full") + line(2, "Pause Init Mark (unload classes) 0.028ms")]}
        for name, forms in logs.items():
            for log in forms:
                self.write("other.log", log)
                self.refuses(f"other.log is a log of HotSpot's {name}", "other.log")
        clean = self.summarise(SAMPLE).text
        self.write("gc.log.0", logs["Shenandoah"][1])
        result = self.execute("gc.log")
        self.assertIn("leaving out gc.log.0, which is a log of HotSpot's Shenandoah", result.stderr)
        self.assertEqual(" ".join(result.stdout.split()), clean)

    def test_arguments(self) -> None:
        self.refuses("usage:", status=2)
        for target in "0", "-1", "nan", "1e99", "fast", "1,5":
            self.refuses("--target takes", "gc.log", "--target", target, status=2)
        self.refuses("--run takes", "gc.log", "--run", "0", status=2)

    def test_nothing_is_lost(self) -> None:
        log, other = self.write("gc.log", SAMPLE), self.write("gc.html", "my notes")
        (self.folder / "link").symlink_to("gc.log")
        self.refuses("would replace the log", "gc.log", "-o", "link")
        self.refuses("is not a page of lull-report", "gc.log")
        self.refuses("cannot write absent/page.html", "gc.log", "-o", "absent/page.html")
        self.refuses("No space left", "gc.log", "-o", "/dev/full")
        result = subprocess.run([BUILD / "bin" / "lull-report", "gc.log", "-o", "gc.html"], cwd=self.folder,
                                capture_output=True, text=True, check=False, restore_signals=False,
                                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertIn("cannot write gc.html: File too large", result.stderr)
        self.assertEqual((log.read_text(encoding="utf-8"), other.read_text()), (SAMPLE, "my notes"))
        self.assertEqual(sorted(os.listdir(self.folder)), ["gc.html", "gc.log", "link"])

    def test_the_page_on_standard_output(self) -> None:
        self.summarise(pause(0) + line(0, "something new"))
        self.assertEqual(self.execute("gc.log", "-o", "-").stdout, (self.folder / "gc.html").read_text())
