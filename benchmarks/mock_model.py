"""A Chat Completions server that costs almost nothing, so that it leaves the cores to what is measured.

Run as a program, it prints its port. Every reply is `REPLY`, in 50 chunks.
"""

import asyncio
import json
import re
from contextlib import suppress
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


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.findall(rb"(?i)content-length: *(\d+)", head)[0]))
            for data in _WRITES:
                writer.write(data)
                await writer.drain()
    writer.close()


async def _main() -> None:
    server = await asyncio.start_server(_serve, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
