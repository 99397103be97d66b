"""What a session's commands cannot reach, on a whole server, whether that runs as root or not."""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import roost
from support.shell import Shell

HERE = Path(__file__).parent
# Those whose outcome can depend on the server's user.
FOR_AN_ORDINARY_USER = [
    "test_driver.py",
    "test_isolation.py",
    "test_archives.py::test_a_workspace_comes_back_as_it_was",
    "test_life_cycle.py::test_deleting_a_session_leaves_no_process_directory_or_archive",
    "test_interruptions.py::test_a_half_restored_workspace_with_read_only_folders_is_cleared",
]


def test_the_servers_data_environment_and_loopback_and_other_sessions_are_out_of_reach(own_roost, model):
    server = own_roost(fresh=True, env={"SERVER_SECRET": "swordfish"})  # /proc shows a fork's first variables
    neighbour, shell = Shell(server, model), Shell(server, model, {"type": "unrestricted"})
    neighbour.run("echo private > diary; echo private > /tmp/diary")

    own_file = "server.lock" if hasattr(server, "nodes") else "roost.db"
    paths = [server.data / own_file, neighbour.workspace / "diary", Path(__file__)]
    assert all(path.exists() for path in paths)
    listed = shell.run("\n".join(f"cat {path}" for path in [*paths, "/workspace/diary", "/tmp/diary"]))
    assert listed.count("No such file") == 5

    assert (
        b"swordfish"
        in Path(f"/proc/{getattr(server, 'workers', [server])[0].process.pid}/environ").read_bytes()
    )
    seen = shell.run(r"env; cat /proc/[0-9]*/environ | tr '\0' '\n'")
    assert "HOME=/workspace" in seen
    assert "swordfish" not in seen
    assert "ROOST_" not in seen

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert "Connection refused" in shell.run(f": > /dev/tcp/127.0.0.1/{port}")
        tunnel = rf"printf 'CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n' >&3; head -n 1 <&3"
        assert "HTTP/1.1 403" in shell.run(f"exec 3<> /dev/tcp/127.0.0.1/${{http_proxy##*:}}; {tunnel}")
        assert select.select([listener], [], [], 0)[0] == []


if os.geteuid() == 0:

    @pytest.mark.timeout(400)  # it is some thirty tests
    def test_isolation_and_limits_hold_for_an_ordinary_user_too(tmp_path):
        """Python and the project may lie in root's home, so the user gets a view in which they are open."""
        project = HERE.parents[1]
        needed = [project, Path(roost.__file__).parent, Path(sys.prefix), Path(sys.base_prefix).resolve()]
        tmp_path.chmod(0o1777)
        view = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/root", "--bind", tmp_path, "/tmp"]
        for path in needed:
            view += [word for parent in reversed(path.parents) for word in ("--dir", parent)]
            view += ["--ro-bind", path, path]
        user = ["setpriv", "--reuid=65532", "--regid=65532", "--clear-groups"]
        user += ["env", "-u", "TMPDIR", "HOME=/tmp"]
        tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        tests += [HERE / name for name in FOR_AN_ORDINARY_USER]

        done = subprocess.run([*view, *user, *tests], cwd=project, capture_output=True, text=True)

        assert done.returncode == 0, done.stdout + done.stderr
