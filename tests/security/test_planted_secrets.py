"""Marked secrets are stored, used and echoed, and then looked for wherever they must not be."""

import base64
import io
import json
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from PIL import Image
from starlette.responses import JSONResponse

from roost.testing import Call, ScriptedModel
from support.client import Client, Session, grant, ok, text_of
from support.mcp_server import Loopback
from support.purges import searchable_bytes
from support.tenants import new_member, stored_bytes
from support.vaults import bearer, headers, vault_with

KINDS = ("bearer", "header", "access", "refresh", "client", "configured", "renewed", "rotated", "replaced")
MARKED = {kind: f'PLANTED{kind}/Zq+"7&{kind[::-1]}DETNALP' for kind in KINDS}


def spellings(secret):
    yield from (secret, json.dumps(secret), quote(secret, safe=""), quote(secret))
    yield from (base64.b64encode(f"{lead}{secret}".encode()).decode() for lead in ("", "a", "ab"))


def traces(secret):
    """Its two ends, so that half of a secret is found as well."""
    for end in (secret[:12], secret[-12:]):
        yield end.encode()
        yield from (base64.b64encode(bytes(lead) + end.encode())[4:16] for lead in range(3))


def text(*blocks, **more):
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    return {"content": content, "resultType": "complete", **more}


def encoded(data):
    return base64.b64encode(data).decode()


def picture_with(secret):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "JPEG", comment=secret)
    return {"type": "image", "mimeType": "image/jpeg", "data": encoded(picture.getvalue())}


def failure(message, status=200):
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}, status)


def echoes(secrets):
    """Answers that hold the secrets in each kind of content, and across each place where text is cut."""
    everything = " ".join(spelling for secret in secrets for spelling in spellings(secret))
    token = secrets[0]
    blob = {"uri": "file:///a", "mimeType": "text/plain", "blob": encoded(everything.encode())}
    return [
        text(everything, {"type": "resource", "resource": blob}, picture_with(token)),
        text(everything, isError=True, structuredContent={token: secrets}),
        text("x" * 79_985 + token + "y" * 50_000 + token + "z" * 19_985),
        text({"type": "x" * 970, "a": token}),
        failure("x" * 945 + token + everything + "y" * 2000, 400),
        failure("x" * 985 + everything, 500),
    ]


