"""Installing and starting another project's server, apart from Roost's packages and from the user's keys."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

APPS = Path(__file__).parent / "apps"
START_SECS = 120


def installed(venv: Path, requirements: list[str]) -> Path:
    """The Python of a virtual environment that has these from the registry."""
    python, stamp, wanted = venv / "bin" / "python", venv / "requirements.txt", "\n".join(requirements)
    if not stamp.is_file() or stamp.read_text() != wanted:
        print(f"Installing {requirements[0]} into {venv}...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, *requirements], check=True)
        stamp.write_text(wanted)
    return python


@contextmanager
def serving(command: list[object], home: Path, variables: dict[str, str], health_url: str) -> Iterator[int]:
    """The id of a process that has answered at `health_url`. It inherits no variable but PATH."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "OTEL_SDK_DISABLED": "true"} | variables
    with (
        (log := home / "output.txt").open("w") as output,
        subprocess.Popen(
            list(map(str, command)),
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECS
            while not _answers(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield process.pid
        finally:
            process.kill()


def _answers(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success
    return False
