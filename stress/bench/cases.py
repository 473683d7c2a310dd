"""The workloads' standard sizes, and the arguments that change them."""
import argparse
from dataclasses import dataclass, replace

LEAST_HEAP_MIB = 16
# Before a paced run: a hypervisor takes back the memory that the last run freed, and stalls the machine meanwhile.
SETTLE_SECONDS = 12
# The most that is alive whatever the size: a thread's deepest tree, its sessions, or its longest bodies.
BYTES_PER_THREAD = {"trees": 12 << 20, "sessions": 5 << 20, "buffers": 18 << 20}
TREE_NODE_BYTES = 24  # the size of those three counts nodes


@dataclass(frozen=True)
class Case:
    workload: str
    size: int
    requests: int
    rate: int  # requests a second over all threads; 0 runs them back to back
    heap_mib: int
    threads: int = 2

    def scaled(self, scale: float, length: float) -> "Case":
        """The heap is at least twice what can be alive in the workloads whose threads hold a fixed amount."""
        size = max(round(self.size * scale), self.threads)
        held = BYTES_PER_THREAD.get(self.workload, 0)
        most_bytes = size * TREE_NODE_BYTES + self.threads * held if held else 0
        return replace(self, size=size, requests=max(round(self.requests * scale * length), self.threads),
                       heap_mib=max(round(self.heap_mib * scale), 2 * most_bytes >> 20, LEAST_HEAP_MIB))

    def __str__(self) -> str:
        pace = f"at {self.rate:,} a second" if self.rate else "back to back"
        return (f"{self.workload} of {self.size:,} in {self.heap_mib} MiB, {self.requests:,} requests {pace}, "
                f"{self.threads} thread{'s' * (self.threads > 1)}")


CASES = {
    "trees": Case("trees", 4 << 20, 2_000_000, 0, 512),
    "cache": Case("cache", 1_000_000, 8_000_000, 0, 768),
    "queue": Case("queue", 200_000, 10_000_000, 0, 640),
    "cache-tight": Case("cache", 1_000_000, 4_000_000, 0, 400),
    "cache-crowd": Case("cache", 1_000_000, 8_000_000, 0, 768, threads=64),
    "lru": Case("lru", 1_000_000, 10_000_000, 0, 480),
    "sessions": Case("sessions", 4 << 20, 20_000_000, 0, 320),
    "buffers": Case("buffers", 4 << 20, 80_000, 0, 320),
    "cache-paced": Case("cache", 1_000_000, 4_000_000, 160_000, 640),
    "cache-paced-busy": Case("cache", 1_000_000, 8_000_000, 400_000, 768),
    "queue-paced": Case("queue", 200_000, 3_000_000, 200_000, 640),
    "cache-paced-10x": Case("cache", 10_000_000, 20_000_000, 160_000, 5120),
    "cache-crowd-paced": Case("cache", 1_000_000, 600_000, 40_000, 640, threads=1000),
    "lru-paced": Case("lru", 1_000_000, 5_000_000, 400_000, 480),
    "sessions-paced": Case("sessions", 4 << 20, 5_000_000, 400_000, 320),
    "buffers-paced": Case("buffers", 4 << 20, 40_000, 4_000, 320),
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
