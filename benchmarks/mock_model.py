"""A Chat Completions server that costs almost nothing, so that it leaves the cores to what is measured.

Run as a program, it prints its port. Every reply is `REPLY`, in 50 chunks. If the request says
`linger=N`, a dot comes first, and another every N milliseconds, until the program gets SIGUSR1.
"""

import asyncio
import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

WORDS = [f"w{n:02} " for n in range(50)]
REPLY = "".join(WORDS)
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def _frame(data: str) -> bytes:
    body = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(body), body)


def _chunk(**fields: Any) -> bytes:
    base = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return _frame(json.dumps(base | fields))


def _delta(delta: dict[str, str], finish: str | None = None) -> bytes:
    return _chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


_USAGE = {"prompt_tokens": 10, "completion_tokens": len(WORDS), "total_tokens": len(WORDS) + 10}
_WRITES = [
    _HEAD + _delta({"role": "assistant", "content": ""}),
    *(_delta({"content": word}) for word in WORDS),
    _delta({}, "stop"),
    _chunk(choices=[], usage=_USAGE) + _frame("[DONE]") + b"0\r\n\r\n",
]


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


async def _serve(release: asyncio.Event, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"(?i)content-length: *(\d+)", head)[0]))
            writer.write(_WRITES[0])
            if gap := re.search(rb"linger=(\d+)", body):
                await _linger(writer, int(gap[1]) / 1000, release)
            for data in _WRITES[1:]:
                writer.write(data)
                await writer.drain()
    writer.close()


async def _main() -> None:
    release = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, lambda: (release.set(), release.clear()))
    server = await asyncio.start_server(partial(_serve, release), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
