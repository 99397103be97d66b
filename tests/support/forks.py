"""Forks, and the versions to fork or replay onto."""

from support.client import Session, ok


def fork(session, message, **fields):
    created = session.client.post(f"{session.path}/forks", json={"seq": message["seq"], **fields})
    forked = Session(session.client, ok(created, 201))
    while forked.wait("session_forked", "run_failed")["type"] != "session_forked":
        pass
    return forked


def republish(roost, session, **changes):
    path = f"/v1/agents/{session.created['agent_id']}/versions"
    first = ok(roost.get(f"{path}/1"))
    version = first["config"] | {"model_provider_id": first["model_provider_id"]} | changes
    return ok(roost.post(path, json=version), 201)["version"]
