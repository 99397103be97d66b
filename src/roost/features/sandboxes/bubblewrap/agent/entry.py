"""Starts bubblewrap, and moves the agent into the new sandbox."""

import os

from . import kernel

# Process 1 only reaps orphans. It ends with its input, and a child's end interrupts `read` too.
INIT = "trap '' INT; trap 'woke=1' CHLD; echo; exec >&- 2>&-; while woke=; read _ || [ $woke ]; do jobs; done"


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def write(path: str, content: bytes) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(content)


def _unshare_mounts() -> None:
    """Enters a new mount namespace.

    It uses a user namespace that maps every id to itself, since root in a container may not mount.
    """
    agent, (unshared, unshared_write) = os.getpid(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(unshared_write)
            os.read(unshared, 1)
            for name in ("uid_map", "gid_map"):
                ranges = map(bytes.split, read(f"/proc/self/{name}").splitlines())
                write(f"/proc/{agent}/{name}", b"".join(b"%b %b %b\n" % (r[0], r[0], r[2]) for r in ranges))
        finally:
            os._exit(0)
    kernel.call("unshare", kernel.NEWUSER | kernel.NEWNS)
    os.close(unshared_write)
    os.close(unshared)
    os.waitpid(child, 0)
    kernel.call("mount", None, b"/", None, kernel.MS_REC | kernel.MS_SLAVE, None)


def leave_root(uid: int, sources: list[str]) -> list[str]:
    """Switches to `uid`, and returns new paths for `sources`.

    They are mounted under /tmp, since that user may not be able to enter their parent directories.
    """
    _unshare_mounts()
    opened = [os.open(source, os.O_PATH) for source in sources]
    kernel.call("mount", b"tmpfs", b"/tmp", b"tmpfs", 0, b"mode=755")
    mount_points = [f"/tmp/{fd}" for fd in opened]
    for fd, mount_point in zip(opened, mount_points, strict=True):
        source = f"/proc/self/fd/{fd}"
        if os.path.isdir(source):
            os.mkdir(mount_point)
        else:
            write(mount_point, b"")
        kernel.call(
            "mount", source.encode(), mount_point.encode(), None, kernel.MS_BIND | kernel.MS_REC, None
        )
        os.close(fd)
    os.setgroups([])
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)
    return mount_points


def _memory_file(content: str) -> str:
    fd = os.memfd_create("file", 0)
    os.write(fd, content.encode())
    os.lseek(fd, 0, os.SEEK_SET)
    return str(fd)


def enter(bwrap: str, options: list[str], files: dict[str, str]) -> tuple[int, int]:
    """Returns the sandbox's process 1: its pid on the host, and a pidfd."""
    kernel.filter_calls()
    (lifeline, _held), (ready, ready_write), (info, info_write) = os.pipe(), os.pipe(), os.pipe()
    if os.fork() == 0:
        try:
            os.dup2(lifeline, 0)
            os.dup2(ready_write, 1)
            os.set_inheritable(info_write, True)
            for path, content in files.items():
                options += ["--perms", "0644", "--file", _memory_file(content), path]
            options += ["--remount-ro", "/", "--info-fd", str(info_write)]
            os.execve(bwrap, [bwrap, *options, "/bin/sh", "-c", INIT], {})
        except OSError as error:
            os.write(2, f"{bwrap}: {error.strerror}".encode())
        finally:
            os._exit(1)
    for fd in (lifeline, ready_write, info_write):
        os.close(fd)
    if not os.read(ready, 1):
        raise SystemExit(1)  # bubblewrap has said why
    pid = int(os.read(info, 4096).partition(b'"child-pid":')[2].split()[0].rstrip(b","))
    init = kernel.call("syscall", kernel.PIDFD_OPEN, pid, 0)
    kernel.call("setns", init, kernel.EVERY_NAMESPACE)
    # A child is inside the sandbox from its fork, and until its exec it has the agent's memory, files and
    # capabilities.
    kernel.call("prctl", kernel.PR_SET_DUMPABLE, 0, 0, 0, 0)
    for capability in range(int(read("/proc/sys/kernel/cap_last_cap")) + 1):
        kernel.call("prctl", kernel.PR_CAPBSET_DROP, capability, 0, 0, 0)
    return pid, init
