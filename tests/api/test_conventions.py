import http.client
import json
from uuid import uuid4

import pytest
import sqlalchemy as sa

from roost.app import openapi_document
from roost.settings import MIB
from support.client import error, ok
from support.routes import TRIAL
from support.tenants import transaction

JSON = {"Content-Type": "application/json"}


def post(roost, content, headers=JSON):
    return roost.post("/v1/agents", content=content, headers=headers)


def test_unknown_routes_and_methods_get_the_error_envelope(roost):
    for path in ("/v1", "/v1/", "/v1/nothing", "/v1/agents/"):
        assert error(roost.get(path), 404)["code"] == "not_found"
    assert error(roost.post("/nothing"), 404)["code"] == "not_found"

    refused = roost.put("/v1/agents")

    assert error(refused, 405)["code"] == "invalid_request"
    assert refused.headers["Allow"] == "GET, POST"


def test_every_answer_has_its_own_request_id_and_is_not_cached(roost):
    answers = [roost.get(path) for path in ("/healthz", "/v1/agents", "/v1/agents/x", "/v1/nothing")]
    answers.append(roost.get("/healthz", headers={"Host": "elsewhere.example"}))

    assert len({answer.headers["x-request-id"] for answer in answers}) == len(answers)
    for answer in answers:
        assert answer.headers["Cache-Control"] == "no-store"
        assert answer.headers["X-Content-Type-Options"] == "nosniff"


def test_a_fault_gets_the_envelope_and_is_logged_under_the_request_id(own_roost):
    roost = own_roost()
    with transaction(roost) as tx:
        tx.execute(sa.text("ALTER TABLE agents RENAME TO gone"))

    answer = roost.get("/v1/agents")

    assert error(answer, 500)["code"] == "internal"
    assert "agents" not in answer.text
    roost.wait_for_output(f"(?s){answer.headers['x-request-id']}.*(no such table|does not exist)")
    roost.stop()
    roost.output.clear()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "body: is required"),
        (b"[]", "body: must be an object"),
        (b"{}", "name: is required"),
        (b'{"name": 1}', "name: Input should be a valid string"),
        (b'{"name": "a\\u0000"}', "name: must not contain"),
        (b'{"name": "a", "name": "b"}', "has the field 'name' twice"),
        (b'{"name": "a",}', "not valid JSON"),
        (b'{"name": "a"} {}', "not valid JSON"),
        (b'{"name": "a", "x": NaN}', "NaN"),
        (b'{"name": "a", "x": [-Infinity]}', "infinite"),
        (b'{"name": "a", "x": 1e999}', "infinite"),
        (b'{"name": "a", "x": %s}' % (b"9" * 5000), "too long"),
        (b'{"name": "\\ud800"}', "surrogate"),
        (b'{"name": "a", "\\udc00": 1}', "surrogate"),
        ('{"name": "見積"}'.encode("cp932"), "not UTF-8"),
        (b'{"name": "a", "x": %s}' % (b"[" * 64 + b"]" * 64), "64 levels"),
        (b"[" * MIB, "64 levels"),
        (b"[" + b"[]," * MIB + b"0]", "100000 JSON values"),
        (b"]" * MIB + b"[" * 2 * MIB, "not valid JSON"),
        (b"[" * 60 + b'"' + b'[\\"' * MIB, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_gets_400_with_the_cause(roost, content, message):
    refused = error(post(roost, content), 400)

    assert refused["code"] == "invalid_request"
    assert message in refused["message"]


def test_a_body_with_a_byte_order_mark_and_escapes_is_accepted(roost):
    headers = {"Content-Type": "Application/JSON; charset=UTF-8"}

    assert ok(post(roost, b'\xef\xbb\xbf{"name": "\\ud83d\\ude00"}\r\n', headers), 201)["name"] == "😀"


@pytest.mark.parametrize(
    "value",
    [json.loads("[" * 62 + "]" * 62), '\\"[{,' * 200_000],
    ids=["deepest allowed", "brackets inside a string"],
)
def test_an_unusual_but_valid_body_is_accepted(roost, value):
    trial = TRIAL | {"arguments": {"x": value}}

    ok(roost.post("/v1/function-trials", json=trial), 200)


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "application/x-www-form-urlencoded"}])
def test_a_body_not_declared_as_json_is_told_which_header_to_send(roost, headers):
    assert "Content-Type: application/json" in error(post(roost, b'{"name": "a"}', headers), 400)["message"]


