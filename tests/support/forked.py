"""Runs `roost` in a fork of a process that has imported it already, which saves seconds at each start."""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import suppress

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "roost.cli.flags",  # first, as in `roost serve`
        "roost.cli.server",
        "roost.cli.admin",
        "roost.models.connections",
        "roost.features.mcp.remote",
        "roost.features.mcp.starter_server",
        "roost.runtime.cluster.cluster",
        "roost.cli.remote.chat",
        "alembic.command",
        "boto3",
        "jsonschema",
    ]
)


class Forked:
    """As much of `subprocess.Popen` as tests use. Without a file for `errors`, they go to `stdout`."""

    def __init__(self, arguments, environment, errors=None, cwd=None):
        reading, writing = _context.Pipe(duplex=False)
        with reading, writing:
            self._process = _context.Process(
                target=_run, args=(arguments, environment, writing, errors, cwd), daemon=True
            )
            self._process.start()
            self.stdout = os.fdopen(os.dup(reading.fileno()))
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self._process.kill()

    def wait(self, timeout):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("roost", timeout)
        return self.returncode


def run(arguments, environment, timeout, cwd=None):
    """Like `subprocess.run`, for a command that prints less than a pipe holds."""
    with tempfile.NamedTemporaryFile("r") as errors:
        process = Forked(arguments, environment, errors.name, cwd)
        with process.stdout:
            try:
                code = process.wait(timeout)
            finally:
                process.kill()
            return subprocess.CompletedProcess(arguments, code, process.stdout.read(), errors.read())


def _run(arguments, environment, output, errors, cwd):
    from roost.cli import main

    assert "huggingface_hub" not in sys.modules  # it reads the hub's address at import
    gc.freeze()  # or a collection would copy every page that the fork shares
    os.chdir(cwd or ".")
    with output:
        os.dup2(output.fileno(), 1)
    os.dup2(os.open(errors, os.O_WRONLY) if errors else 1, 2)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["roost", *arguments]
    main()
