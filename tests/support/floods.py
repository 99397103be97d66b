"""Input far past the limits, and a server whose memory is too small to hold it."""

import asyncio
import itertools
import re
import resource
from pathlib import Path

from starlette.responses import StreamingResponse

from roost.settings import MIB
from roost.testing import Call
from support.client import error, grant, text_of
from support.stored import nodes_of

GIGABYTE = 1024 * MIB
MEMORY_CAP = 640 * MIB
JSON = {"Content-Type": "application/json"}


def cap_memory(server, size=MEMORY_CAP):
    """Past the cap, the kernel refuses the server's allocations."""
    for node in nodes_of(server):
        resource.prlimit(node.process.pid, resource.RLIMIT_DATA, (size, size))


def peak_memory(server):
    statuses = [Path(f"/proc/{node.process.pid}/status").read_text() for node in nodes_of(server)]
    return max(int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) for status in statuses) * 1024


class Flood:
    """Each method sends one flood, and gives what Roost said. `midway` is called while that is under way."""

    def __init__(self, roost, model, mcp, midway=lambda: None):
        self._roost, self._model, self._mcp, self._midway = roost, model, mcp, midway
        self._session = roost.chat(model, mcp=[grant(mcp)])
        self.sent = 0

    def declared_gigabyte(self):
        return self._post(self._gigabyte(), {"Content-Length": str(GIGABYTE)})

    def chunked_gigabyte(self):
        return self._post(self._gigabyte())

    def deep_arrays(self):
        return self._post(self._pieces([b"[" * 100_000, b"]" * 100_000]))

    def deep_objects(self):
        return self._post(self._pieces([b'{"a":' * 100_000, b"1" + b"}" * 100_000]))

    def endless_json_result(self):
        return self._call("application/json", b'{"result": {"content": [{"type": "text", "text": "')

    def endless_streamed_result(self):
        return self._call("text/event-stream", b"data: ")

    def _pieces(self, pieces):
        self.sent = 0
        for number, piece in enumerate(pieces):
            if number == 1:
                self._midway()
            self.sent += len(piece)
            yield piece

    def _gigabyte(self):
        start, middle, end = b'{"name": "'.ljust(MIB, b"a"), b"a" * MIB, b'"}'.rjust(MIB, b"a")
        return self._pieces([start, *[middle] * (GIGABYTE // MIB - 2), end])

    def _post(self, content, headers=None):
        answer = self._roost.post("/v1/agents", content=content, headers=JSON | (headers or {}))
        return error(answer, 400)["message"]

    def _call(self, media_type, start):
        pieces = self._pieces(itertools.chain([start], itertools.repeat(b"a" * MIB)))

        async def endless():
            while True:
                yield await asyncio.to_thread(next, pieces)

        self._mcp.answer("tools/call", lambda _: StreamingResponse(endless(), media_type=media_type))
        self._model.reply(Call("mcp__crm__deploy", {"target": "all"}))
        self._model.reply("Done.")
        assert self._session.ask("Deploy") == "Done."
        result = self._session.events("tool_result")[-1]
        assert result["is_error"]
        return text_of(result)


# Each flood, and part of what Roost must say to it.
FLOODS = {
    Flood.declared_gigabyte: "larger than the limit of 8388608 bytes",
    Flood.chunked_gigabyte: "larger than the limit of 8388608 bytes",
    Flood.deep_arrays: "deeper than the limit of 64 levels",
    Flood.deep_objects: "deeper than the limit of 64 levels",
    Flood.endless_json_result: "larger than the limit of 33,554,432 bytes",
    Flood.endless_streamed_result: "larger than the limit of 33,554,432 bytes",
}
