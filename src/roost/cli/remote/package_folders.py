"""A package's folder or archive, read as the server will read it, to learn its name and what changed."""

import json
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from roost.cli.messages import Exit, Failed, Mistake, Mistakes
from roost.cli.text_files import read_text
from roost.features.functions import function_bundle
from roost.features.functions.function_bundle import ASSETS, MANIFEST, MODULE, DeclaredManifest
from roost.features.skills import frontmatter, skill_bundle
from roost.features.skills.skill_bundle import INSTRUCTIONS
from roost.packages import archive
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import FunctionAssets, FunctionVersion, PackageKind, SkillContents
from roost.transcript.escaping import one_line

# The server has its own limits. This one keeps an archive from filling the local disk.
_MAX_UNPACKED_BYTES = 1024**3
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}]')


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path  # the folder, or an archive of it
    name: str
    description: str
    files: dict[str, str]  # SHA-256 by path


def read_folder(kind: PackageKind, path: Path) -> Folder:
    if not path.is_dir():
        return _packed(kind, path)
    return _skill(path) if kind == "skill" else _function(path)


def published_files(version: SkillContents | FunctionVersion) -> dict[str, str]:
    if isinstance(version, SkillContents):
        return {file.path: file.sha256 for file in version.manifest}
    return _function_files(version.module_sha256, version.assets)


def _function_files(module_sha256: str, assets: FunctionAssets | None) -> dict[str, str]:
    files = assets.files if assets else []
    return {MODULE: module_sha256} | {f"{ASSETS}/{file.path}": file.sha256 for file in files}


def _packed(kind: PackageKind, path: Path) -> Folder:
    with tempfile.TemporaryDirectory() as temporary:
        scratch, repacked = Path(temporary), Path(temporary, "repacked")
        try:
            if kind == "skill":
                skill = skill_bundle.read(path, scratch, repacked, _MAX_UNPACKED_BYTES)
                about = skill.frontmatter
                return Folder(path, about["name"], about["description"], published_files(skill))
            function = function_bundle.read(path, scratch, repacked, _MAX_UNPACKED_BYTES)
        except InvalidRequest as refusal:
            raise Failed(Exit.MISTAKE, one_line(f"{path}: {refusal}")) from None
        except OSError as error:
            raise Failed(Exit.MISTAKE, one_line(f"{path}: {error.strerror or error}")) from None
    files = _function_files(function.module.sha256, function.assets)
    return Folder(path, function.declared.name, function.declared.description, files)


def _skill(folder: Path) -> Folder:
    file = next(
        (each for each in sorted(folder.iterdir()) if each.name.lower() == INSTRUCTIONS.lower()), None
    )
    if file is None:
        raise Failed(Exit.MISTAKE, f"{folder} has no {INSTRUCTIONS}.")
    text = read_text(file)
    blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
    head = text[: text.find("\n---", len(text) - len(text.lstrip()))]
    keys = [(key[1], _line(text, key)) for key in re.finditer(r"^([\w-]+) *:(?!\S)", head, re.MULTILINE)]
    try:
        about = frontmatter.parse(text)
    except InvalidRequest as refusal:
        _refuse_repeats(file, [(key, line) for key, line in keys if key in frontmatter.REQUIRED])
        message = str(refusal)
        if position := re.search(r", on line (\d+)", message):
            raise Mistakes(
                Mistake(file, blank_lines + int(position[1]), message.replace(position[0], ""))
            ) from None
        line = next((line for key, line in keys if f"needs a {key}:" in message), blank_lines + 1)
        raise Mistakes(Mistake(file, line, message)) from None
    files = dict(_digests(folder, folder))
    files[INSTRUCTIONS] = files.pop(file.name)
    return Folder(folder, about["name"], about["description"], files)


def _function(folder: Path) -> Folder:
    file = folder / MANIFEST
    text = read_text(file)
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        raise Mistakes(Mistake(file, error.lineno, f"This is not JSON. {error.msg}.")) from None
    keys = list(_top_keys(text))
    _refuse_repeats(file, keys)
    try:
        declared = DeclaredManifest.model_validate_json(text)
    except ValidationError as error:
        fields = [(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]
        found = [
            Mistake(file, dict(keys).get(key, 1), f"{key or 'The file'}: {message}")
            for key, message in fields
        ]
        raise Mistakes(*found) from None
    if not (folder / MODULE).is_file():
        raise Failed(Exit.MISTAKE, f"{folder} has no {MODULE}.")
    files = {MODULE: archive.digest(folder / MODULE), **dict(_digests(folder, folder / ASSETS))}
    return Folder(folder, declared.name, declared.description, files)


def _top_keys(text: str) -> Iterator[tuple[str, int]]:
    """With their lines, which the JSON parser does not give."""
    depth = 0
    for token in _JSON_TOKEN.finditer(text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[2] and depth == 1:
            yield json.loads(token[1]), _line(text, token)


def _line(text: str, found: re.Match[str]) -> int:
    return text.count("\n", 0, found.start()) + 1


def _refuse_repeats(file: Path, keys: Iterable[tuple[str, int]]) -> None:
    seen: dict[str, int] = {}
    for key, line in keys:
        if key in seen:
            raise Mistakes(Mistake(file, line, f'"{key}" is already given on line {seen[key]}.'))
        seen[key] = line


def _digests(folder: Path, under: Path) -> Iterator[tuple[str, str]]:
    """A link or a special file gets an empty digest, so it is uploaded and the server refuses it by name."""
    for parent, folders, files in os.walk(under):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in folders + files if not name.startswith(".")):
            name = unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
            if archive.is_clutter(name):
                continue
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                yield name, ""
            elif path.is_file():
                yield name, archive.digest(path)
