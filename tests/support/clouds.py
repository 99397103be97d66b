"""Azure, Bedrock and Vertex AI on loopback: their paths, credentials and framing, before a scripted model."""

import base64
import hashlib
import hmac
import json
import re
import struct
import time
import zlib
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote

import httpx2
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from support.mcp_server import Loopback

KEY = "cloud-api-key-0123"
AWS_ID, AWS_SECRET, AWS_SESSION = "AKIAEXAMPLE", "aws/secret+0123456789", "aws-session-token-0123"
CLIENT_SECRET = "entra~secret.0123"
PROJECT = "/v1/projects/acme/locations/us-east5"

_RSA = rsa.generate_private_key(65537, 2048)
SERVICE_ACCOUNT = {
    "type": "service_account",
    "project_id": "acme",
    "private_key_id": "0a1b2c",
    "private_key": _RSA.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode(),
    "client_email": "roost@acme.iam.gserviceaccount.com",
    "client_id": "1234567890",
    "auth_uri": "https://accounts.google.com/o/oauth2/auth",
    "token_uri": "https://oauth2.googleapis.com/token",
    "auth_provider_x509_cert_url": "https://www.googleapis.com/oauth2/v1/certs",
    "client_x509_cert_url": "https://www.googleapis.com/robot/v1/metadata/x509/roost",
    "universe_domain": "googleapis.com",
}
_PATHS = {
    r"/model/(?P<model>[^/]+)/invoke-with-response-stream": "/v1/messages",
    PROJECT + r"/publishers/anthropic/models/(?P<model>[^/]+):streamRawPredict": "/v1/messages",
    PROJECT + r"/endpoints/openapi/chat/completions": "/v1/chat/completions",
    r"/openai/deployments/(?P<model>[^/]+)/chat/completions": "/v1/chat/completions",
    r"/openai/v1/chat/completions": "/v1/chat/completions",
    r"/openai(/v1)?/responses": "/v1/responses",
    r"/anthropic/v1/messages": "/v1/messages",
}


@dataclass
class Received:
    path: str
    query: str
    headers: dict
    body: dict


def frame(headers, payload):
    packed = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    lengths = struct.pack(">II", 16 + len(packed) + len(payload), len(packed))
    content = lengths + zlib.crc32(lengths).to_bytes(4) + packed + payload
    return content + zlib.crc32(content).to_bytes(4)


def chunk(event):
    headers = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
    return frame(headers, json.dumps({"bytes": base64.b64encode(event).decode(), "p": "abc"}).encode())


def exception(kind, message):
    headers = {":message-type": "exception", ":exception-type": kind, ":content-type": "application/json"}
    return frame(headers, json.dumps({"message": message}).encode())


