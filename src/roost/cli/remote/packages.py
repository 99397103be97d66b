"""`roost skills` and `roost functions`."""

from collections.abc import Sequence
from pathlib import Path

from roost.cli.messages import Exit, Failed, Mistake, Mistakes
from roost.cli.remote.connection import connected
from roost.cli.remote.package_folders import Folder, published_files, read_folder
from roost.cli.terminal.screen import progress, say, table, write_json
from roost.client import InvalidRequest, NotFound, Roost
from roost.protocol.base import JsonObject
from roost.protocol.packages import FunctionVersion, PackageKind, SkillVersion
from roost.transcript.escaping import one_line


def list_packages(kind: PackageKind, *, json: bool) -> None:
    with connected() as roost:
        found = (roost.skills if kind == "skill" else roost.functions).list().all()
        if json:
            write_json(found)
        else:
            rows = [(each.name, each.latest_version, each.updated_at, each.description) for each in found]
            table(("NAME", "VERSION", "UPDATED", "DESCRIPTION"), rows)


def push(kind: PackageKind, paths: Sequence[Path], *, force: bool, json: bool) -> None:
    with connected() as roost:
        pushed = []
        for folder in _read_all(kind, paths):
            action, version = _push(roost, kind, folder, force)
            package_id = version.skill_id if isinstance(version, SkillVersion) else version.function_id
            outcome: JsonObject = {"name": folder.name, "id": package_id, "version": version.version}
            pushed.append(outcome | {"action": action})
            if not json:
                verb = "unchanged at" if action == "none" else "pushed as"
                say(f"{one_line(folder.name)}: {verb} version {version.version}")
        if json:
            write_json(pushed)


def _read_all(kind: PackageKind, paths: Sequence[Path]) -> list[Folder]:
    folders: dict[str, Folder] = {}
    mistakes: list[Mistake] = []
    for path in paths:
        try:
            folder = read_folder(kind, path)
        except Mistakes as found:
            mistakes += found.found
            continue
        if (first := folders.setdefault(folder.name, folder)).path != path:
            raise Failed(Exit.MISTAKE, one_line(f'{first.path} and {path} are both named "{folder.name}".'))
    if mistakes:
        raise Mistakes(*mistakes)
    return list(folders.values())


def _push(
    roost: Roost, kind: PackageKind, folder: Folder, force: bool
) -> tuple[str, SkillVersion | FunctionVersion]:
    packages = roost.skills if kind == "skill" else roost.functions
    try:
        package = packages.find(folder.name)
    except NotFound:
        package = None
    if package and not force:
        latest = packages.version(package.id, package.latest_version)
        if (folder.description, folder.files) == (package.description, published_files(latest)):
            return "none", latest
    with progress(folder.name) as advance:
        try:
            if package:
                return "update", packages.publish(package.id, folder.path, on_progress=advance)
            return "create", packages.create(folder.path, on_progress=advance)
        except InvalidRequest as refusal:
            raise Failed(Exit.MISTAKE, one_line(f"{folder.path}: {refusal}")) from None
