"""For gdb: prints a LULL_REF as the pointer that it holds, and lets lull's stop signals pass. `source` this file."""
from __future__ import annotations

import gdb  # type: ignore[import]

RAW_FIELD = "lull_raw_"
SIGSTKFLT, SIGSETXID = 16, 33


def pointer_in(value: gdb.Value) -> gdb.Value | None:
    kind = value.type.strip_typedefs()
    is_reference = kind.code in (gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_STRUCT) and RAW_FIELD in kind.keys()
    return value[RAW_FIELD] if is_reference else None


class ReferencePrinter:
    def __init__(self, pointer: gdb.Value) -> None:
        self.pointer = pointer

    def to_string(self) -> str:
        return str(self.pointer)


def find_printer(value: gdb.Value) -> ReferencePrinter | None:
    pointer = pointer_in(value)
    return None if pointer is None else ReferencePrinter(pointer)


class Get(gdb.Function):  # type: ignore[misc]
    """$ref(REFERENCE) is the pointer in a LULL_REF, as in `print *$ref(item->next)`."""

    def invoke(self, value: gdb.Value) -> gdb.Value:
        pointer = pointer_in(value)
        if pointer is None:
            raise gdb.GdbError("$ref needs a LULL_REF field.")
        return pointer


def stop_signal() -> int:
    """0 until lull has started, and before gdb has the process."""
    try:
        return int(gdb.parse_and_eval("*(int *)&lull_debugger_signal_"))
    except gdb.error:
        return 0


def let_stop_signal_pass() -> None:
    if number := stop_signal():
        gdb.execute(f"handle SIG{number} SIG{SIGSETXID} nostop noprint pass", to_string=True)


def resend_as_stop_signal() -> None:
    """The kernel keeps the details if they name the signal that is delivered. They may lack the sender."""
    number = stop_signal()
    gdb.execute("set var $_siginfo.si_code = -6")  # SI_TKILL
    gdb.execute(f"set var $_siginfo._sifields._kill.si_pid = {gdb.selected_inferior().pid}")
    gdb.execute(f"set var $_siginfo.si_signo = {number}")
    gdb.execute(f"signal SIG{number}")


def replace_spare_signal(event: gdb.StopEvent) -> None:
    """gdb has no name for SIGSTKFLT, so it always stops for that and then drops it. lull would wait for ever."""
    if isinstance(event, gdb.SignalEvent) and stop_signal():
        sent = gdb.parse_and_eval("$_siginfo")
        if sent["si_signo"] == SIGSTKFLT and sent["_sifields"]["_kill"]["si_pid"] in (0, gdb.selected_inferior().pid):
            gdb.post_event(resend_as_stop_signal)


class Start(gdb.Breakpoint):  # type: ignore[misc]
    def stop(self) -> bool:
        let_stop_signal_pass()
        return False


def follow_lull(_event: object = None) -> None:
    """Covers a process in which lull is running, and one in which it has yet to start."""
    global start
    let_stop_signal_pass()
    if start is None:
        try:
            gdb.parse_and_eval("&lull_debugger_hook_")
        except gdb.error:
            return
        start = Start("lull_debugger_hook_", internal=True)


start: Start | None = None
gdb.pretty_printers.append(find_printer)
Get("ref")
gdb.events.new_objfile.connect(follow_lull)
gdb.events.stop.connect(follow_lull)
gdb.events.stop.connect(replace_spare_signal)
follow_lull()
