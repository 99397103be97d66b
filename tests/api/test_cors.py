from uuid import uuid4

import pytest

from support.client import error, ok

APP = "https://app.example.com"


def allow(roost, session, *origins):
    ok(roost.put(f"/v1/agents/{session.created['agent_id']}/security", json={"allowed_origins": origins}))


def preflight(roost, path, origin=APP):
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    return roost.as_token(None).http.options(path, headers=headers)


def cors_headers(response):
    return {name: value for name, value in response.headers.items() if name.startswith("access-control-")}


@pytest.mark.both_databases
def test_an_allowed_origin_passes_preflight_for_the_sessions_of_that_agent_alone(roost, model):
    session, of_another_agent = roost.chat(model), roost.chat(model)
    at_first = preflight(roost, session.path)

    allow(roost, session, APP)

    passed = preflight(roost, f"{session.path}/events")
    assert passed.status_code == 204
    assert cors_headers(passed) == {
        "access-control-allow-origin": APP,
        "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
        "access-control-allow-headers": (
            "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Subako-User-Agent, Kikuvi-Workspace"
        ),
        "access-control-expose-headers": "Retry-After, Idempotency-Replayed, x-request-id",
        "access-control-max-age": "600",
    }
    assert "allowed_origins" in error(at_first, 403)["message"]
    for path in (
        of_another_agent.path,
        f"/v1/sessions/{uuid4()}",
        "/v1/sessions/x",
        "/v1/sessions",
        "/v1/me",
    ):
        refused = preflight(roost, path)
        assert (error(refused, 403), cors_headers(refused)) == (error(at_first, 403), {})


def test_an_origin_matches_exactly_however_its_entry_was_spelt(roost, model):
    session = roost.chat(model)
    good = [APP, "http://localhost:5173", "http://[::1]", "http://a.example:443"]
    bad = ["http://app.example.com", f"{APP}:8443", f"{APP}.evil.example", "http://localhost", "null", "*"]

    def passing():
        return [origin for origin in good + bad if preflight(roost, session.path, origin).is_success]

    allow(roost, session, "https://App.Example.com:443", "http://[::1]:80", *good[1::2])
    assert passing() == good
    allow(roost, session, "*")
    assert passing() == good + bad


def test_every_answer_to_an_allowed_origin_can_be_read_errors_included(roost, model):
    session, origin = roost.chat(model), {"Origin": APP}
    allow(roost, session, APP)
    for headers in ({}, {"Origin": "https://other.example"}):
        unaffected = roost.get(session.path, headers=headers)
        assert (unaffected.status_code, unaffected.headers["Vary"]) == (200, "Origin")
        assert cors_headers(unaffected) == {}

    with session.stream(headers=origin) as stream:
        answers = [
            stream.response,
            roost.as_token("sbk_st_wrong").get(session.path, headers=origin),
            roost.post(f"{session.path}/events", json={}, headers=origin),
            roost.get(f"{session.path}/nowhere", headers=origin),
            roost.put(session.path, headers=origin),
            roost.delete(session.path, headers=origin),
        ]

    assert [answer.status_code for answer in answers] == [200, 401, 400, 404, 405, 204]
    for answer in answers:
        assert (answer.headers["Access-Control-Allow-Origin"], answer.headers["Vary"]) == (APP, "Origin")
