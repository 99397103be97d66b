"""Requests that check and then change, sent to both API nodes at once."""

from collections import Counter
from threading import Barrier

from roost.testing import Call, Gate, Text
from support.attachments import ENABLED, blobs_of
from support.client import Client, Session, grant, ok, text_of
from support.keys import bearer_of
from support.stored import query
from support.tenants import in_parallel, member_client, new_workspace
from support.volume import eventually


def race(cluster, request, times=6):
    """The answers to `request(node, number)`, which the nodes get in turn."""
    start = Barrier(times)

    def send(number):
        start.wait()
        return request(cluster.apis[number % 2], number)

    return in_parallel(send, times)


def statuses(answers):
    return Counter(answer.status_code for answer in answers)


def test_one_idempotency_key_has_one_effect(cluster, model):
    body, key = {"agent_id": cluster.agent(model)["id"]}, {"Idempotency-Key": model.base_url("anthropic")}

    sessions = race(cluster, lambda node, _: node.post("/v1/sessions", json=body, headers=key))
    agents = race(cluster, lambda node, _: node.post("/v1/agents", json={"name": "Once"}, headers=key))

    assert len({ok(answer)["id"] for answer in sessions}) == len({ok(answer)["id"] for answer in agents}) == 1


def test_messages_to_a_resting_session_start_one_run_that_reads_them_all(cluster, model):
    session, writing = cluster.chat(model), Gate()
    model.respond = lambda _: Text(writing, "Noted.")

    accepted = race(cluster, lambda node, number: Session(node, session.created).send(str(number)))
    writing.open()
    session.wait("run_completed")

    assert Counter(each["outcome"] for each in accepted) == {"new_run": 1, "steered": 5}
    assert sorted(text for role, text in model.requests[-1].transcript if role == "user") == list("012345")


def test_the_first_decision_wins_and_the_tool_runs_at_most_once(cluster, model, mcp):
    session = cluster.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Done.")
    session.send("Go")
    call_id = session.wait("approval_requested")["call_id"]

    answers = race(
        cluster, lambda node, n: Session(node, session.created).decide(call_id, "allow" if n < 4 else "deny")
    )
    session.wait("run_completed")

    assert statuses(answers) == {200: 1, 409: 5}
    assert len(mcp.calls) == sum(answer.is_success for answer in answers[:4])


def test_an_upload_goes_with_one_message(cluster, model):
    session = cluster.chat(model, attachments=ENABLED)
    model.reply("Read.")
    message = {"type": "input", "text": "See", "upload_ids": [session.upload("a.txt", b"a")["id"]]}

    answers = race(cluster, lambda node, _: node.post(f"{session.path}/events", json=message))

    assert statuses(answers) == {200: 1, 404: 5}
    assert text_of(session.wait("message_assistant")) == "Read."


def test_uploads_under_one_key_leave_one_file(cluster, model):
    session = cluster.chat(model, attachments=ENABLED)
    path, key = f"{session.path}/uploads?name=a.txt", {"Idempotency-Key": "once"}

    answers = race(cluster, lambda node, _: node.post(path, content=b"same", headers=key), 2)

    assert len({ok(answer)["id"] for answer in answers}) == 1
    eventually(lambda: blobs_of(cluster, session) == [b"same"])


def test_versions_published_together_are_numbered_in_turn(cluster, model):
    provider = cluster.provider(model)
    path = f"/v1/agents/{cluster.agent(model, provider=provider)['id']}/versions"
    config = {"format": "anthropic", "model": model.name, "max_tokens": 4096, "context_window": 200_000}

    def publish(node, number):
        version = {"model_provider_id": provider["id"], "model": config | {"max_tokens": 2000 + number}}
        return ok(node.post(path, json=version), 201)["version"]

    assert sorted(race(cluster, publish)) == [2, 3, 4, 5, 6, 7]


def test_no_session_outlives_the_agent_that_is_deleted_as_it_is_made(cluster, model):
    provider = cluster.provider(model)
    for _ in range(3):
        agent_id = cluster.agent(model, provider=provider)["id"]

        def request(node, number, agent_id=agent_id):
            if number == 0:
                return node.delete(f"/v1/agents/{agent_id}")
            return node.post("/v1/sessions", json={"agent_id": agent_id})

        deleted, *made = race(cluster, request)

        ok(deleted)
        assert set(statuses(made)) <= {201, 404}, [answer.text for answer in made]
        assert query(cluster, f"SELECT id FROM sessions WHERE agent_id = '{agent_id}'") == []


def test_two_administrators_who_remove_each_other_leave_one(cluster):
    workspace_id = new_workspace(cluster)
    members, admin = f"/v1/workspaces/{workspace_id}/members", cluster.as_user()
    pair = [member_client(cluster, [workspace_id]) for _ in range(2)]
    for member in pair:
        ok(admin.put(f"{members}/{member.id}", json={"role": "admin"}))
    ok(admin.delete(f"{members}/{ok(admin.get('/v1/me'))['user']['id']}"))

    answers = race(
        cluster, lambda node, n: Client(node.url, bearer_of(pair[n])).delete(f"{members}/{pair[1 - n].id}"), 2
    )

    assert sum(answer.is_success for answer in answers) == 1


def test_guesses_at_a_password_are_counted_across_nodes(cluster):
    guess = {"email": "nobody-at-all@example.com", "password": "wrong"}

    answers = race(cluster, lambda node, _: node.as_token(None).post("/v1/auth/sign-in", json=guess), 12)

    assert statuses(answers) == {401: 10, 429: 2}
