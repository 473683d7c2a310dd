"""How to start lull and each of its peers with a given heap. Nothing is downloaded."""
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cases import Case
from programs import OUTPUT, ROOT, Failure, built, execute, whole_heap

PEERS = ROOT / "stress/bench/peers"
LULL = {
    "lull": "",
    "lull-plain": "",  # lull_malloc and plain stores
    "lull-run": "",  # the program of the runner bdw, unchanged
    "lull-cms": "-XX:+UseConcMarkSweepGC",
    "lull-parallel": "-XX:+UseParallelGC",
    "lull-serial": "-XX:+UseSerialGC",
}
HOTSPOT = {
    "g1": "-XX:+UseG1GC",
    "g1-1ms": "-XX:+UseG1GC -XX:MaxGCPauseMillis=1",
    "zgc": "-XX:+UseZGC",
    "shenandoah": "-XX:+UseShenandoahGC",
    "parallel": "-XX:+UseParallelGC",
    "cms": "-XX:+UseConcMarkSweepGC",
}
RUNNERS = [*LULL, "malloc", "jemalloc", "bdw", "go", *HOTSPOT]

Launch = tuple[list[object], dict[str, str]]


@dataclass(frozen=True)
class Runner:
    launch: Callable[[Case], Launch]  # the command and its environment
    version: str = ""


def lull_runner(name: str, extra: str) -> Runner:
    """A paced case gets a pause target of 1 ms."""
    program = {"lull-plain": "lull-plain", "lull-run": "bdw"}.get(name, "yardstick")
    command: list[object] = [built(f"bench/{program}")]
    if name == "lull-run":
        built("lib/lull/libgc.so.1")
        command.insert(0, built("bin/lull-run"))

    def launch(case: Case) -> Launch:
        target = "-XX:MaxGCPauseMillis=1" if case.rate else ""
        return command, {"LULL_OPTIONS": f"{whole_heap(case.heap_mib)} {LULL[name]} {target} {extra}"}
    return Runner(launch, extra)


def c_runner(name: str) -> Runner:
    program = built(f"bench/{name}")

    def launch(case: Case) -> Launch:
        heap = f"{case.heap_mib}M"
        settings = {"jemalloc": {"MALLOC_CONF": "thp:always"},
                    "bdw": {"GC_INITIAL_HEAP_SIZE": heap, "GC_MAXIMUM_HEAP_SIZE": heap}}
        return [program], settings.get(name, {})
    return Runner(launch)


def go_runner() -> Runner:
    go = shutil.which("go")
    if not go:
        raise Failure("there is no go on the PATH")
    OUTPUT.mkdir(parents=True, exist_ok=True)
    offline = {"GOTOOLCHAIN": "local", "GOPROXY": "off"}
    execute([go, "build", "-o", OUTPUT / "go", PEERS / "yardstick.go"], offline, 600)
    return Runner(lambda case: ([OUTPUT / "go"], {"GOGC": "off", "GOMEMLIMIT": f"{case.heap_mib}MiB"}),
                  execute([go, "version"], offline).output.strip())


def kits() -> list[Path]:
    """The program folders of the JDK in JAVA_HOME, and then of each on the PATH."""
    home = os.environ.get("JAVA_HOME")
    compilers = [shutil.which("javac", path=folder) for folder in [*([f"{home}/bin"] if home else []),
                                                                   *os.get_exec_path()]]
    return list(dict.fromkeys(Path(compiler).resolve().parent for compiler in compilers if compiler))


@cache
def classes_by(kit: Path) -> Path:
    folder = OUTPUT / f"java{kits().index(kit)}"
    folder.mkdir(parents=True, exist_ok=True)
    execute([kit / "javac", "-d", folder, PEERS / "Yardstick.java"], {})
    return folder


def hotspot_runner(options: str) -> Runner:
    """Uses the first JDK that has the collector, since none of the recent ones has CMS."""
    for kit in kits():
        java = [kit / "java", *options.split()]
        try:
            banner = execute([*java, "-version"], {}).output
        except Failure:
            continue
        if "Ignoring option" not in banner:
            rest = ["-XX:+UseTransparentHugePages", "-cp", classes_by(kit), "Yardstick"]
            return Runner(lambda case: ([*java, *whole_heap(case.heap_mib).split(), *rest], {}),
                          next((line for line in banner.splitlines() if ' version "' in line), ""))
    raise Failure(f"no JDK in JAVA_HOME or on the PATH accepts {options}")


def prepare(name: str, lull_options: str) -> Runner:
    if name in LULL:
        return lull_runner(name, lull_options)
    if name in HOTSPOT:
        return hotspot_runner(HOTSPOT[name])
    if name == "go":
        return go_runner()
    return c_runner(name)
