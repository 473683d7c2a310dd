"""The page as Chromium lays it out. CHROMIUM names another such browser."""
import json
import math
import os
import subprocess
from typing import Any
from urllib.parse import unquote

from tool import HERE, SAMPLE, Case

OFFLINE = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser(Case):
    def look_at(self, log: str, width: int) -> Any:
        self.write("<b>.log", log)
        page = self.execute("<b>.log", "-o", "-").stdout
        self.assertNotIn("<script", page)
        probed = self.write("page.html", f"{page}<script>{(HERE / 'probe.js').read_text()}</script>")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium has none for root
        command = [os.environ.get("CHROMIUM", "chromium"), *OFFLINE, *sandbox, f"--window-size={width},900",
                   f"--user-data-dir={self.folder}/profile", "--dump-dom", probed.as_uri()]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertIn("FOUND ", result.stdout, result.stderr)
        found = json.loads(unquote(result.stdout.split("FOUND ")[1].split(" END")[0]))
        self.assertEqual(found["faults"], [])
        return found

    def test_values_are_drawn_where_the_axes_say(self) -> None:
        found = self.look_at(SAMPLE, 1200)
        for words in "<b>.log", '"<img src=x>&"é" held up', "Marking started too late", "40.000 ms":
            self.assertIn(words, found["text"])

        def share(chart: str, series: str, low: str, high: str) -> float:
            """How far the top of a series is from one label to another."""
            heights = found["charts"][chart]
            return float((heights[series][0] - heights[low][0]) / (heights[high][0] - heights[low][0]))

        for place, expected in [
                (("pauses", "dots full", "10 ms", "100 ms"), math.log10(4)),
                (("pauses", "line target", "1 ms", "10 ms"), 0),
                (("distribution", "line young", "10 ms", "100 ms"), math.log10(4)),
                (("heap", "line thin young", "0 MiB", "100 MiB"), 0.99),
                (("heap", "dots mixed", "0 MiB", "100 MiB"), 0.2),
                (("allocation", "line young", "0 MiB/s", "80 MiB/s"), 1),
                (("promotion", "line marking", "0 MiB/s", "8 MiB/s"), 1)]:
            self.assertAlmostEqual(share(*place), expected, delta=0.005, msg=place)

    def test_a_long_run_in_a_narrow_window(self) -> None:
        log = "".join(f"[{2_000_000 + n * 40}.000s] GC({n}) Pause Young {n + 900}G->{n}G(9000G) {n * n / 900:.3f}ms\n"
                      for n in range(5000))
        self.assertEqual(list(self.look_at(log, 500)["charts"]), ["pauses", "distribution", "heap", "allocation"])
