"""What a release wrote: a data directory, a backup of it, and what its API answered.

`0.1.0.dev0` is from before the first release, with the schema of migration 0004. It is kept so that real data
goes through the later migrations. The stored keys and passwords open nothing else.
"""

import hashlib
import json
import tarfile
from pathlib import Path

from packaging.version import Version

from released.story import MEMBER
from support.client import Client, Session, ok
from support.tenants import PASSWORD

HOME = Path(__file__).parent


def answer(client, path):
    response = client.get(path)
    assert response.status_code == 200, f"{path}: {response.text}"
    if response.headers["content-type"] == "application/json":
        return json.loads(response.content, object_hook=_without_last_use)
    return {"sha256": hashlib.sha256(response.content).hexdigest()}


def _without_last_use(fields):
    return {name: value for name, value in fields.items() if name != "last_used_at"}


def sign_in(server, workspace_id):
    """With the password, since every token will have expired."""
    login = {"email": MEMBER, "password": PASSWORD}
    token = ok(server.as_token(None).post("/v1/auth/sign-in", json=login))["access_token"]
    return Client(server.url, token, workspace_id)


def without_additions(now, then):
    """`now`, less the fields that a later release has added to `then`."""
    match now, then:
        case dict(), dict():
            return {name: without_additions(now[name], then[name]) for name in then if name in now}
        case list(), list() if len(now) == len(then):
            return list(map(without_additions, now, then))
    return now


class Release:
    def __init__(self, folder):
        self.version, self.archive, self.backup = folder.name, folder / "data.tar.gz", folder / "backup.zip"
        kept = json.loads((folder / "answers.json").read_text(encoding="utf-8"))
        self.api_key, self.workspace_id = kept["api_key"], kept["workspace_id"]
        self.sessions, self.ids, self.answers = kept["sessions"], kept["ids"], kept["answers"]
        self.rows = kept["rows"]

    def unpack(self, data):
        data.mkdir(0o700)
        with tarfile.open(self.archive) as tar:
            tar.extractall(data, filter="tar")
        return data

    def session(self, server, name):
        return Session(server.as_token(self.api_key), {"id": self.sessions[name]})

    def check_answers(self, server, paths=None):
        member = sign_in(server, self.workspace_id)
        for path in paths or self.answers:
            assert without_additions(answer(member, path), self.answers[path]) == self.answers[path], path


def releases():
    """Oldest first."""
    folders = [path.parent for path in HOME.glob("*/answers.json")]
    return [Release(f) for f in sorted(folders, key=lambda f: Version(f.name))]
