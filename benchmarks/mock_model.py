"""A Chat Completions server that costs almost nothing, so that it leaves the cores to what is measured.

Run as a program, it prints its port. Every reply is `REPLY`, in 50 chunks, unless the request says otherwise:

- `pace=N`: the chunks are N milliseconds apart.
- `linger=N`: a dot comes first, and another every N milliseconds, until the program gets SIGUSR1.
- `earlier=N`: the reply is a complaint, unless the request holds N earlier replies. The last one counts.
- `call=NAME`, in the last message: the reply is a call of that tool, with `ARGUMENTS`.
"""

import asyncio
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

WORDS = [f"w{n:02} " for n in range(50)]
REPLY = "".join(WORDS)
ARGUMENTS = {"target": "staging"}
TOKEN_BYTES = 4
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def _frame(data: str) -> bytes:
    body = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(body), body)


def _chunk(**fields: Any) -> bytes:
    base = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return _frame(json.dumps(base | fields))


def _delta(delta: dict[str, Any], finish: str | None = None) -> bytes:
    return _chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


_OPENING = _HEAD + _delta({"role": "assistant", "content": ""})
_WORDS = [_delta({"content": word}) for word in WORDS]


@dataclass(frozen=True)
class MockModel:
    """As much of `ScriptedModel` as the tests' client needs to publish an agent."""

    process: subprocess.Popen[str]
    url: str
    name: str = "mock"
    api_key: str = "unused"

    def base_url(self, _format: str) -> str:
        return self.url

    def release(self) -> None:
        """Ends the replies that linger now."""
        self.process.send_signal(signal.SIGUSR1)


@contextmanager
def running() -> Iterator[MockModel]:
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield MockModel(process, f"http://127.0.0.1:{int(process.stdout.readline())}/v1")
        finally:
            process.kill()


async def _linger(writer: asyncio.StreamWriter, gap_secs: float, release: asyncio.Event) -> None:
    dot, released = _delta({"content": "."}), asyncio.create_task(release.wait())
    while not released.done():
        writer.write(dot)
        await writer.drain()
        await asyncio.wait([released], timeout=gap_secs)


def _answer(body: bytes) -> tuple[list[bytes], str]:
    """Its chunks, and why it finishes."""
    if b"call=" in body and (tool := re.search(r"call=(\w+)", str(json.loads(body)["messages"][-1]))):
        function = {"name": tool[1], "arguments": json.dumps(ARGUMENTS)}
        call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
        return [_delta({"tool_calls": [call]})], "tool_calls"
    expected = re.findall(rb"earlier=(\d+)", body)
    if expected and (found := body.count(REPLY.strip().encode())) != int(expected[-1]):
        return [_delta({"content": f"The request held {found} earlier replies."})], "stop"
    return _WORDS, "stop"


def _usage(body: bytes, chunks: int) -> bytes:
    """It grows with the request, because a server decides by it when to compact."""
    prompt = len(body) // TOKEN_BYTES
    usage = {"prompt_tokens": prompt, "completion_tokens": chunks, "total_tokens": prompt + chunks}
    return _chunk(choices=[], usage=usage)


async def _reply(body: bytes, writer: asyncio.StreamWriter, release: asyncio.Event) -> None:
    writer.write(_OPENING)
    if gap := re.search(rb"linger=(\d+)", body):
        await _linger(writer, int(gap[1]) / 1000, release)
    chunks, finish = _answer(body)
    pace, due = re.search(rb"pace=(\d+)", body), time.monotonic()
    for chunk in chunks:
        if pace:
            due += int(pace[1]) / 1000  # by the clock, so that a late chunk does not delay the rest
            await asyncio.sleep(due - time.monotonic())
        writer.write(chunk)
        await writer.drain()
    writer.write(_delta({}, finish))
    writer.write(_usage(body, len(chunks)) + _frame("[DONE]") + b"0\r\n\r\n")


async def _serve(release: asyncio.Event, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"(?i)content-length: *(\d+)", head)[0]))
            await _reply(body, writer, release)
    writer.close()


async def _main() -> None:
    release = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, lambda: (release.set(), release.clear()))
    server = await asyncio.start_server(partial(_serve, release), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
