"""Installing from a git URL. What is installed is the last commit, not the working tree."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from support.install import GIT_URL, Installation


@pytest.mark.timeout(600)
def test_pip_installs_a_server_that_shows_the_console_and_converses_where_there_is_no_node(page, tmp_path):
    installed = Installation(tmp_path, GIT_URL)

    with subprocess.Popen(
        [installed.bin / "roost", "serve", "--port", "0", "--data", "empty"],
        env=installed.environment,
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

    installed.converse()
