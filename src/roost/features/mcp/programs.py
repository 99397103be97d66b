"""Reads the administrator's file of local MCP servers (--mcp-servers)."""

import difflib
import json
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from roost.protocol.base import JsonObject, NoNul

SCHEME = "stdio://"
START_SECS = 60  # npx and uvx download a server when they first run it
_INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class BadPrograms(Exception):
    """The message is for the administrator, and quotes no value that could be a secret."""


@dataclass(frozen=True, slots=True, repr=False)
class Program:
    name: str
    command: tuple[str, ...]
    cwd: Path
    env: dict[str, str]  # its complete environment
    secrets: frozenset[str]
    # The workspaces that may grant it. None if the file does not say.
    workspaces: frozenset[UUID] | Literal["*"] | None
    bwrap: str | None = None  # the path of bubblewrap, if it runs under that
    hidden: tuple[Path, ...] = ()  # what bubblewrap hides from it


_Text = Annotated[str, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, int | float) else v), NoNul]


class _Entry(BaseModel):
    type: Literal["stdio"] = "stdio"
    command: _Text
    args: list[_Text] = []
    env: dict[Annotated[str, StringConstraints(pattern=r"^[^=\x00]+$")], _Text] = {}
    cwd: _Text = "."
    disabled: bool = False
    workspaces: frozenset[UUID] | Literal["*"] | None = None


def read_programs(path: Path | None) -> dict[str, Program]:
    if path is None:
        return {}
    try:
        match json.loads(path.read_bytes(), object_pairs_hook=_without_repeats):
            case {"mcpServers": dict(entries)}:
                programs = (_program(name, entry, path.absolute().parent) for name, entry in entries.items())
                return {program.name: program for program in programs if program}
        problem = 'It must be a JSON object that holds an object named "mcpServers".'
    except OSError as error:
        problem = f"It cannot be read: {error.strerror}."
    except UnicodeError:
        problem = "Save it as UTF-8 or UTF-16."
    except json.JSONDecodeError as error:
        problem = f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}."
    except BadPrograms as error:
        problem = str(error)
    raise BadPrograms(f"--mcp-servers {path}: {problem}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise BadPrograms(f'The key "{key}" appears twice in one object.')
    return dict(pairs)


def _program(name: str, raw: Any, folder: Path) -> Program | None:
    if isinstance(raw, dict) and raw.get("disabled") is True:
        return None
    try:
        return _resolved(name, _entry(raw), folder)
    except BadPrograms as error:
        raise BadPrograms(f'The server "{name}": {error}') from None


def _entry(raw: Any) -> _Entry:
    if not isinstance(raw, dict):
        raise BadPrograms("It must be an object.")
    if "url" in raw:
        raise BadPrograms('It has a "url". An agent grants such a server by that URL, so take it out here.')
    # Other programs keep their own keys in this file, so only a likely typo is refused.
    for key in raw.keys() - _Entry.model_fields.keys():
        for meant in difflib.get_close_matches(key.lower(), _Entry.model_fields, n=1, cutoff=0.75):
            raise BadPrograms(f'"{key}" is not a key. Did you mean "{meant}"?')
    try:
        return _Entry.model_validate({key: value for key, value in raw.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][0] == "workspaces":
            raise BadPrograms('"workspaces" must be a list of workspace ids, or "*" for all.') from None
        raise BadPrograms(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def _resolved(name: str, entry: _Entry, folder: Path) -> Program:
    own = {key: _expand_variables(value) for key, value in entry.env.items()}
    env = {key: os.environ[key] for key in _INHERITED if key in os.environ} | own
    cwd = folder / _expand_home(_expand_variables(entry.cwd))
    if not cwd.is_dir():
        raise BadPrograms(f'Its "cwd", {cwd}, is not a directory.')
    command = _expand_home(_expand_variables(entry.command).strip())
    found = shutil.which(cwd / command if "/" in command else command, path=env.get("PATH"))
    if not found:
        hint = ' Arguments go in "args".' if " " in command else ""
        raise BadPrograms(f'Its "command", {command.partition(" ")[0]!r}, is not a program here.{hint}')
    texts = [*entry.args, *entry.env.values()]
    referenced = {key: os.environ.get(key, "") for text in texts for key, _ in _VARIABLE.findall(text)}
    secrets = (value for key, value in (*own.items(), *referenced.items()) if key not in _INHERITED)
    return Program(
        name,
        (str(found), *map(_expand_variables, entry.args)),
        cwd,
        env,
        frozenset(secrets),
        entry.workspaces,
    )


def _expand_home(path: str) -> str:
    return str(Path(path).expanduser()) if path.partition("/")[0] == "~" else path


def _expand_variables(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if (found := os.environ.get(variable[1]) or variable[2]) is None:
            raise BadPrograms(f"It uses the environment variable {variable[1]}, which is not set.")
        return found

    return _VARIABLE.sub(value, text)
