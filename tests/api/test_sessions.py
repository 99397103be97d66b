from uuid import uuid4

import pytest

from roost.testing import Call, Gate
from support.client import Session, error, grant, ok
from support.tenants import key_client, other_workspace

pytestmark = pytest.mark.both_databases


def ids(page):
    return [item["id"] for item in page["items"]]


def test_a_new_session_is_idle_and_records_who_started_it(roost, model):
    agent = roost.agent(model, name="Support")
    by_key = roost.session(agent, display_name="見積もり", metadata={"customer": "a"})
    by_user = roost.as_user().session(agent)

    got = by_key.get()
    assert by_key.created["session_token"].startswith("sbk_st_")
    assert {key: got[key] for key in by_key.created if key in got}.items() <= by_key.created.items()
    assert (got["display_name"], got["display_name_author"]) == ("見積もり", "user")
    assert (got["status"], got["waiting_for"], got["metadata"]) == ("idle", None, {"customer": "a"})
    assert (got["agent_name"], got["attachments"]) == ("Support", {"type": "disabled"})
    assert got["created_by"].keys() == {"type", "api_key_id", "label"}
    assert by_user.get()["created_by"]["primary_email"] == "admin@example.com"
    assert (by_user.get()["display_name"], by_user.get()["metadata"]) == ("", {})
    listed = ok(roost.as_user().get("/v1/sessions", params={"agent_id": agent["id"]}))
    assert listed["items"] == [by_user.get(), got]


def test_sessions_are_filtered_by_all_the_metadata_given(roost, model):
    agent, tenant = roost.agent(model), str(uuid4())
    a, b, _ = (
        roost.session(agent, metadata=metadata)
        for metadata in ({"tenant": tenant, "tier": "金"}, {"tenant": tenant}, {"tier": "金"})
    )

    def find(**query):
        return ok(roost.get("/v1/sessions", params={"metadata[tenant]": tenant, **query}))

    assert ids(find()) == [b.id, a.id]
    assert ids(find(**{"metadata[tier]": "金"})) == [a.id]
    assert ids(find(after=find(limit=1)["next_cursor"])) == [a.id]


def found(client, **query):
    return ids(ok(client.get("/v1/sessions", params=query)))


def test_sessions_are_filtered_by_state_and_the_waiting_ones_are_counted(roost, model, mcp):
    team = other_workspace(roost)
    agent = team.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    idle, asking, with_app, thinking = (team.session(agent) for _ in range(4))
    model.reply(Call("mcp__crm__deploy", {"target": "staging"}))
    asking.send("Ship it")
    asking.wait("approval_requested")
    zoom = {"name": "zoom", "description": "Zooms.", "parameters": {"type": "object"}}
    joining = {"name": "map", "lifetime": {"type": "never"}, "tools": [zoom]}
    ok(team.post(f"{with_app.path}/clients", json=joining))
    model.reply(Call("client__map__zoom", {}))
    with_app.send("Closer")
    with_app.wait("client_tool_dispatched")
    gate = Gate()
    model.reply(gate, "Done.")
    thinking.send("Think")

    assert found(team, state="idle") == [idle.id]
    assert found(team, state="working") == [thinking.id, with_app.id]
    assert found(team, state="waiting") == [asking.id]
    assert ok(team.get("/v1/sessions/waiting-count")) == {"count": 1}
    stranger = other_workspace(roost)
    assert ok(stranger.get("/v1/sessions/waiting-count")) == {"count": 0}
    assert found(stranger, state="working") == found(stranger, search=idle.id) == []

    gate.open()
    thinking.wait_for_end()
    asking.cancel()
    with_app.cancel()
    assert found(team, state="working") == found(team, state="waiting") == []
    assert ok(team.get("/v1/sessions/waiting-count")) == {"count": 0}
    assert "state" in error(team.get("/v1/sessions?state=busy"), 400)["message"]


