"""System calls that Python 3.11 does not wrap."""

import ctypes
import errno
import os
import struct

NEWNS, NEWUSER = 0x20000, 0x10000000
EVERY_NAMESPACE = NEWNS | NEWUSER | 0x2000000 | 0x4000000 | 0x8000000 | 0x20000000 | 0x40000000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 4, 22, 24, 38
PIDFD_SEND_SIGNAL, IO_URING_SETUP, PIDFD_OPEN = 424, 425, 434
AF_VSOCK = 40

# The audit number, socket(), and then add_key, request_key, keyctl, bpf, perf_event_open and userfaultfd.
MACHINES = {
    "x86_64": (0xC000003E, 41, (248, 249, 250, 321, 298, 323)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219, 280, 241, 282)),
}
# The system calls in which a parent waits for a child that shares its memory: clone, vfork and clone3.
SPAWNING = {"x86_64": (b"56", b"58", b"435"), "aarch64": (b"220", b"435")}[os.uname().machine]

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | None) -> int:
    result: int = getattr(_libc, name)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def send_signal(process: int, number: int) -> None:
    """`process` is a pidfd or an open directory of /proc."""
    call("syscall", PIDFD_SEND_SIGNAL, process, number, None, 0)


def filter_calls() -> None:
    """Blocks system calls with seccomp.

    Keyrings and vsock belong to no namespace, and the rest are often used to attack the kernel.
    """
    audit, socket, refused = MACHINES[os.uname().machine]
    load, equal, at_least, answer = 0x20, 0x15, 0x35, 0x06
    refuse, allow = (answer, 0, 0, 0x50000 | errno.ENOSYS), (answer, 0, 0, 0x7FFF0000)
    steps = [(load, 0, 0, 4), (equal, 1, 0, audit), refuse]
    steps += [(load, 0, 0, 0), (at_least, 0, 1, 0x40000000), refuse]  # x32 numbers its calls from here
    for number in (*refused, IO_URING_SETUP):
        steps += [(equal, 0, 1, number), refuse]
    steps += [(equal, 0, 3, socket), (load, 0, 0, 16), (equal, 0, 1, AF_VSOCK), refuse, allow]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("prctl", PR_SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0)
