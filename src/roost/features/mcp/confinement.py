"""Hides Roost's own files from local MCP servers, with bubblewrap."""

import logging
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from roost.features.mcp.programs import BadPrograms, Program
from roost.security.keys import KEY_FILE
from roost.settings import Settings

# The new user namespace also blocks /proc/PID/root, /proc/PID/fd and /proc/PID/environ of Roost's process.
# With no capabilities, the server cannot unmount what hides the files.
_OPTIONS = ("--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/")
_PROBE_SECS = 20

log = logging.getLogger(__name__)


def confined(programs: dict[str, Program], settings: Settings) -> dict[str, Program]:
    """Sets each program to run under bubblewrap, if that works here. Raises BadPrograms."""
    if not programs:
        return programs
    bwrap = shutil.which("bwrap")
    if not bwrap or not _works(bwrap):
        log.warning(
            "Local MCP servers can read the data directory and the master key, because bubblewrap is"
            " not installed or does not work here."
        )
        return programs
    folders = [each.resolve() for each in (settings.data, settings.volume_dir, settings.blob_dir) if each]
    # The key may be a link to a file elsewhere, and the list of servers holds the secrets of all of them.
    files = [each.absolute() for each in (settings.data / KEY_FILE, settings.mcp_servers) if each]
    for program in programs.values():
        _check_visible(program, folders)
    return {name: replace(each, bwrap=bwrap, hidden=(*files, *folders)) for name, each in programs.items()}


def command(program: Program) -> list[str]:
    """The full command line. Paths are resolved each time, since a link may change after Roost starts."""
    if not program.bwrap:
        return list(program.command)
    options = [*_OPTIONS]
    for path in map(Path.resolve, program.hidden):
        if path.is_dir():
            options += ["--tmpfs", str(path)]
        elif path.is_file():
            options += ["--ro-bind", "/dev/null", str(path)]
    return [program.bwrap, *options, "--chdir", str(program.cwd.resolve()), "--", *program.command]


def _check_visible(program: Program, hidden: list[Path]) -> None:
    for key, path in (("cwd", program.cwd), ("command", Path(program.command[0]))):
        for folder in hidden:
            if path.resolve().is_relative_to(folder):
                raise BadPrograms(
                    f'--mcp-servers: The server "{program.name}" has its "{key}" in {folder},'
                    " which is hidden from local servers. Move it elsewhere."
                )


def _works(bwrap: str) -> bool:
    probe = [bwrap, *_OPTIONS, "--", "/bin/sh", "-c", ":"]
    try:
        return not subprocess.run(probe, capture_output=True, timeout=_PROBE_SECS).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False
