"""Writes this version's folder of `tests/released`: `PYTHONPATH=tests python -m released.record`."""

import gzip
import io
import json
import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from released.peers import peers
from released.release import HOME, answer, sign_in
from released.story import SETTINGS, Story
from roost.engine.private_rows import Row
from support.server import Server
from support.stored import query
from support.tenants import all_tables

# Work in progress and links that soon expire; and `starters`, which only a flag of `roost serve` fills.
MAY_BE_EMPTY = {
    *("deletions", "discards", "purges", "recoveries", "oauth_leases", "oauth_starts", "sign_in_attempts"),
    *("setup_tokens", "password_resets", "sso_identities", "starters"),
    *("nodes", "tickets", "leases", "markers", "errands", "unindexed_messages"),
}
OF_THIS_MACHINE = {"compiled", "reserve", "server.lock"}


def record(scratch):
    made = scratch / "made"
    made.mkdir()
    with peers() as (model, mcp):
        server = Server(scratch / "data", **SETTINGS)
        try:
            story = Story(server, model, mcp)
            member = sign_in(server, server.workspace_id)
            answers = {path: answer(member, path) for path in story.paths}
        finally:
            server.stop()
    kept = {
        "api_key": server.api_key,
        "workspace_id": server.workspace_id,
        "sessions": {name: session.id for name, session in story.sessions.items()},
        "ids": story.ids,
        "rows": count_rows(server),
        "answers": answers,
    }
    (made / "answers.json").write_text(one_line_each(kept), encoding="utf-8")
    server.command("backup", made / "backup.zip")
    with tarfile.open(made / "data.tar.gz", "w:gz") as tar:
        for path in sorted(server.data.iterdir()):
            if path.name not in OF_THIS_MACHINE:
                tar.add(path, path.name, filter=without_owner)
    for path in made.iterdir():
        check_names_no_place(path.read_bytes(), [scratch, HOME.parent.parent, sys.prefix, f"{Path.home()}/"])
    shutil.copytree(made, HOME / version("roost"), copy_function=shutil.copyfile, dirs_exist_ok=True)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def count_rows(server):
    """Fails unless the story stored every kind of thing."""
    rows = {table.name: query(server, f"SELECT count(*) FROM {table.name}")[0][0] for table in all_tables()}
    missing = {name for name, count in rows.items() if not count} - MAY_BE_EMPTY
    logged = {kind for (kind,) in query(server, "SELECT type FROM events")}
    missing |= {row.model_fields["type"].default for row in get_args(Row)} - logged
    assert not missing, f"Add these to story.py: {sorted(missing)}"
    return {name: count for name, count in sorted(rows.items()) if count}


def check_names_no_place(data, places):
    if data.startswith(b"\x1f\x8b"):
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            inside = [gzip.decompress(data), *(tar.extractfile(each).read() for each in tar if each.isreg())]
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            inside = list(map(archive.read, archive.namelist()))
    else:
        inside = []
    for place in places:
        assert os.fsencode(place) not in data, f"The data names {place}"
    for each in inside:
        check_names_no_place(each, places)


def one_line_each(kept):
    def lines(value):
        return ",\n".join(f"  {line(name)}: {line(each)}" for name, each in value.items())

    def line(value):
        return json.dumps(value, ensure_ascii=False)

    parts = [
        f"{line(k)}: " + (f"{{\n{lines(v)}\n}}" if isinstance(v, dict) else line(v)) for k, v in kept.items()
    ]
    return "{\n" + ",\n".join(parts) + "\n}\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        record(Path(directory))
