"""A session's volume, through the API and as its functions see it."""

import time
from urllib.parse import quote

from support.client import PATIENCE, ok
from support.stored import volumes


def platform_grant(package):
    return {"name": package, "source": {"type": "platform", "package": package}, "default_policy": "allow"}


def with_volume(server, model, *packages, data=True):
    """A session whose agent is granted these platform packages. It has `.tmp` and `.data`."""
    session = server.chat(
        model,
        functions=[platform_grant(package) for package in packages or ["files"]],
        volume={"data": {"type": "enabled" if data else "disabled"}},
    )
    session.tmp, session.data = Area(server, session, "tmp"), Area(server, session, "data")
    return session


def eventually(condition):
    """For what a sweep does, which logs no event."""
    deadline = time.monotonic() + PATIENCE
    while not (met := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return met


class Area:
    """`put`, `get`, `delete` and `list` give the raw response. `directory` is what a function is given."""

    def __init__(self, server, session, name):
        self._client = session.client
        self.path = f"{session.path}/volume/{name}"
        self.directory = volumes(server) / session.id / name

    def url(self, path):
        return f"{self.path}/{quote(path, safe='').replace('.', '%2E')}"

    def put(self, path, content=b"x"):
        return self._client.put(self.url(path), content=content)

    def get(self, path):
        return self._client.get(self.url(path))

    def delete(self, path):
        return self._client.delete(self.url(path))

    def list(self, **query):
        return self._client.get(self.path, params=query)

    def paths(self, **query):
        return [entry["path"] for entry in ok(self.list(**query))["entries"]]
