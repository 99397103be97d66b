import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import typer

from roost.cli.messages import Exit
from roost.cli.remote.commands import commands

PAGE = Path(__file__).parents[3] / "docs" / "reference" / "commands.md"
LOADED = """
import atexit, sys, typer
with_typer = set(sys.modules)
atexit.register(lambda: print(*set(sys.modules) - with_typer, file=sys.stderr))
from roost.cli import main
main()
"""


def test_help_imports_nothing_but_typer_and_the_flags():
    done = subprocess.run(
        [sys.executable, "-c", LOADED, "--help"], capture_output=True, text=True, check=True
    )

    loaded = set(done.stderr.split())
    assert "chat" in done.stdout
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names <= {"roost", "typer"}
    assert not loaded & {"asyncio", "ssl", "roost.client", "roost.settings", "roost.protocol"}


def test_version_names_the_release(run):
    assert run("--version").out == f"roost {version('roost')}\n"


def test_bash_completes_commands_and_choices():
    script = """
        eval "$(roost --show-completion)"
        tab() { COMP_WORDS=(roost "$@"); COMP_CWORD=$#; _roost_completion roost; echo "${COMPREPLY[*]}"; }
        tab sessions t
        tab sessions list --state w
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )

    assert done.stdout == "tail\nworking waiting\n", done.stderr


def test_the_manual_gives_every_command_flag_and_exit_code():
    manual = PAGE.read_text(encoding="utf-8")

    def spellings(command, path):
        for name, each in getattr(command, "commands", {}).items():
            yield f"{path} {name}"
            yield from (flag for param in each.params for flag in param.opts if flag.startswith("--"))
            yield from spellings(each, f"{path} {name}")

    assert [each for each in spellings(typer.main.get_command(commands), "roost") if each not in manual] == []
    assert list(map(int, re.findall(r"^\| (\d+) \|", manual, re.MULTILINE))) == [0, *Exit, 130]
