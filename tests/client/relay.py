"""A proxy before the test's server that records requests, and loses, cuts or alters chosen ones."""

import json
import re
import socket
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.client import PATIENCE


@dataclass
class Seen:
    line: str  # "GET /v1/agents?limit=50"
    headers: dict
    body: bytes


class Relay:
    """Each fault is for the next request whose line matches its pattern."""

    def __init__(self, port):
        self.upstream = port
        self.seen = []
        self._faults = []
        self.streams = []
        self._arrived = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Exchange)
        self._server.relay = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def lose_answer(self, pattern):
        self._faults.append((pattern, {"lose": True}))

    def cut(self, pattern, after_bytes, then=lambda: None):
        self._faults.append((pattern, {"cut": after_bytes, "then": then}))

    def drop_streams(self):
        while self.streams:
            with suppress(OSError):
                self.streams.pop().shutdown(socket.SHUT_RDWR)

    def hold(self, pattern):
        """Until the event that this returns is set."""
        self._faults.append((pattern, {"hold": (gate := threading.Event())}))
        return gate

    def answer(self, pattern, status, body, **headers):
        """In the server's place."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._faults.append((pattern, {"answer": (status, named, data)}))

    def matching(self, pattern):
        return [seen for seen in self.seen if re.search(pattern, seen.line)]

    def wait_for(self, pattern, count=1):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.matching(pattern)) >= count, PATIENCE)

    def note(self, seen):
        with self._arrived:
            self.seen.append(seen)
            self._arrived.notify_all()
            found = (n for n, (pattern, _) in enumerate(self._faults) if re.search(pattern, seen.line))
            return {} if (n := next(found, None)) is None else self._faults.pop(n)[1]


class _Exchange(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def relay(self):
        relay, body = self.server.relay, self._body()
        headers = {name.lower(): value for name, value in self.headers.items()}
        fault = relay.note(Seen(f"{self.command} {self.path}", headers, body))
        if "/stream" in self.path:
            relay.streams.append(self.connection)
        if "hold" in fault:
            fault["hold"].wait(PATIENCE)
        with suppress(OSError, HTTPException):
            if "answer" in fault:
                status, extra, data = fault["answer"]
                self._head(status, [*extra.items(), ("content-length", len(data))])
                self.wfile.write(data)
                return
            with closing(HTTPConnection("127.0.0.1", relay.upstream, timeout=PATIENCE)) as upstream:
                headers.pop("transfer-encoding", None)
                upstream.request(self.command, self.path, body or None, headers)
                answer = upstream.getresponse()
                if not fault.get("lose"):
                    self._pass_on(answer, fault)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815

    def _pass_on(self, answer, fault):
        self._head(answer.status, [each for each in answer.getheaders() if each[0] != "transfer-encoding"])
        left = fault.get("cut", 2**62)
        while left and (piece := answer.read1(min(left, 2**16))):
            self.wfile.write(piece)
            left -= len(piece)
        if not left:
            fault["then"]()
            self.connection.shutdown(socket.SHUT_RDWR)

    def _head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def _body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body
