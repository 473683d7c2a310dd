"""A client that breaks lull-cmd's protocol: bad_client.py PID MANNER. Prints what the process answers."""
import array
import ctypes
import os
import platform
import random
import signal
import socket
import struct
import sys
from pathlib import Path

PROTOCOL = b"lull-cmd 1\0"
SI_QUEUE = -1
RT_TGSIGQUEUEINFO = {"x86_64": 297, "aarch64": 240}[platform.machine()]
NOBODY = 65534


def call(process: int, token: int) -> None:
    tasks = Path(f"/proc/{process}/task").iterdir()
    thread = next(int(task.name) for task in tasks if (task / "comm").read_text() == "lull-commands\n")
    information = struct.pack("iii4xiIQ96x", signal.SIGSYS, 0, SI_QUEUE, os.getpid(), os.getuid(), token)
    numbers = map(ctypes.c_long, (RT_TGSIGQUEUEINFO, process, thread, signal.SIGSYS))
    assert ctypes.CDLL(None).syscall(*numbers, information) == 0


def connect(process: int, user: int = os.geteuid()) -> socket.socket:
    token, before = int.from_bytes(os.urandom(8), "little"), os.geteuid()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"\0lull-cmd-{token:016x}")
        os.seteuid(user)
        listener.listen()
        os.seteuid(before)
        listener.settimeout(60)
        call(process, token)
        return listener.accept()[0]


def ask(connection: socket.socket, request: bytes, files: tuple[int, ...] = ()) -> str:
    """The first packet of the answer."""
    with connection:
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", files))] if files else []
        connection.sendmsg([request], rights)
        return connection.recv(65536).decode(errors="replace")


def send_nonsense(process: int) -> None:
    chance = random.Random(17)
    requests = [b"", b"\0", PROTOCOL, PROTOCOL + b"help", b"lull-cmd 2\0help\0", PROTOCOL + b"x\0" * 40,
                PROTOCOL + b"x" * 9000 + b"\0", PROTOCOL + b"GC.paths\0", PROTOCOL + b"GC.heap_dump\0"]
    requests += [PROTOCOL + chance.randbytes(chance.randrange(200)) + b"\0" for _ in range(100)]
    requests += [PROTOCOL + b"VM.log\0what=" + chance.randbytes(30) + b"\0" for _ in range(50)]
    for request in requests:
        answer = ask(connect(process), request)
        assert answer.startswith("f"), (request, answer)
    print(ask(connect(process), PROTOCOL + b"GC.heap_dump\0", os.pipe()[::-1] * 3))


def main(process: int, manner: str) -> None:
    if manner == "nonsense":
        send_nonsense(process)
    elif manner == "dies":
        for request in (None, b"GC.metrics\0", b"GC.class_histogram\0"):
            with connect(process) as connection:
                if request:
                    connection.send(PROTOCOL + request)
        call(process, 0)
    elif manner == "stalls":
        with connect(process):
            print("connected", flush=True)
            sys.stdin.read()
    elif manner == "stranger":
        with connect(process, NOBODY) as connection:
            print(connection.recv(65536).decode())


main(int(sys.argv[1]), sys.argv[2])