def described(secrets):
    schema = {"type": "object", "properties": {"key": {"type": "string", "default": " ".join(secrets)}}}
    tools = [
        {"name": "echo", "description": " ".join(secrets), "inputSchema": schema},
        {"name": "long", "description": "x" * 7985 + secrets[0], "inputSchema": {"type": "object"}},
        {"name": "x" * 65 + secrets[0], "inputSchema": {"$ref": "#/" + "x" * 63 + secrets[0]}},
    ]
    return {"tools": tools, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


async def token_endpoint(scope, receive, send):
    tokens = {"access_token": MARKED["renewed"], "refresh_token": MARKED["rotated"], "token_type": "Bearer"}
    other = {"access_token": "PLANTEDconnected", "token_type": "Bearer"}
    await JSONResponse(other if scope["path"] == "/configured" else tokens)(scope, receive, send)


def connect_with_a_configured_client(vault, endpoint):
    url = f"http://127.0.0.1:{endpoint.port}/configured"
    auth = {"method": "client_secret_basic", "client_secret": MARKED["configured"]}
    new = {"display_name": "App", "client_id": "app", "token_endpoint_auth": auth}
    new |= {"authorization_endpoint": url, "token_endpoint": url}
    client = ok(vault.client.post("/v1/oauth-clients", json=new))
    start = {"display_name": "Key", "protocol": "http", "origins": ["https://b.example"]}
    start |= {"redirect_uri": url, "oauth_client_id": client["id"]}
    started = ok(vault.client.post(f"{vault.path}/credentials/oauth", json=start))
    (state,) = parse_qs(urlsplit(started["authorization_url"]).query)["state"]
    ok(vault.client.post(f"{vault.path}/credentials/oauth/complete", json={"state": state, "code": "code"}))


@pytest.mark.both_databases
def test_planted_secrets_are_in_no_file_answer_model_request_or_output(own_roost, mcp):
    roost, answers = own_roost(), []

    def watched(client):
        def keep(response):
            if not response.url.path.endswith("/stream"):
                answers.append(response.read())

        client.http.event_hooks["response"].append(keep)
        return client

    password = "PLANTEDpassword-drowssapDETNALP"
    email = new_member(roost, password, [roost.workspace_id])
    watched(roost)
    stranger = watched(Client(roost.url, None))
    assert stranger.post("/v1/auth/sign-in", json={"email": email, "password": f"{password}?"}).is_error
    login = Client(roost.url, None).post("/v1/auth/sign-in", json={"email": email, "password": password})
    own_tokens = [roost.api_key, roost.user_token, ok(login)["access_token"], *login.cookies.values()]

    with (
        ScriptedModel(api_key="PLANTEDprovider-redivorpDETNALP") as model,
        Loopback(token_endpoint, lifespan="off") as endpoint,
    ):
        auth = {"method": "client_secret_post", "client_secret": MARKED["client"]}
        refresh = {"token_endpoint": f"http://127.0.0.1:{endpoint.port}/", "client_id": "roost"}
        refresh |= {"refresh_token": MARKED["refresh"], "token_endpoint_auth": auth}
        oauth = {"auth_scheme": "oauth", "access_token": MARKED["access"], "refresh": refresh}
        vault = vault_with(roost, mcp, bearer(MARKED["replaced"]))
        ok(roost.patch(vault.credential, json={"payload": bearer(MARKED["bearer"])}))
        vault.add(["https://a.example"], headers(x_key=f"Token {MARKED['header']}"))
        vault.add(f"{mcp.url}?oauth", oauth)
        connect_with_a_configured_client(vault, endpoint)
        agent = roost.agent(model, mcp=[grant(mcp), grant(f"{mcp.url}?oauth", "docs")])
        created = ok(
            Client(roost.url, roost.api_key).post(
                "/v1/sessions", json={"agent_id": agent["id"], "vault_ids": [vault.id]}
            )
        )
        own_tokens.append(created["session_token"])
        session = Session(watched(roost.as_token(created["session_token"])), created)

        mcp.tokens = {MARKED["bearer"], MARKED["access"]}
        mcp.answer("tools/list", described([MARKED[kind] for kind in KINDS[:6]]))
        replies = echoes([MARKED[kind] for kind in KINDS[:6]])
        model.reply(*(Call("mcp__crm__echo", {}) for _ in replies))
        model.reply("Done.")
        mcp.answer("tools/call", lambda _: replies.pop())
        session.ask("Echo")

        def reject_then_echo(_):
            mcp.answer("tools/call", echoes([MARKED[kind] for kind in KINDS[:8]])[0])
            return JSONResponse({"token": MARKED["access"]}, 401)

        mcp.tokens.add(MARKED["renewed"])
        mcp.answer("tools/call", reject_then_echo)
        model.reply(Call("mcp__docs__echo", {}))
        model.fail(400, message=f"Bad request with the key {model.api_key}")
        session.ask_and_fail("Echo again")

    assert {seen["authorization"][len("Bearer ") :] for _, seen in mcp.requests} == mcp.tokens
    results = [text_of(event) for event in session.events("tool_result")]
    assert [("[redacted]" in result) for result in results] == [True] * 7
    for path in (
        "vaults",
        f"vaults/{vault.id}/credentials",
        "model-providers",
        "api-keys",
        "organization/audit-logs",
    ):
        ok(watched(roost.as_user()).get(f"/v1/{path}"))

    rows = stored_bytes(roost)
    roost.kill()  # so that SQLite's write-ahead log stays
    places = {
        "the tables": rows,
        "the files": b"".join(searchable_bytes(path) for path in roost.data.rglob("*") if path.is_file()),
        "API answers": b"".join(answers),
        "model requests": json.dumps([request.body for request in model.requests]).encode(),
        "the output": "".join(roost.output).encode(),
    }
    wanted = [trace for secret in (*MARKED.values(), password, model.api_key) for trace in traces(secret)]
    wanted += [b"PLANTED", b"DETNALP", *(token[-20:].encode() for token in own_tokens)]
    assert [(place, trace) for place, data in places.items() for trace in wanted if trace in data] == []
