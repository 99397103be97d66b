"""The bubblewrap driver, on real bubblewrap."""

import asyncio
import re
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from roost.features.sandboxes.bubblewrap import Bubblewrap
from roost.features.sandboxes.driver import Exit, SandboxError, Spec
from roost.settings import MIB, Settings

SMALL = {
    "max_sandbox_processes": 24,
    "max_sandbox_memory_bytes": 64 * MIB,
    "max_sandbox_file_bytes": 4 * MIB,
    "max_sandbox_disk_bytes": 8 * MIB,
    "max_sandbox_tmp_bytes": MIB,
    "max_sandbox_output_bytes": MIB,
}


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir(0o700)
    return tmp_path / "data"


@pytest.fixture
async def start(data):
    drivers = []

    async def start(name="one", release="2026", read_only=None, proxy=None, **settings):
        drivers.append(Bubblewrap(Settings(**{"data": data} | SMALL | settings)))
        return await drivers[-1].start(Spec(release, data / name, read_only or {}, proxy))

    yield start
    for driver in drivers:
        await driver.close()


async def run(sandbox, command, timeout_secs=60):
    chunks = []
    return await sandbox.exec(command, timeout_secs, chunks.append), b"".join(chunks).decode()


async def says(sandbox, command):
    ended, output = await run(sandbox, command)
    assert ended == Exit(0), output
    return output.strip()


async def fails(sandbox, command):
    ended, output = await run(sandbox, command)
    assert ended.code != 0, output
    return output


def sleeper():
    """A command that no other process of this machine is running."""
    return f"sleep 600.{secrets.randbelow(10**12)}"


def on_host(command):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[:-1] == command.encode().split():
                found.append(process)
    return found


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_commands_start_in_a_workspace_that_the_host_shares_and_that_outlives_them(start, data):
    workspace = data / "one" / "workspace"
    (workspace / "restored").mkdir(parents=True)
    (workspace / "restored" / "note").write_text("こんにちは\n")
    sandbox = await start()
    assert await run(sandbox, "pwd; echo oops >&2; cat; exit 3") == (Exit(3), "/workspace\noops\n")
    await says(sandbox, "echo again >> restored/note; chmod 0 restored/note restored .")
    await sandbox.stop()

    assert await sandbox.ended() == "The sandbox was stopped."
    with pytest.raises(SandboxError, match="was stopped"):
        await run(sandbox, "true")
    assert (workspace / "restored" / "note").read_text() == "こんにちは\nagain\n"
    assert (workspace / "restored" / "note").stat().st_uid != 0
    assert (workspace / "restored").stat().st_mode & 0o777 == 0o500
    (workspace / "more").write_text("from the host")
    assert await says(await start(), "cat more") == "from the host"


async def test_a_command_that_cannot_be_run_is_refused(start):
    sandbox = await start()
    for command, why in [("echo \0", "NUL"), ("#" * 2**17, "at most 131071 bytes")]:
        with pytest.raises(SandboxError, match=why):
            await run(sandbox, command)
    await says(sandbox, "#" * (2**17 - 1))


async def test_cancelling_or_timing_out_kills_that_command_and_spares_earlier_ones(start):
    sandbox, earlier, detached = await start(), sleeper(), sleeper()
    assert await says(sandbox, f"{earlier} & echo started") == "started"
    running = asyncio.create_task(run(sandbox, f"(setsid {detached} &); sleep 600"))
    await until(lambda: on_host(detached))
    assert await says(sandbox, "echo meanwhile") == "meanwhile"
    running.cancel()
    await until(lambda: not on_host(detached))
    assert await run(sandbox, "sleep 600", 0.05) == (Exit(137, "time"), "")
    assert await run(sandbox, "ulimit -x 0; exec sleep 600", 0.2) == (Exit(137, "time"), "")
    assert on_host(earlier)
    await sandbox.stop()
    assert not on_host(earlier)


async def test_orphans_are_reaped_and_killing_everything_leaves_the_sandbox_working(start):
    sandbox = await start()
    await run(sandbox, "(sleep 600 &); (sleep 600 &); kill -9 -1; kill -INT 1; kill -STOP 1; kill -9 1")
    await says(sandbox, "until set -- /proc/[0-9]*; [ $# = 2 ]; do sleep 0.01; done")


