"""Marked words are put wherever something can hold them. Once it is deleted, no file has any."""

from functools import partial
from uuid import uuid4

import pytest

from roost.testing import Call, Thinking
from support.attachments import ENABLED
from support.box import EXEC, box_grant
from support.bundles import SKILL_MD, bundle
from support.client import Session, grant, ok
from support.forms import Shown
from support.purges import marked_in, purge_held, wait_for_purge
from support.stored import query
from support.tenants import stored_bytes
from support.vaults import Vault, bearer
from support.volume import Area, eventually, platform_grant

MARK = "zqj"
PLACES = {
    *("name", "rename", "label", "key", "forkname", "message", "long", "reply", "thinking", "argument"),
    *("result", "edit", "denial", "question", "answer", "app", "apptool", "described", "appresult"),
    *("filename", "attachment", "unsent", "path", "volume", "archived", "boxfile", "boxname", "billed"),
}
planted = partial(marked_in, mark=MARK)


def word(place):
    return f"{MARK}{place}0"


def keyed(client):
    """Each POST leaves a receipt."""
    client.http.event_hooks["request"].append(
        lambda request: request.headers.update({"Idempotency-Key": str(uuid4())})
    )
    return client


def everything_in_a_session(server, model, mcp, receiver):
    """Returns it, its fork, its replay, and one that never ran."""
    client, reply = keyed(server.as_user()), model.reply
    webhook = ok(client.post("/v1/webhooks", json={"url": receiver.url, "events": ["run.completed"]}))
    agent = client.agent(
        model,
        model={"context_window": 1_000_000},
        attachments=ENABLED,
        volume={"data": ENABLED},
        functions=[platform_grant("files")],
        sandboxes=[box_grant()],
        mcp=[grant(mcp, deploy="require_approval")],
        builtin={"ask_user": {"widgets": [{"type": "text"}]}},
    )
    idle = client.session(agent, metadata={word("key"): word("label")})
    session = client.session(agent, display_name=word("name"), metadata={"customer": word("billed")})
    ok(client.patch(session.path, json={"display_name": word("rename")}))
    ok(Area(server, session, "data").put(word("path"), word("volume").encode()))
    session.upload("unsent.txt", word("unsent").encode())
    tool = {"name": word("apptool"), "description": word("described"), "parameters": {"type": "object"}}
    app = {"name": word("app"), "lifetime": {"type": "never"}, "tools": [tool]}
    app_path = f"{session.path}/clients/{ok(client.post(f'{session.path}/clients', json=app))['id']}"

    reply(Thinking(word("thinking")), Call("mcp__crm__get_weather", {"city": f"{word('result')} " * 500}))
    reply(Call("mcp__crm__deploy", {"target": word("argument")}))
    reply(Call("mcp__crm__deploy", {"target": "production"}))
    reply(
        Call(
            "builtin__ask_user__ask",
            {"questions": [{"id": "a", "prompt": word("question"), "widget": "text"}]},
        )
    )
    reply(Call(f"client__{word('app')}__{word('apptool')}"))
    reply(Call(EXEC, {"command": f"echo {word('archived')} > kept"}))
    reply(word("reply"))
    long = " ".join(f"{word('long')}{number}" for number in range(5000))
    session.send(f"{word('message')} {long}", session.upload(word("filename"), word("attachment").encode()))
    session.deny(session.wait("approval_requested"), word("denial"))
    edit = {"arguments": {"target": word("edit")}, "scope": "session"}
    ok(session.decide(session.wait("approval_requested")["call_id"], "allow", **edit))
    ok(Shown(session).submit(a=word("answer")))
    call = f"{app_path}/calls/{session.wait('client_tool_dispatched')['call_id']}"
    ok(client.post(f"{call}/ack"))
    ok(
        client.post(
            f"{call}/result",
            json={"text": word("appresult")},
        )
    )
    session.wait("run_completed")
    assert any(result.get("kept") for result in session.events("tool_result"))
    ok(client.post(f"{session.path}/sandboxes/box/retire"))
    reply(Call(EXEC, {"command": f"echo {word('boxfile')} > {word('boxname')}"}))
    reply("Done.")
    session.ask("Again")
    deliveries = f"/v1/webhooks/{webhook['id']}/deliveries"
    ok(client.post(f"{deliveries}/{ok(client.get(deliveries))['items'][0]['id']}/resend"))

    at = {"seq": session.events("message_assistant")[-1]["seq"], "display_name": word("forkname")}
    forked = Session(client, ok(client.post(f"{session.path}/forks", json=at)))
    model.fail(400)
    replay = Session(client, ok(client.post(f"{session.path}/replays", json={})))
    replay.wait("run_failed")
    eventually(lambda: not query(server, "SELECT seq FROM unindexed_messages"))
    return session, forked, replay, idle


