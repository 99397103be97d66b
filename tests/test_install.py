"""Installing from a git URL. What is installed is the last commit, not the working tree."""

import re
import shutil
import subprocess
import sys
import venv

import pytest
from playwright.sync_api import expect

from support.browser import ROOT
from support.server import clean_environment


@pytest.mark.timeout(600)
def test_pip_installs_a_server_that_shows_the_console_where_there_is_no_node(page, tmp_path):
    programs, home = tmp_path / "bin", tmp_path / "venv"
    programs.mkdir()
    for name in ("git", "sh", "uname"):
        (programs / name).symlink_to(shutil.which(name))
    environment = clean_environment(PATH=programs, npm_config_prefer_offline="true")
    environment.pop("PYTHONPATH", None)
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home, "--disable-pip-version-check"]
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", f"git+{ROOT.as_uri()}"]
    subprocess.run([*pip, *install], env=environment, cwd=tmp_path, check=True)

    with subprocess.Popen(
        [home / "bin" / "roost", "serve", "--port", "0"],
        env=environment,
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            links = (re.search(r"http://\S+/setup#token=\S+", line) for line in server.stdout)
            page.goto(next(filter(None, links))[0])
            expect(page.get_by_role("heading", name="Welcome to Roost")).to_be_visible()
        finally:
            server.kill()
