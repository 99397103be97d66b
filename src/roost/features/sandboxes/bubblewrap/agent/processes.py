"""The sandbox's processes, as its own /proc shows them."""

import os
import signal
import time

from . import kernel
from .entry import read

# Linux no longer enforces this limit, and every descendant inherits it, even one that leaves its session.
# So it can carry the number of the command that a process came from.
RLIMIT_LOCKS = 10


def pids() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit()]


def _read(path: str) -> bytes:
    try:
        return read(f"/proc/{path}")
    except OSError:  # it has ended
        return b""


def _field(text: bytes, name: bytes) -> bytes:
    words = text.partition(b"\n" + name)[2].split(None, 1)
    return words[0] if words else b"0"


def threads(pid: str) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def command_of(pid: str) -> int:
    number = _field(_read(f"{pid}/limits"), b"Max file locks")
    return int(number) if number.isdigit() else 0


def usage(pid: str) -> tuple[int, int]:
    """Threads, and bytes of memory."""
    status = _read(f"{pid}/status")
    count = int(_field(status, b"Threads:"))
    if count > 1 and _field(status, b"State:") == b"Z":  # its first thread is gone, and reports no memory
        status = _read(f"{pid}/task/{(threads(pid) or [pid])[-1]}/status")
    return count, 1024 * sum(int(_field(status, name)) for name in (b"RssAnon:", b"RssShmem:", b"VmSwap:"))


def share_of_memory(pid: str) -> int:
    """Slower than `usage`, but a page that forks share counts once among them."""
    rollup = _read(f"{pid}/smaps_rollup")
    share = sum(int(_field(rollup, name)) for name in (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
    return 1024 * share or usage(pid)[1]


def is_stopped(pid: str) -> bool:
    return all(_is_stopped(f"{pid}/task/{thread}") for thread in threads(pid))


def _is_stopped(thread: str) -> bool:
    state = _field(_read(f"{thread}/status"), b"State:")
    if state == b"D":  # after vfork, a parent cannot stop until its child, which has stopped, goes on
        return _read(f"{thread}/syscall").partition(b" ")[0] in kernel.SPAWNING
    return state in b"TtZX0"


def send(pid: str, number: int) -> None:
    try:
        fd = os.open(f"/proc/{pid}", os.O_RDONLY)
        try:
            kernel.send_signal(fd, number)
        finally:
            os.close(fd)
    except (FileNotFoundError, ProcessLookupError):
        pass


def send_all(number: int) -> None:
    """Signals all but process 1.

    It uses kill(-1) from inside, since a process could escape a loop by forking.
    """
    for _ in range(20):
        if (child := os.fork()) == 0:
            try:
                os.kill(-1, number)
            finally:
                os._exit(0)
        status = os.waitpid(child, os.WUNTRACED)[1]
        if status == 0:
            return
        if os.WIFSTOPPED(status):
            os.kill(child, signal.SIGKILL)
    raise SystemExit("its processes could not be stopped")


def kill(command: int) -> None:
    """Kills one command's processes.

    All others are stopped meanwhile, and the caller wakes them unless the sandbox is suspended.
    """
    send_all(signal.SIGSTOP)
    for pid in pids():
        if pid != "1" and command_of(pid) == command:
            send(pid, signal.SIGKILL)


def freeze() -> None:
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        send("1", signal.SIGSTOP)
        send_all(signal.SIGSTOP)
        if all(map(is_stopped, pids())):
            return
        time.sleep(0.005)
    raise SystemExit("its processes could not be suspended")


def thaw() -> None:
    send("1", signal.SIGCONT)
    send_all(signal.SIGCONT)