async def test_a_sandbox_sees_nothing_of_the_server_or_of_another_sandbox(start, data, monkeypatch):
    monkeypatch.setenv("SERVER_SECRET", "swordfish")
    (data / "secret.key").write_text("swordfish")
    one, two = await start(), await start("two")
    await says(two, "echo swordfish | tee mine /tmp/mine /dev/shm/mine; sleep 600 &")

    for path in (data, data / "two" / "workspace", "/root", "/home", "/opt", "/var", "/etc/shadow", "/sys"):
        assert "No such file" in await fails(one, f"ls {path}")
    assert await says(one, "find /workspace /tmp /dev/shm /usr/local/etc -mindepth 1 2>/dev/null; true") == ""
    seen = await says(one, "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    assert "HOME=/workspace" in seen
    assert not re.search(f"swordfish|sleep|{data}", seen)
    for path in ("/usr/new", "/etc/new", "/new", "/dev/new"):
        assert "Read-only" in await fails(one, f"touch {path}")
    assert "unshare failed" in await fails(one, "unshare --user true")
    assert "No such device" in await fails(one, "echo > /dev/tty")
    assert set((await says(one, "grep ^Cap /proc/self/status | cut -f2")).split()) == {"0" * 16}


async def test_a_data_directory_under_a_system_directory_is_hidden(start):
    assert await says(await start(), "ls /usr/share/misc")
    assert await says(await start("two", data="/usr/share/misc"), "ls /usr/share/misc") == ""


async def test_the_only_way_out_is_the_proxy(start, data):
    async def answer(reader, writer):
        line = (await reader.readuntil(b"\r\n\r\n")).splitlines()[0]
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + line)
        writer.close()

    closed, proxied = await start(), await start("two", proxy=data / "p")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for sandbox in (closed, proxied):
            assert "refused" in await fails(sandbox, f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    assert "proxy" not in (await says(closed, "env")).lower()
    async with await asyncio.start_unix_server(answer, data / "p"):
        fetch = "import urllib.request as r; print(r.urlopen('http://roost.test/a').read().decode())"
        assert await says(proxied, f'python3 -c "{fetch}"') == "GET http://roost.test/a HTTP/1.1"


async def test_certificates_are_there_and_a_host_short_of_memory_ends_commands_first(start):
    sandbox = await start()
    await says(sandbox, "python3 -c 'import ssl; assert ssl.create_default_context().get_ca_certs()'")
    assert await says(sandbox, "cat /proc/self/oom_score_adj") == "1000"


async def test_a_release_needs_nothing_but_a_shell(start, tmp_path, monkeypatch):
    root, libraries = tmp_path / "root", await asyncio.to_thread(subprocess.getoutput, "ldd /bin/sh")
    for path in ["/bin/sh", *re.findall(r"/\S+", libraries)]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    (root / "data").mkdir()
    (root / "data" / "roost.db").touch()
    monkeypatch.setenv("ROOST_SANDBOX_RELEASES", f"tiny={root}")
    assert Bubblewrap(Settings()).releases() == {"2026", "tiny"}
    assert await says(await start(release="tiny"), "echo /bin/* $PWD") == "/bin/sh /workspace"
    inside = await start("two", release="tiny", data=root / "data")
    assert await says(inside, "echo /data/*") == "/data/*"
    with pytest.raises(SandboxError, match="no sandbox release 'huge'"):
        await start(release="huge")


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("f() { f | f & }; f; while :; do :; done", "processes"),
        (
            "for i in 1 2 3; do python3 -c 'import time; x = b\"x\" * 2**25; time.sleep(600)' & done; wait",
            "memory",
        ),
        ("python3 -c 'import time\nx = []\nwhile 1: x.append(b\"x\" * 2**20); time.sleep(0.005)'", "memory"),
        ("yes", "output"),
        ("yes > big", "disk"),
        ("while let ++i; do head -c 1M /dev/zero > $i; done", "disk"),
        ("while :; do : > $((i++)); done", "disk"),
        ("while :; do exec {f}> gone; rm gone; head -c 1M /dev/zero >&$f; done", "disk"),
    ],
)
async def test_a_command_without_end_is_stopped_while_another_sandbox_answers(start, command, limit):
    one, two = await start(), await start("two")
    runaway = asyncio.create_task(run(one, command))
    while not runaway.done():
        assert await says(two, "echo here") == "here"
        await asyncio.wait([runaway], timeout=0.05)
    ended, output = runaway.result()
    assert ended.stopped_by == limit
    assert len(output) <= MIB
    await says(one, "find . -delete")
    assert await says(one, "echo again > file; cat file") == "again"


