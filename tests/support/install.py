"""Installing Roost into an empty venv. scripts/check-install uses this too, with no test tool at hand."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GIT_URL = f"git+{ROOT.as_uri()}"  # the last commit, not the working tree
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


class Installation:
    """Made in an empty folder, with no Node on the PATH and none of the caller's keys or settings."""

    def __init__(self, folder, source, python=sys.executable):
        programs, home = folder / "bin", folder / "venv"
        programs.mkdir()
        for name in ("git", "sh", "uname"):
            (programs / name).symlink_to(shutil.which(name))
        theirs = ("ANTHROPIC_", "AWS_", "OPENAI_", "PYTHON", "ROOST_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        self.environment = kept | {"PATH": str(programs), "npm_config_prefer_offline": "true"}
        self.folder, self.bin = folder, home / "bin"

        subprocess.run([python, "-m", "venv", "--without-pip", home], check=True)
        pins = ["--constraint", ROOT / "constraints.txt"]
        self._run(*PIP, "--python", home, "install", "--quiet", "--no-compile", *pins, source)

    def converse(self):
        """Raises unless a conversation with an approval works, on the installed packages alone."""
        self._run(
            self.bin / "python", "-I", Path(__file__).with_name("installed_conversation.py"), timeout=300
        )

    def _run(self, *command, timeout=None):
        subprocess.run(command, env=self.environment, cwd=self.folder, check=True, timeout=timeout)
