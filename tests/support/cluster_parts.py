"""What a cluster needs beside PostgreSQL: Valkey or Redis, and moto in place of S3. All on loopback."""

import shutil
import signal
import socket
import subprocess
import sys
import time

import httpx2
import pytest

from support.client import PATIENCE
from support.postgres import free_port
from support.server import clean_environment


class _Program:
    """Keeps its port across restarts, and nothing else."""

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        # In a process group of its own, so that Ctrl-C does not end it before the nodes have drained.
        self.process = subprocess.Popen(self._command(), env=clean_environment(), process_group=0, **quiet)
        deadline = time.monotonic() + PATIENCE
        while not self._listens():
            assert self.process.poll() is None, f"{self._command()} has exited"
            assert time.monotonic() < deadline, f"{self._command()} does not listen"
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()

    stop = kill

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Valkey(_Program):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def _command(self):
        program = shutil.which("valkey-server") or shutil.which("redis-server")
        if not program:
            pytest.fail("Neither valkey-server nor redis-server was found. Install one, or run scripts/test.")
        return [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class S3(_Program):
    bucket = "roost"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        """With all of these given, a client looks nowhere else for credentials."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        super().start()
        httpx2.put(f"{self.url}/{self.bucket}", timeout=PATIENCE, trust_env=False).raise_for_status()

    def _command(self):
        return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(self.port)]
