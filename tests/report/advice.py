"""Each rule speaks when it should, and keeps quiet just short of that."""
from tool import SAMPLE, Case, costs, line, pause, pauses, start

STALL = '[9.000s][info][gc,lull] Allocation stall of thread "worker": 5.000ms\n'


def live(*megabytes: int) -> str:
    return "".join(line(n, f"Live {size * 1024}K, marking 1.000ms") for n, size in enumerate(megabytes))


def misses(count: int, cause: str, predicted: float = 2) -> str:
    """That many of 200 pauses."""
    return start() + "".join(pause(n, 2) + costs(n, predicted) +
                             line(n, f"Missed the target of 1.000ms by 1.000ms: {cause} took 1.900ms")
                             for n in range(count)) + pauses(count, 200)


class Advice(Case):
    def advises(self, log: str, titles: list[str], words: str = "") -> None:
        summary = self.summarise(log)
        self.assertEqual(summary.advice, titles)
        self.assertIn(words, summary.text)

    def test_a_tight_heap(self) -> None:
        self.advises(start() + pause(0) + live(69), [])
        self.advises(start() + pause(0) + live(70), ["The heap is too tight"], "-Xmx176m")
        self.advises(start() + pause(0) + live(50) + STALL, ["The heap is too tight"], "1 allocation stall")
        self.advises(pause(0) + live(90), [])
        self.advises(start() + pause(0) + STALL, ["The heap filled"])

    def test_late_marking(self) -> None:
        self.assertIn("-XX:InitiatingHeapOccupancyPercent=50,", self.summarise(SAMPLE).text)
        cms = start("Concurrent Mark Sweep") + line(0, "Pause Initial Mark 90M->90M(100M) 0.100ms")
        self.advises(cms + live(30), [])
        self.advises(cms + pause(1, 50, "Full (Allocation Failure)"), ["Marking started too late"],
                     "-XX:CMSInitiatingOccupancyFraction=52,")
        self.advises(start() + pause(0, 0.5, "Young (Concurrent Start)") + live(4) + STALL, ["Marking cannot keep up"])

    def test_growth(self) -> None:
        self.advises(start() + live(*range(10, 50, 5)), ["Live data keeps growing"], "from 10.0 MiB to 45.0 MiB")
        self.advises(start() + live(5, 10, 20, 30, 40, 40, 40, 40), [])
        self.advises(start() + live(10, 40, 10, 50, 10, 60, 10, 65), [])

    def test_plain_memory_has_its_own_remedies(self) -> None:
        plain = pause(200, 0.5, "Young (Concurrent Start) (G1 Plain Allocation)")
        self.advises(misses(3, "marking"), ["Marking pauses take too long"], "Keep fewer handles")
        self.advises(misses(3, "marking") + plain, ["Marking pauses take too long"], "lull_malloc_bytes")
        self.advises(pause(0, 0.5, "Young (Normal) (G1 Plain Allocation)") + STALL, ["The heap filled"])

    def test_late_threads(self) -> None:
        self.advises(misses(3, 'late thread "a" took 9ms"'), ["A thread was late"],
                     '"a" took 9ms" held up 3 pauses, by at most 1.900 ms')
        self.assertIn('"deaf" held up 1 pause, by at most 100.000 ms. lull gave up 1 stop', self.summarise(SAMPLE).text)

    def test_causes_of_misses(self) -> None:
        titles = {"stopping": "Stopping the threads takes too long", "stacks": "Scanning stacks takes too long",
                  "copying": "Copying takes too long", "remembered slots": "Remembered slots take too long",
                  "marking": "Marking pauses take too long", "other work": "Pauses lose time outside their phases"}
        for cause, title in titles.items():
            self.advises(misses(2, cause), [title], "2 pauses miss the target (1.0%)")
        self.advises(misses(1, "copying"), [])
        self.advises(misses(2, "copying", predicted=0.5), ["Pauses take far longer than their work predicts"])

    def test_full_pauses(self) -> None:
        young = pause(0, 0.5, "Young (Allocation Failure)") + costs(0)
        self.advises(start() + young + pause(1, 9, "Full (System.gc())"), ["The program asks for full pauses"],
                     "ExplicitGCInvokesConcurrent")
        self.advises(start() + young + pause(1, 0.9, "Full (System.gc())"), [])
        self.advises(start("Serial") + young + pause(1, 9, "Full (Allocation Failure)"),
                     ["This collector cannot keep the target"])
        self.advises(start("Serial") + pause(0, 9, "Full (Allocation Failure)"), [])

    def test_time_paused(self) -> None:
        self.advises(start() + pauses(0, 10, 99), [])
        self.advises(start() + pauses(0, 9) + pause(9, 2000, "Full (System.gc())"),
                     ["The program asks for full pauses"])
        self.advises(start() + pauses(0, 10, 101), ["Much of the time is paused"])
