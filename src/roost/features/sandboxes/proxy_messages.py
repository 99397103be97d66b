"""The parts of HTTP that the proxy parses. Bodies pass unread, since a connection serves one request."""

import re
from asyncio import LimitOverrunError, StreamReader, StreamWriter
from dataclasses import dataclass
from urllib.parse import urlsplit

MAX_HEAD_BYTES = 64 * 1024

_REQUEST_LINE = re.compile(r"([A-Z-]+) ([^\x00-\x20\x7f]+) (HTTP/1\.[01])")
_HOST = re.compile(r"[a-z0-9_.:-]{1,254}")
_INTERIM = re.compile(r"HTTP/1\.1 1(?!01)\d\d")


@dataclass
class Refusal(Exception):
    status: int
    reason: str

    def response(self) -> bytes:
        """The reason is in the status line too, which is all that some programs show."""
        reason = self.reason.encode("ascii", "replace")
        return (
            b"HTTP/1.1 %d %b\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n"
            b"Connection: close\r\n\r\n%b\n" % (self.status, reason, len(reason) + 1, reason)
        )


@dataclass(frozen=True, slots=True)
class Request:
    host: str
    port: int
    forwarded: bytes | None  # the head to send on, or None for a tunnel


async def head(reader: StreamReader) -> list[str]:
    """Reads a request's or a response's head, and returns its lines without the empty one."""
    lines: list[str] = []
    size = 0
    while size <= MAX_HEAD_BYTES:
        try:
            line = await reader.readuntil(b"\n")
        except LimitOverrunError:
            break
        size += len(line)
        if text := line.rstrip(b"\r\n").decode("latin-1"):
            lines.append(text)
        elif lines:
            return lines
    raise Refusal(431, f"The headers of a request or a response may have {MAX_HEAD_BYTES} bytes.")


def request(lines: list[str]) -> Request:
    wrong = Refusal(400, "The proxy takes CONNECT HOST:PORT, or a request for a whole http:// URL.")
    if not (found := _REQUEST_LINE.fullmatch(lines[0])):
        raise wrong
    method, target, version = found.groups()
    tunnel = method == "CONNECT"
    try:
        url = urlsplit(f"http://{target}" if tunnel else target)
        host, port = url.hostname or "", 80 if url.port is None and not tunnel else url.port
    except ValueError:
        raise wrong from None
    if url.scheme != "http" or not port or not _HOST.fullmatch(host):
        raise wrong
    if tunnel:
        return Request(host, port, None)
    path = target[len("http://") + len(url.netloc) :]
    start = [f"{method} /{path.removeprefix('/')} {version}", f"Host: {url.netloc.rpartition('@')[2]}"]
    return Request(host, port, _closing(start + _without(lines[1:], "host:", "proxy-")))


async def pass_response_head(source: StreamReader, target: StreamWriter) -> None:
    """Adds `Connection: close`.

    Otherwise the client might send this server a request that is meant for another.
    """
    try:
        while _INTERIM.match((lines := await head(source))[0]):
            target.write(_joined(lines))
            await target.drain()
    except EOFError:
        raise Refusal(502, "The server closed the connection without an answer.") from None
    target.write(_closing(lines))


def _closing(lines: list[str]) -> bytes:
    return _joined([*_without(lines, "connection:", "keep-alive:"), "Connection: close"])


def _without(lines: list[str], *starts: str) -> list[str]:
    return [line for line in lines if not line.lower().startswith(starts)]


def _joined(lines: list[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")
