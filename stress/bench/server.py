"""Runs a build of lull-kv under redis-benchmark, on the loopback interface."""
import os
import re
import select
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import Failure, execute

VALUE_BYTES = 200


@dataclass(frozen=True)
class Service:
    rate: float
    tail_ms: float  # the 99.9th percentile


@contextmanager
def serving(program: Path, settings: Mapping[str, str]) -> Iterator[int]:
    """Gives the port of a server that has half of the cores, and leaves the rest to the client."""
    threads = max(len(os.sched_getaffinity(0)) // 2, 1)
    command = [str(program), "--bind", "127.0.0.1", "--port", "0", "--threads", str(threads)]
    with subprocess.Popen(command, env={**os.environ, **settings}, stdout=subprocess.PIPE, bufsize=0) as server:
        assert server.stdout
        try:
            while select.select([server.stdout], [], [], 60)[0] and (line := server.stdout.readline()):
                if found := re.search(rb"listens on 127\.0\.0\.1:(\d+)", line):
                    yield int(found[1])
                    return
            raise Failure(f"{program} did not start")
        finally:
            server.kill()


def read_service(output: str) -> Service:
    """redis-benchmark lists no 99.9th percentile, so this takes the first one above it, usually 99.902."""
    rate = re.search(r"throughput summary: ([\d.]+|inf) requests", output)
    tails = [float(time) for share, time in re.findall(r"([\d.]+)% <= ([\d.]+) milli", output) if float(share) >= 99.9]
    if not rate or not tails:
        raise Failure(f"cannot read redis-benchmark's report; it must be version 6.2 or later: {output[-300:]}")
    return Service(float(rate[1]), min(tails))


def load(port: int, command: str, keys: int, requests: int, pipeline: int) -> Service:
    words = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", command, "-r", keys, "-d", VALUE_BYTES, "-c", 50,
             "-n", requests, "-P", pipeline]
    return read_service(execute(words, {}, 60 + requests / 10_000).output)