class Cloud(Loopback):
    """With a certificate it is at https://localhost, since Microsoft's library takes no other scheme."""

    def __init__(self, model, certificate=None):
        self.model = model
        self.calls, self.token_requests = [], []
        self.tokens = set()  # those that are good
        self.answers = []  # given before the model's
        super().__init__(self._serve, lifespan="off", ssl_certfile=certificate)
        self.origin = f"https://localhost:{self.port}" if certificate else f"http://127.0.0.1:{self.port}"

    async def _serve(self, scope, receive, send):
        request = Request(scope, receive)
        is_call = not re.search("token|openid", scope["path"])
        response = await (self._call if is_call else self._token)(request, await request.body())
        await response(scope, receive, send)

    async def _token(self, request, data):
        form, path = dict(parse_qsl(data.decode() or request.url.query)), request.url.path
        if path.endswith("openid-configuration"):
            root = f"{self.origin}/{path.split('/')[1]}"
            ends = {"authorization_endpoint": "oauth2/v2.0/authorize", "token_endpoint": "oauth2/v2.0/token"}
            return JSONResponse({name: f"{root}/{end}" for name, end in (ends | {"issuer": "v2.0"}).items()})
        if "assertion" in form:
            signed, _, signature = form["assertion"].rpartition(".")
            _RSA.public_key().verify(
                _decoded(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
            )
            form = json.loads(_decoded(signed.partition(".")[2]))
            is_known = form["iss"] == SERVICE_ACCOUNT["client_email"]
        else:
            is_known = CLIENT_SECRET in (form.get("client_secret"), request.headers.get("x-identity-header"))
        self.token_requests.append(form)
        if not is_known:
            return JSONResponse({"error": "invalid_grant", "error_description": "No such account"}, 400)
        self.tokens.add(token := f"bearer-token-{len(self.token_requests)}")
        lifetime = {"expires_in": 3600, "expires_on": int(time.time()) + 3600}
        return JSONResponse({"access_token": token, "token_type": "Bearer", **lifetime})

    async def _call(self, request, data):
        path, query = request.scope["raw_path"].decode(), request.scope["query_string"].decode()
        headers, body = dict(request.headers), json.loads(data or "{}")
        self.calls.append(Received(path, query, headers, dict(body)))
        is_bedrock = path.startswith("/model/")
        if not self._admits(path, query, headers, data):
            # AWS quotes the request whose signature it expected.
            said = {"message": f"The credentials do not match {headers}"}
            return JSONResponse(said if is_bedrock else {"error": said}, 403 if is_bedrock else 401)
        if self.answers:
            return self.answers.pop(0)
        routes = ((match, to) for pattern, to in _PATHS.items() if (match := re.fullmatch(pattern, path)))
        match, upstream = next(routes, (None, None))
        if not match or ("deployments" in path and "api-version" not in query):
            return JSONResponse({"error": {"code": "404", "message": "Resource not found"}}, 404)
        if "anthropic_version" in body and ("model" in body or (is_bedrock and "stream" in body)):
            return JSONResponse({"message": "Malformed input request: extraneous key"}, 400)
        name = unquote(match.groupdict().get("model") or "") or body["model"]
        if name != self.model.name:
            return _unknown_model(path, name)
        if not ("messages" in body or "input" in body):
            return JSONResponse({"error": {"message": "Missing required parameter: 'messages'."}}, 400)
        body = {key: value for key, value in body.items() if not key.startswith("anthropic_")}
        async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
            answer = await http.post(
                f"http://127.0.0.1:{self.model.port}{upstream}",
                json=body | {"model": name, "stream": True},
                headers={"authorization": f"Bearer {self.model.api_key}", "anthropic-version": "2023-06-01"},
            )
        if not (is_bedrock and answer.is_success):
            return Response(answer.content, answer.status_code, media_type=answer.headers["content-type"])
        return framed(*map(chunk, re.findall(rb"^data: (.*)$", answer.content, re.MULTILINE)))

    def _admits(self, path, query, headers, data):
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme == "AWS4-HMAC-SHA256":
            return _is_signed(path, query, headers, data)
        return given in (KEY, *self.tokens) or headers.get("api-key") == KEY


def framed(*frames):
    data = b"".join(frames)
    pieces = (data[at : at + 101] for at in range(0, len(data), 101))
    return StreamingResponse(pieces, media_type="application/vnd.amazon.eventstream")


def _unknown_model(path, name):
    if path.startswith("/model/"):
        return JSONResponse({"message": "The provided model identifier is invalid."}, 400)
    if path.startswith(PROJECT):
        return JSONResponse(
            [{"error": {"code": 404, "message": f"Publisher Model `{name}` not found."}}], 404
        )
    return JSONResponse({"error": {"code": "DeploymentNotFound", "message": "It does not exist."}}, 404)


def _decoded(text):
    return base64.urlsafe_b64decode(text + "==")


def _is_signed(path, query, headers, data):
    """Signature Version 4, worked out from the bytes that arrived, without botocore."""
    pattern = (
        rf"Credential={AWS_ID}/(\d+/us-east-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)"
    )
    if not (found := re.search(pattern, headers["authorization"])):
        return False
    scope, names, signature = found.groups()
    canonical = [
        "POST",
        quote(path),
        "&".join(sorted(f"{quote(name, '')}={quote(value, '')}" for name, value in parse_qsl(query))),
        "".join(f"{name}:{headers[name]}\n" for name in names.split(";")),
        names,
        hashlib.sha256(data).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{AWS_SECRET}".encode()
    for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex() == signature
