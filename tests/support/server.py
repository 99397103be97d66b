"""A real `roost serve` process."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

from support import forked
from support.client import PATIENCE, Client

EMAIL = "admin@example.com"
READ_AT_IMPORT = ("SSL_", "PYTHON", "TMPDIR")


def clean_environment(**more):
    """No provider's key and no Roost setting of the person running the tests."""
    theirs = ("ANTHROPIC_", "AWS_", "OPENAI_", "ROOST_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return kept | {name: str(value) for name, value in more.items()}


def environment_for(data, env=None, **settings):
    quick = {"model_retry_secs": 0.01, "shutdown_grace_secs": 0}
    settings = {"data": data, "allow_private": "127.0.0.1"} | quick | settings
    named = {f"ROOST_{name.upper()}": value for name, value in settings.items() if value is not None}
    return clean_environment(**named, **(env or {}))


def bootstrap_credentials(environment):
    """Runs `roost admin bootstrap`, and returns what it prints."""
    done = forked.run(["admin", "bootstrap", "--email", EMAIL], environment, PATIENCE)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Server(Client):
    """The process, and a client of it that holds an API key with every permission.

    `settings` are those of `roost.settings`. With `bootstrap=False` there is no member and no key.
    `credentials` are for a database that is bootstrapped already.
    The process is a fork unless `fresh` is given, or `env` holds a variable that is read at import.
    """

    def __init__(self, data, *arguments, bootstrap=True, credentials=None, fresh=False, env=None, **settings):
        self.data = Path(data)
        self.output = []
        self.process = None
        self.port = 0
        self.workspace_id = self.user_token = self.api_key = None
        self._arguments = [str(argument) for argument in arguments]
        self.environment = environment_for(data, env, **settings)
        self._fresh = fresh or any(name.startswith(READ_AT_IMPORT) for name in env or ())
        self._printed = threading.Condition()
        if bootstrap:
            self._bootstrap(credentials)
        self.start()
        super().__init__(self.url, self.api_key)

    def command(self, *arguments, check=True):
        """Run another `roost` command with this server's settings."""
        done = forked.run(list(map(str, arguments)), self.environment, PATIENCE)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def start(self):
        """Returns once it is ready. A restart uses the same port."""
        already = len(self.output)
        arguments = ["serve", "--port", str(self.port), *self._arguments]
        self.process = self._spawn(arguments) if self._fresh else forked.Forked(arguments, self.environment)
        self._reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self._reader.start()
        ready = self.wait_for_output(r"Roost(?: worker)? is ready at (http://\S+:(\d+))", already)
        self.url, self.port = ready[1], int(ready[2])

    def wait_for_output(self, pattern, from_line=0):
        def search():
            return re.search(pattern, "".join(self.output[from_line:]))

        with self._printed:
            self._printed.wait_for(lambda: search() or "" in self.output[from_line:], PATIENCE)
        assert search(), f"{pattern!r} was not printed:\n{''.join(self.output)}"
        return search()

    @property
    def setup_link(self):
        return self.wait_for_output(r"http://\S+/setup#token=\S+")[0]

    def worker_of(self, _session):
        return self

    def kill(self):
        self.stop(signal.SIGKILL)

    def stop(self, by=signal.SIGTERM):
        self.process.send_signal(by)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join(5)

    def as_user(self):
        return Client(self.url, self.user_token, workspace_id=self.workspace_id)

    def as_token(self, token):
        return Client(self.url, token)

    def _bootstrap(self, credentials=None):
        made = credentials or bootstrap_credentials(self.environment)
        self.workspace_id, self.user_token = made["workspace_id"], made["user_token"]
        self.api_key = made["api_key"]

    def _command_line(self, arguments):
        return [sys.executable, "-m", "roost", *arguments]

    def _spawn(self, arguments):
        return subprocess.Popen(
            self._command_line(arguments),
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _read(self, pipe):
        with pipe:
            for line in iter(pipe.readline, None):
                self._record(line)
                if not line:
                    return

    def _record(self, line):
        with self._printed:
            self.output.append(line)
            self._printed.notify_all()


def check_output(lines):
    printed = "".join(lines)
    print(printed)
    assert "Traceback" not in printed
