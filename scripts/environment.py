"""The set-up that scripts/start and scripts/test share. A step runs again only when its inputs change.

An old Python must be able to read this file, to say that it is too old.
"""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
PINS = ROOT / "constraints.txt"
PROJECT = ROOT / "pyproject.toml"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path, cwd: Path = ROOT) -> bool:
    """Output goes to stderr, which leaves stdout to Roost."""
    return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def require_python() -> None:
    """Where `python3` is old, as on macOS, starts again with a newer one from the PATH."""
    if sys.version_info >= (3, 11):  # noqa: UP036
        return
    for minor in range(11, 20):
        newer = shutil.which(f"python3.{minor}")
        # A version manager's stand-in may be there without the version behind it.
        if newer and subprocess.call([newer, "-c", ""], stderr=subprocess.DEVNULL) == 0:
            os.execv(newer, [newer, *sys.argv])
    sys.exit(f"Roost needs Python 3.11 or later, and this is {sys.version.split()[0]}.")


def once(stamp: Path, inputs: list[Path], message: str, step: Callable[[], bool]) -> bool:
    """Runs `step` unless it last succeeded with the same input files."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    if stamp.is_file() and stamp.read_text() == digest:
        return True
    say(message)
    if not step():
        return False
    stamp.write_text(digest)
    return True


def prepare(for_tests: bool = False) -> None:
    require_python()
    import tomllib

    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))
    extras = project["project"]["optional-dependencies"]
    build = [*project["build-system"]["requires"], "editables"]

    with PINS.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two scripts may start at once
        _create_venv()
        _require(_install("packages", *project["project"]["dependencies"], *build))
        with ThreadPoolExecutor() as beside:
            console = beside.submit(succeeds, PYTHON, "hatch_build.py")
            for name in ("aws", "azure", "cluster", "google", "local", "otel", "postgres"):
                # Building these from source takes a compiler and a long time.
                if not _install(f"{name} extra", "--only-binary=:all:", *extras[name]):
                    _require(not for_tests)
                    say(f'The "{name}" extra could not be installed here. Roost starts without it.')
            if for_tests:
                _require(_install("test tools", *project["dependency-groups"]["dev"]))
        _require(console.result())
        _require(_install("command", "--no-deps", "--no-build-isolation", "--editable", "."))


def _require(success: bool) -> None:
    if not success:
        sys.exit("Set-up failed, for the reason above.")


def _create_venv() -> None:
    place = VENV / "place"  # a virtual environment stops working when it is moved
    if PYTHON.exists() and place.is_file() and place.read_bytes() == bytes(VENV):
        return
    if not all(importlib.util.find_spec(name) for name in ("venv", "ensurepip")):
        sys.exit("This Python cannot create virtual environments. On Debian or Ubuntu, install python3-venv.")
    say(f"Creating {VENV}. The first set-up takes a few minutes.")
    _require(succeeds(sys._base_executable, "-m", "venv", "--clear", VENV))
    place.write_bytes(bytes(VENV))


def _install(what: str, *arguments: str) -> bool:
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--constraint", PINS]
    stamp = VENV / f"{what.replace(' ', '-')}.stamp"
    return once(stamp, [PINS, PROJECT], f"Installing Roost's {what}...", lambda: succeeds(*pip, *arguments))
