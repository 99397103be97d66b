"""Hugging Face, as far as a download needs it."""

import hashlib
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest

from support.client import PATIENCE


class _HubRequest(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        listing = re.match(r"/api/models/([^/]+/[^/]+)/tree/main", self.path)
        asked = listing or re.match(r"/([^/]+/[^/]+)/resolve/main/(.+)", self.path)
        files = self.server.repositories.get(asked and asked[1])
        if files is None:
            return self._answer(401, b"", {"X-Error-Code": "RepoNotFound"})
        if listing:
            entries = [{"type": "file", "path": name, "size": 1, "oid": "0" * 40} for name in files]
            return self._answer(200, orjson.dumps(entries), {})
        if asked[2] not in files:
            return self._answer(404, b"", {"X-Error-Code": "EntryNotFound"})
        etag = hashlib.sha256(asked[2].encode()).hexdigest()
        return self._answer(200, files[asked[2]], {"ETag": f'"{etag}"', "X-Repo-Commit": "1" * 40})

    def do_GET(self):
        body = self.do_HEAD()
        self.wfile.write(body[: len(body) // 2])
        self.server.flowing.wait(PATIENCE)
        self.wfile.write(body[len(body) // 2 :])

    def _answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    """A stand-in for Hugging Face. Fill `repositories` with {repository: {file name: bytes}}."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _HubRequest) as server:
        server.repositories, server.requests = {}, []
        server.flowing = threading.Event()  # clear it to hold each answer halfway
        server.flowing.set()
        home = tmp_path / "huggingface"
        server.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": home,
            "HF_HUB_CACHE": home / "hub",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": 1,
            "HF_HUB_DISABLE_TELEMETRY": 1,
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
    shutil.rmtree(home, ignore_errors=True)
