"""Handles the server's messages, which come on standard input. When that socket closes, the sandbox ends."""

import array  # noqa: F401  (socket imports it late, when nothing can be imported)
import marshal
import os
import resource
import select
import signal
import socket
import time

from . import entry, kernel, processes
from .disk import Disk, restore_access

MAX_MESSAGE = 256 * 1024
SPARE_PROCESSES = 16  # so that the watchdog sees the limit exceeded, and can report it
BUSY_SECS, BACKGROUND_SECS, SUSPENDED_SECS = 0.05, 0.5, 2.0


class Agent:
    def __init__(self, server: socket.socket, environment: dict[str, str], limits: dict[str, int]) -> None:
        self.server, self.environment, self.limits = server, environment, limits
        self.shell = "/bin/bash" if os.access("/bin/bash", os.X_OK) else "/bin/sh"
        self.disk = Disk(limits["disk"])
        self.running: dict[int, int] = {}  # each command's number, by its shell's pid
        self.stopped_by: dict[int, str] = {}
        self.suspended = False
        self.next_watch: float | None = None

    def serve(self, init: int) -> None:
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        self.watch()
        while True:
            wait = None if self.next_watch is None else max(0, self.next_watch - time.monotonic())
            ready = select.select([self.server.fileno(), woken, init], [], [], wait)[0]
            if init in ready:
                raise SystemExit("its first process ended")
            if self.server.fileno() in ready:
                message, fds, _, _ = socket.recv_fds(self.server, MAX_MESSAGE, 1)
                if not message:
                    return
                self.handle(message, fds)
            if woken in ready:
                os.read(woken, 4096)
                self.reap()
            if self.next_watch is not None and time.monotonic() >= self.next_watch:
                self.watch()

    def handle(self, message: bytes, fds: list[int]) -> None:
        verb, number, command = message.split(b" ", 2)
        match verb:
            case b"exec":
                self.start(int(number), command, fds[0])
                return
            case b"kill":
                self.kill(int(number))
                if not self.suspended:
                    processes.thaw()
                return
            case b"suspend":
                processes.freeze()
                restore_access()
                self.suspended = True
            case b"resume":
                processes.thaw()
                self.suspended = False
                self.next_watch = time.monotonic()
        self.server.send(b"%b 0 " % number)

    def start(self, number: int, command: bytes, output: int) -> None:
        self.disk.recheck()
        name = os.path.basename(self.shell).encode()
        if (pid := os.fork()) == 0:
            try:
                os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
                os.dup2(output, 1)
                os.dup2(output, 2)
                os.closerange(3, 1024)
                os.setsid()
                os.nice(10)  # a kernel with `sched_autogroup_enabled` may not weigh this against the server
                os.chdir("/workspace")
                self.confine(0, number)
                for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                    signal.signal(ignored_by_python, signal.SIG_DFL)
                os.execve(self.shell, [name, b"-c", b"--", command], self.environment)
            except OSError as error:
                os.write(2, f"{error}\n".encode())
            finally:
                os._exit(126)
        os.close(output)
        self.running[pid] = number
        self.next_watch = min(self.next_watch or float("inf"), time.monotonic() + BUSY_SECS)

    def kill(self, number: int) -> None:
        processes.kill(number)
        for shell, its_number in self.running.items():
            if its_number == number:  # `ulimit -x` may have changed the mark by which the rest were found
                os.kill(shell, signal.SIGKILL)

    def confine(self, pid: int, number: int) -> None:
        for kind, most in (
            (processes.RLIMIT_LOCKS, number),
            (resource.RLIMIT_NPROC, self.limits["processes"] + SPARE_PROCESSES),
            (resource.RLIMIT_DATA, 2 * self.limits["memory"]),  # it counts what is reserved and never used
            (resource.RLIMIT_FSIZE, 0 if self.disk.full else self.limits["file"]),
            (resource.RLIMIT_NOFILE, 4096),
            (resource.RLIMIT_CORE, 0),
        ):
            hard = resource.getrlimit(kind)[1]
            allowed = most if hard == resource.RLIM_INFINITY else min(most, hard)
            resource.prlimit(pid, kind, (allowed, allowed))

    def reap(self) -> None:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, status = ended
            if pid in self.running:
                self.watch()
                number, code = self.running.pop(pid), os.waitstatus_to_exitcode(status)
                code = 128 - code if code < 0 else code
                reason = self.stopped_by.pop(number, "disk" if code == 128 + signal.SIGXFSZ else "")
                self.server.send(f"{number} {code} {reason}".encode())

    def watch(self) -> None:
        began, pids = time.process_time(), processes.pids()
        if self.suspended:
            for pid in pids:
                if not processes.is_stopped(pid):  # it had set a timer to wake itself
                    processes.send(pid, signal.SIGKILL)
        else:
            self.enforce(pids)
        if self.disk.measuring and not self.suspended:
            self.next_watch = time.monotonic() + BUSY_SECS / 2
        elif self.running or len(pids) > 1:
            pause = SUSPENDED_SECS if self.suspended else BUSY_SECS if self.running else BACKGROUND_SECS
            self.next_watch = time.monotonic() + max(pause, 10 * (time.process_time() - began))
        else:
            self.next_watch = None

    def enforce(self, pids: list[str]) -> None:
        usage = {pid: processes.usage(pid) for pid in pids}
        if sum(threads for threads, _ in usage.values()) > self.limits["processes"]:
            self.stop_largest({pid: threads for pid, (threads, _) in usage.items()}, "processes")
        elif sum(memory for _, memory in usage.values()) > self.limits["memory"]:
            shares = {pid: processes.share_of_memory(pid) for pid in pids}
            if sum(shares.values()) > self.limits["memory"]:
                self.stop_largest(shares, "memory")
        if self.disk.overflows():
            processes.send_all(signal.SIGKILL)
            self.stopped_by |= dict.fromkeys(self.running.values(), "disk")

    def stop_largest(self, amounts: dict[str, int], reason: str) -> None:
        if amounts.get("1", 0) > max(1, self.limits[reason] // 2):
            raise SystemExit(f"its first process passed the limit on {reason}")
        totals: dict[int, int] = {}
        for pid, amount in amounts.items():
            number = processes.command_of(pid)
            totals[number] = totals.get(number, 0) + amount
        largest = max(totals, key=totals.__getitem__)
        processes.kill(largest)
        processes.thaw()
        if largest in self.running.values():
            self.stopped_by[largest] = reason


def _listen(port: int) -> socket.socket:
    listener = socket.socket()
    listener.bind((b"127.0.0.1", port))  # text would import a codec
    listener.listen(128)
    return listener


def _run(server: socket.socket) -> None:
    plan = marshal.loads(server.recv(MAX_MESSAGE))
    os.umask(0o022)
    # A host short of memory ends sandboxes before the server. A container may forbid any lower score.
    entry.write("/proc/self/oom_score_adj", b"1000")
    sources = plan["sources"]
    if os.geteuid() == 0:
        sources = entry.leave_root(plan["uid"], sources)
    options = [sources[option] if isinstance(option, int) else option for option in plan["options"]]
    pid, init = entry.enter(plan["bwrap"], options, plan["files"])
    try:
        agent = Agent(server, plan["environment"], plan["limits"])
        agent.confine(pid, 0)  # a debugger could make process 1 do a command's work
        if plan["port"]:
            with _listen(plan["port"]) as listener:
                socket.send_fds(server, [b"ready"], [listener.fileno()])
        else:
            server.send(b"ready")
        agent.serve(init)
    finally:
        _end(init)


def _end(init: int) -> None:
    """The kernel ends every process of a namespace with its first, and bubblewrap exits after that."""
    try:
        kernel.send_signal(init, signal.SIGKILL)
    except ProcessLookupError:
        pass
    try:
        while True:
            os.wait()
    except ChildProcessError:
        restore_access()


def main() -> None:
    try:
        _run(socket.socket(fileno=0))
    except OSError as error:
        raise SystemExit(str(error)) from None
