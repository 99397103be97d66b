"""What a caller is told of a name that the route does not know. `test_every_route.py` tries each route."""

import pytest

from support.client import error, ok
from support.routes import APP


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (
            "metadata.customer=nobody",
            "metadata.customer: is not a known parameter (did you mean metadata[customer]?)",
        ),
        ("agentId=1", "agentId: is not a known parameter (did you mean agent_id?)"),
        ("q=refund", "q: is not a known parameter (known here: agent_id, created_by, state, search, limit,"),
        ("state=idle&state=waiting", "state: is given twice"),
        ("limit[]=1", "limit[]: is not a known parameter (did you mean limit?)"),
    ],
)
def test_a_filter_that_would_be_ignored_is_refused(roost, query, message):
    assert error(roost.get(f"/v1/sessions?{query}"), 400)["message"].startswith(message)


def test_a_list_that_has_no_metadata_refuses_that_filter(roost):
    assert "metadata[a]: is not a known" in error(roost.get("/v1/agents?metadata[a]=b"), 400)["message"]


def test_a_misspelt_budget_or_token_makes_no_session(roost, model):
    agent = roost.agent(model)
    misspelt = {"session_tokens": {"scopes": ["read"]}, "budgets": {"tokens": 10}}

    refused = error(roost.post("/v1/sessions", json={"agent_id": agent["id"], **misspelt}), 400)

    assert refused["message"] == (
        "session_tokens: is not a known field (did you mean session_token?); "
        "budgets: is not a known field (did you mean budget?)"
    )
    assert ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"] == []


def test_the_nearest_field_is_one_of_the_same_object_and_of_the_same_kind(roost, model):
    session = roost.chat(model)

    def refusal(method, path, body):
        return error(roost.http.request(method, session.path + path, json=body), 400)["message"]

    patch = {"display_name": "A", "metadata": {}}
    assert refusal("PATCH", "", patch) == "metadata: is not a known field (known here: display_name)"
    lifetime = {"type": "ttl", "data": {"second": 60}}
    assert refusal("POST", "/clients", APP | {"lifetime": lifetime}).startswith(
        "lifetime.data.second: is not a known field (did you mean seconds?)"
    )
    assert "did you mean message?" in refusal("POST", "/approvals/c", {"decision": "deny", "mesage": "No"})
    assert "did you mean" not in refusal("POST", "/approvals/c", {"decision": "allow", "message": "Yes"})


def test_a_route_with_no_body_takes_an_empty_one_and_no_other(roost, model):
    session = roost.chat(model)

    ok(roost.post(f"{session.path}/cancel", json={}), 200)
    error(roost.http.request("DELETE", session.path, json={"dry_run": True}), 400)

    assert session.get()["status"] == "idle"


def test_a_stranger_is_not_told_the_names(roost):
    error(roost.as_token(None).get("/v1/sessions?agentId=1"), 401)
