"""A session with one sandbox, followed through its life cycle."""

import io
import os
import secrets
import signal
import tarfile
from contextlib import suppress
from pathlib import Path

from roost.testing import Call
from support.client import ok, text_of
from support.usage import usage_rows
from support.volume import eventually

EXEC = "sandbox__box__exec"


def box_grant(name="box"):
    return {
        "name": name,
        "environment": {"type": "platform", "release": "2026"},
        "network": {"type": "none"},
        "default_policy": "allow",
    }


def workspace_of(server, session):
    """In a cluster, it is on whichever running worker has it."""
    found = (
        workspace
        for worker in getattr(server, "workers", ())
        if worker.running and not worker.frozen
        for workspace in worker.data.glob(f"leased/*/{session.id}.box/workspace")
    )
    return next(found, server.data / "sandboxes" / session.id / "box" / "workspace")


def _parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Box:
    """`suspend`, `retire`, `link` and `delete_archive` give the raw response."""

    def __init__(self, server, model, *other_grants):
        self._server, self._model = server, model
        self.session = server.chat(model, sandboxes=[box_grant(), *other_grants])
        self.path = f"{self.session.path}/sandboxes/box"
        self._nap = str(10**6 + secrets.randbelow(10**9))

    @property
    def workspace(self):
        return workspace_of(self._server, self.session)

    def run(self, *commands):
        """The results of calls that are made at once, joined."""
        self._model.reply(*(Call(EXEC, {"command": command}) for command in commands))
        self._model.reply("Done.")
        self.session.ask("Go")
        return "\n".join(map(text_of, self.session.events("tool_result")[-len(commands) :]))

    def begin_endless_call(self):
        self._model.reply(Call(EXEC, {"command": "touch begun; sleep infinity"}))
        self.session.send("Go")
        eventually(lambda: (self.workspace / "begun").exists())

    def leave_process(self):
        self.run(f"sleep {self._nap} > /dev/null 2>&1 &")
        eventually(self.has_process)

    def has_process(self):
        return self._process() is not None

    def break_instance(self):
        """Kills the server's child from which the process that was left descends."""
        pid = self._process()
        servers = [each.process.pid for each in getattr(self._server, "workers", [self._server])]
        while (parent := _parent_of(pid)) not in servers:
            pid = parent
        os.kill(pid, signal.SIGKILL)

    def _process(self):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if path.read_bytes() == f"sleep\0{self._nap}\0".encode():
                    return int(path.parent.name)
        return None

    def get(self):
        return ok(self._server.get(f"{self.session.path}/sandboxes"))["items"][0]

    def reach(self, status):
        return eventually(lambda: (shown := self.get())["status"] == status and shown)

    def suspend(self, **request):
        return self._server.post(f"{self.path}/suspend", **request)

    def retire(self, **request):
        return self._server.post(f"{self.path}/retire", **request)

    def link(self):
        return self._server.get(f"{self.path}/archive")

    def delete_archive(self):
        return self._server.delete(f"{self.path}/archive")

    def archived(self, link=None):
        """The regular files of the archive, by path."""
        link = link or ok(self.link())
        packed = self._server.as_token(None).get(link["url"]).content
        assert len(packed) == link["bytes"]
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as tar:
            return {member.name: tar.extractfile(member).read() for member in tar if member.isreg()}

    def used(self, kind):
        resources = [row["resource"] for row in usage_rows(self._server, kind)]
        return [each for each in resources if each["session_id"] == self.session.id]

    def on_disk(self):
        """By os.walk, which passes over a folder that is deleted meanwhile."""
        walk = os.walk(getattr(self._server, "home", self._server.data))
        return [place for place, folders, _ in walk if any(self.session.id in name for name in folders)]