async def test_limits_hold_at_once_and_in_the_background(start):
    sandbox, innocent, greedy = await start(), sleeper(), sleeper()
    assert "MemoryError" in await fails(sandbox, "python3 -c 'bytearray(2**28)'")
    assert "No space" in await fails(sandbox, "head -c 2M /dev/zero > /tmp/big")
    await says(sandbox, f"{innocent} &")
    await says(sandbox, f"mkfifo go; {greedy} & (read < go; for i in $(seq 30); do sleep 600 & done) &")
    await until(lambda: on_host(greedy))
    await says(sandbox, "echo > go")
    await until(lambda: not on_host(greedy))
    assert on_host(innocent)


async def test_a_suspended_sandbox_changes_nothing_until_it_resumes(start, data):
    sandbox, log = await start(), data / "one" / "workspace" / "log"
    await says(sandbox, "touch log; while :; do echo >> log; sleep 0.001; done &")
    await until(log.read_text)
    await sandbox.suspend()
    before = log.read_text()
    with pytest.raises(SandboxError, match="suspended"):
        await run(sandbox, "true")
    await says(await start("two"), "sleep 0.1")
    assert log.read_text() == before
    await sandbox.resume()
    await until(lambda: log.read_text() != before)


async def test_a_process_that_is_starting_another_can_be_suspended(start):
    sandbox = await start()
    # The child waits at the pipe before its exec, and until then its parent takes no signal but a fatal one.
    spawn = "import os; os.posix_spawn('/bin/true', ['true'], {}, file_actions=[(0, 0, 'pipe', 0, 0)])"
    await says(sandbox, f'mkfifo pipe; python3 -c "{spawn}" & echo $! > parent')
    await says(sandbox, "until grep -qs ^PPid:.$(cat parent)$ /proc/*/status; do sleep 0.01; done")
    await sandbox.suspend()
    await sandbox.resume()
    await says(sandbox, "kill -0 $(cat parent) && : > pipe")


async def test_a_stopped_sandbox_leaves_no_descriptor_open_in_the_server(start, data):
    def held():
        found = set()
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                found.add(str(descriptor.readlink()))
        return found

    async with await asyncio.start_unix_server(lambda _, writer: writer.close(), data / "p"):
        before = held()
        sandbox = await start(proxy=data / "p")
        await says(sandbox, "cat < /dev/tcp/127.0.0.1/3128; sleep 600 &")
        await run(sandbox, "sleep 600", 0.01)
        running = asyncio.create_task(run(sandbox, "touch begun; sleep 600"))
        await until((data / "one" / "workspace" / "begun").exists)
        assert held() - before

        await sandbox.stop()

        with suppress(SandboxError):
            await running
        assert held() - before == set()


SERVER = """
import asyncio, pathlib, sys
from roost.settings import Settings
from roost.features.sandboxes.bubblewrap import Bubblewrap
from roost.features.sandboxes.driver import Spec

async def main(data, command):
    driver = Bubblewrap(Settings())
    for name in ("running", "suspended"):
        sandbox = await driver.start(Spec("2026", pathlib.Path(data, name), {}, None))
        await sandbox.exec(f"setsid {command} & until grep -q ^sleep /proc/$!/comm; do :; done", 60, print)
    await sandbox.suspend()
    print("ready", flush=True)
    await sandbox.ended()

asyncio.run(main(*sys.argv[1:]))
"""


async def test_no_process_outlives_a_killed_server(data):
    command = sleeper()
    server = await asyncio.create_subprocess_exec(
        sys.executable, "-c", SERVER, data, command, stdout=subprocess.PIPE
    )
    try:
        assert await server.stdout.readline() == b"ready\n"
        assert len(on_host(command)) == 2
    finally:
        server.kill()
        await server.wait()
    await until(lambda: not on_host(command))


async def test_without_isolation_the_reason_is_given_and_nothing_starts(start, tmp_path, monkeypatch):
    assert "ROOST_SANDBOX_CGROUP" in Bubblewrap(Settings(sandbox_cgroup=tmp_path)).unavailable()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="bwrap is not on the server's PATH"):
        await start()
    (tmp_path / "bwrap").symlink_to("/bin/false")
    assert "could not start" in Bubblewrap(Settings()).unavailable()
