"""Installing and starting another project's server, apart from Roost's packages and from the user's keys."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.compare import readiness
from benchmarks.compare.contender import Ready

# The event loop and the HTTP parser that Roost has. uvicorn uses them if they are there.
FAST_UVICORN = ["httptools==0.9.0", "uvloop==0.24.0"]
APPS = Path(__file__).parent / "apps"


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
def serving(
    command: list[object], home: Path, variables: dict[str, str], health_url: str
) -> Iterator[tuple[int, Ready]]:
    """The id of a process that has answered at `health_url`. It inherits no variable but PATH."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "OTEL_SDK_DISABLED": "true"} | variables
    began = time.perf_counter()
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
            if not (ready := readiness.wait(process, health_url, began)):
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            yield process.pid, ready
        finally:
            process.kill()