def test_sessions_are_found_by_who_started_them_and_by_part_of_their_name(roost, model):
    agent, user = roost.agent(model), roost.as_user()
    invoice = user.session(agent, display_name="ÉTÉ のｾｲｷｭｳ書 Q3")
    sale = key_client(roost).session(agent, display_name="50% off")
    renamed = user.session(agent, display_name="Draft")
    ok(roost.patch(renamed.path, json={"display_name": "Final q3"}))
    roost.session(agent, display_name="\ufdfa" * 200)  # folds to 18 times its length

    def find(**query):
        return found(roost, agent_id=agent["id"], **query)

    assert find(created_by=invoice.get()["created_by"]["user_id"]) == [renamed.id, invoice.id]
    assert find(created_by=sale.get()["created_by"]["api_key_id"]) == [sale.id]
    assert find(created_by=str(uuid4())) == find(search="draft") == find(search="_") == []
    assert find(search="été") == find(search="セイキュウ") == [invoice.id]
    assert find(search="\uff31\uff13") == [renamed.id, invoice.id]
    assert find(search="q3", state="idle", after=renamed.id) == [invoice.id]
    assert find(search="%") == find(search=sale.id.upper()) == [sale.id]
    for search in ("a\0", "x" * 201):
        assert "search" in error(roost.get("/v1/sessions", params={"search": search}), 400)["message"]


def test_a_session_that_cannot_be_made_names_the_cause(roost, model):
    agent, vault = roost.agent(model), str(uuid4())
    unpublished = ok(roost.post("/v1/agents", json={"name": "Draft"}))
    cases = [
        ({"agent_id": str(uuid4())}, 404, "agent"),
        ({"agent_id": "nope"}, 400, "agent_id"),
        ({"agent_id": unpublished["id"]}, 400, "no published version"),
        ({"display_name": "x" * 201}, 400, "display_name"),
        ({"display_name": "a\0"}, 400, "display_name"),
        ({"metadata": {"subako_x": "1"}}, 400, "reserved"),
        ({"metadata": {"Upper": "1"}}, 400, "metadata"),
        ({"metadata": {f"k{n}": "" for n in range(51)}}, 400, "metadata"),
        ({"vault_ids": [vault]}, 404, vault),
        ({"vault_ids": [vault, vault]}, 409, "more than once"),
        ({"vault_ids": [str(uuid4()) for _ in range(11)]}, 400, "vault_ids"),
    ]
    for fields, status, words in cases:
        assert (
            words
            in error(roost.post("/v1/sessions", json={"agent_id": agent["id"]} | fields), status)["message"]
        )
    assert ids(ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))) == []


def test_a_replayed_creation_gives_a_receipt_without_the_secret(roost, model):
    body, key = {"agent_id": roost.agent(model)["id"]}, {"Idempotency-Key": str(uuid4())}

    created = ok(roost.post("/v1/sessions", json=body, headers=key), 201)
    receipt = ok(roost.post("/v1/sessions", json=body, headers=key), 200)
    minted = ok(roost.post(f"/v1/sessions/{created['id']}/tokens", headers=key), 201)
    mint_receipt = ok(roost.post(f"/v1/sessions/{created['id']}/tokens", headers=key), 200)

    assert receipt.keys() ^ created.keys() == {"session_token"}
    assert receipt["id"] == created["id"]
    assert minted.keys() ^ mint_receipt.keys() == {"session_token"}
    assert mint_receipt.keys() == {"id", "session_id", "expires_at", "scopes"}


def test_renaming_is_logged(roost, model):
    session = roost.session(roost.agent(model), display_name="Old")

    renamed = ok(roost.patch(session.path, json={"display_name": "New"}))

    assert renamed == session.get()
    assert renamed["display_name"] == "New"
    (event,) = session.events("session_display_name_changed")
    assert (event["display_name"], event["author"]) == ("New", "user")


def test_a_session_token_opens_its_own_session_and_nothing_else(roost, model):
    agent = roost.agent(model)
    own, other = roost.session(agent), roost.session(agent)
    holder = roost.as_token(own.created["session_token"])
    model.reply("Hello.")

    assert Session(holder, own.created).ask("Hi") == "Hello."
    error(holder.get(other.path), 404)
    error(holder.post(f"{other.path}/cancel"), 404)
    error(holder.post(f"{own.path}/tokens"), 401)
    error(holder.post(f"{other.path}/tokens"), 404)
    error(holder.get("/v1/sessions"), 401)
    ok(roost.delete(own.path), 204)
    error(holder.get(own.path), 401)
