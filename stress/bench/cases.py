"""The workloads' standard sizes, and the arguments that change them."""
import argparse
from dataclasses import dataclass, replace

LEAST_HEAP_MIB = 16
TREE_NODE_BYTES = 24
DEEPEST_TREE_NODES = 1 << 19  # of the short-lived ones, whatever the size; each thread may hold one


@dataclass(frozen=True)
class Case:
    workload: str
    size: int
    requests: int
    rate: int  # requests a second over all threads; 0 runs them back to back
    heap_mib: int
    threads: int = 2

    def scaled(self, scale: float, length: float) -> "Case":
        """The heap of `trees` is at least twice what can be alive."""
        size = max(round(self.size * scale), self.threads)
        most_nodes = size + self.threads * DEEPEST_TREE_NODES if self.workload == "trees" else 0
        return replace(self, size=size, requests=max(round(self.requests * scale * length), self.threads),
                       heap_mib=max(round(self.heap_mib * scale), 2 * most_nodes * TREE_NODE_BYTES >> 20,
                                    LEAST_HEAP_MIB))

    def __str__(self) -> str:
        pace = f"at {self.rate:,} a second" if self.rate else "back to back"
        return (f"{self.workload} of {self.size:,} in {self.heap_mib} MiB, {self.requests:,} requests {pace}, "
                f"{self.threads} thread{'s' * (self.threads > 1)}")


CASES = {
    "trees": Case("trees", 4 << 20, 2_000_000, 0, 512),
    "cache": Case("cache", 1_000_000, 8_000_000, 0, 768),
    "queue": Case("queue", 200_000, 10_000_000, 0, 640),
    "cache-tight": Case("cache", 1_000_000, 4_000_000, 0, 400),
    "cache-paced": Case("cache", 1_000_000, 4_000_000, 160_000, 640),
    "cache-paced-busy": Case("cache", 1_000_000, 8_000_000, 400_000, 768),
    "queue-paced": Case("queue", 200_000, 3_000_000, 200_000, 640),
    "cache-paced-10x": Case("cache", 10_000_000, 20_000_000, 160_000, 5120),
}


def factor(text: str) -> float:
    try:
        if 0 < float(text) <= 1000:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0 and at most 1000, such as 0.5")


def add_size_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=factor, default=1, help="multiplies heaps, live data and requests")
    parser.add_argument("--length", type=factor, default=1, help="multiplies the requests alone")
    parser.add_argument("--lull-options", default="", metavar="OPTIONS",
                        help="added to lull's options; write --lull-options=-XX:...")