@pytest.mark.parametrize(("path", "limit"), [("/v1/agents", 8 * MIB), ("/v1/auth/sign-in", 32 * 1024)])
def test_a_body_announced_as_too_large_is_refused_before_it_is_sent(roost, path, limit):
    connection = http.client.HTTPConnection("127.0.0.1", roost.port, timeout=20)
    headers = {"Authorization": f"Bearer {roost.api_key}", "Content-Length": str(limit + 1), **JSON}

    connection.request("POST", path, headers=headers)

    answer = connection.getresponse()
    assert answer.status == 400
    assert str(limit) in json.load(answer)["error"]["message"]
    connection.close()


def test_a_body_of_unknown_length_is_held_to_the_same_limit(roost):
    def padded(size):
        yield b'{"name":"a"}'
        yield b" " * (size - 12)

    ok(post(roost, padded(8 * MIB)), 201)
    assert "larger than" in error(post(roost, padded(8 * MIB + 1)), 400)["message"]


def test_a_client_that_sends_all_before_it_reads_still_gets_the_refusal(roost):
    connection = http.client.HTTPConnection("127.0.0.1", roost.port, timeout=20)
    headers = {"Authorization": f"Bearer {roost.api_key}", **JSON}

    connection.request("POST", "/v1/agents", b" " * 40 * MIB, headers)

    assert "larger than" in json.load(connection.getresponse())["error"]["message"]


def test_a_bad_id_is_named(roost):
    assert error(roost.get("/v1/agents/latest"), 400)["message"] == "agent_id: must be a UUID"
    error(roost.get(f"/v1/agents/{uuid4()}"), 404)


def test_only_known_host_names_are_served(own_roost):
    roost = own_roost(public_url="https://Roost.example.com", allow_host="a.internal, b.internal:8443")
    known = ["localhost", "LOCALHOST.:1", "10.1.2.3:80", "[::1]:8700", "roost.example.com", "a.internal:9"]

    for host in [*known, "b.internal"]:
        assert ok(roost.get("/healthz", headers={"Host": host})) == {"status": "ok"}
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "x.a.internal"):
        for path in ("/", "/v1/agents"):
            assert f"--allow-host {host}" in error(roost.get(path, headers={"Host": host}), 400)["message"]
    error(roost.get("/healthz", headers={"Host": "[::1"}), 400)


def test_the_openapi_document_describes_every_answer(roost):
    document = ok(roost.as_token(None).get("/openapi.json"))
    operations = {
        (path, method): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
    }

    assert document == openapi_document()
    assert len({operation["operationId"] for operation in operations.values()}) == len(operations)
    for (path, _), operation in operations.items():
        assert "422" not in operation["responses"]
        for status, answer in operation["responses"].items():
            if status not in ("204", "303"):
                assert all(content["schema"] for content in answer["content"].values()), path
        # These carry their credential in the body, in a cookie, or in a signed path.
        if path.startswith("/v1/") and not path.startswith(("/v1/auth/", "/v1/downloads/")):
            assert operation["security"] == [{"bearer": []}]
            assert {"400", "401"} <= set(operation["responses"])
    for reference in json.dumps(document).split('"#/components/schemas/')[1:]:
        assert reference.partition('"')[0] in document["components"]["schemas"]


@pytest.mark.one_server("it counts on the first request reaching one process")
@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/v1/agents", 200), ("PUT", "/v1/sessions", 405), ("GET", "/v1/no", 404)],
)
def test_a_servers_first_request_is_routed_like_any_other(own_roost, method, path, status):
    assert own_roost().http.request(method, path).status_code == status
