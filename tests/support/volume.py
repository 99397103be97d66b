"""A session's volume, through the API and as its functions see it."""

import re
import socket
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from support.client import PATIENCE, ok
from support.stored import nodes_of, volumes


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
    began = time.monotonic()
    while not (met := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, "it never happened"
        time.sleep(min(0.02 + waited / 10, 0.2))  # a check can cost more than the work that it waits for
    return met


@contextmanager
def uploading(server, url, declared, sent, method="PUT"):
    """An upload that has sent only part of what it declared."""
    head = f"{method} {url} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.api_key}\r\n"
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        connection.sendall(f"{head}Content-Length: {declared}\r\n\r\n".encode() + bytes(sent))
        yield connection


def memory(server, measure):
    statuses = [Path(f"/proc/{node.process.pid}/status").read_text() for node in nodes_of(server)]
    return sum(int(re.search(rf"{measure}:\s*(\d+) kB", status)[1]) for status in statuses) * 1024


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