def backup_of(server, folder):
    server.command("backup", path := folder / f"{uuid4()}.zip")
    return path


@pytest.mark.one_server("it searches a single server's data directory")
def test_no_file_and_no_later_backup_holds_anything_of_a_deleted_session(
    own_roost, model, mcp, receiver, tmp_path
):
    server = own_roost(max_tool_result_chars=1000)
    sessions = everything_in_a_session(server, model, mcp, receiver)
    assert planted(server.data) == planted(backup_of(server, tmp_path)) == PLACES

    with purge_held(server):
        for session in sessions:
            ok(server.delete(session.path))
        assert query(server, "SELECT seq FROM events")
        assert planted(backup_of(server, tmp_path)) == {"billed"}

    eventually(lambda: planted(server.data) == {"billed"})
    in_usage = query(server, f"SELECT id FROM usage WHERE metadata LIKE '%{word('billed')}%'")
    assert stored_bytes(server).count(word("billed").encode()) == len(in_usage)
    assert planted(backup_of(server, tmp_path)) == {"billed"}

    sessions = everything_in_a_session(server, model, mcp, receiver)
    ok(server.delete(f"/v1/agents/{sessions[0].created['agent_id']}"))
    server.stop()

    assert planted(server.data) == {"billed"}
    assert query(server, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.both_databases
@pytest.mark.one_server("it searches a single server's data directory")
def test_nothing_is_left_of_other_things_that_were_deleted(own_roost, model, mcp, backend, tmp_path):
    server = own_roost()
    client = keyed(server.as_user())
    provider = client.provider(model, display_name=word("provider"))
    agent = client.agent(model, name=word("agent"), provider=provider, system_prompt=word("prompt"))
    vault = Vault(client, word("vault"), external_id=word("customer"), metadata={"a": word("label")})
    vault.add(mcp, bearer("a-token"), word("credential"))
    credential = Vault(client).add(mcp, bearer("a-token"), word("single"))
    files = {"SKILL.md": SKILL_MD.replace("Use for", word("skill")), "notes.txt": word("notes")}
    skill = ok(client.post("/v1/skills", content=bundle(files)))
    new = {"url": f"{mcp.url}/{word('webhook')}", "events": ["run.failed"]}
    webhook = ok(client.post("/v1/webhooks", json=new))
    workspace = ok(client.post("/v1/workspaces", json={"name": word("workspace")}))
    session = client.chat(model, functions=[platform_grant("files")], volume={"data": ENABLED})
    ok((area := Area(server, session, "data")).put("file", word("file").encode()))
    assert len(planted(backup_of(server, tmp_path))) == 13

    for path in (
        *(f"/v1/agents/{agent['id']}", f"/v1/model-providers/{provider['id']}", vault.path, credential),
        *(f"/v1/skills/{skill['skill_id']}", f"/v1/webhooks/{webhook['id']}", area.url("file")),
        f"/v1/workspaces/{workspace['id']}",
    ):
        ok(client.delete(path))

    assert planted(backup_of(server, tmp_path)) == set()
    wait_for_purge(server)
    assert MARK.encode() not in stored_bytes(server)
    eventually(lambda: not planted(server.data))
