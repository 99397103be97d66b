"""Skills are kept version by version, pinned by sessions, and read by the model on demand."""

import io
import tarfile

import pytest

from roost.testing import Call
from support.bundles import SKILL_MD, bundle, entry, skill_grant, upload_skill
from support.client import FORMATS, Client, error, ok
from support.stored import blob_folders, in_data
from support.tenants import audited, in_parallel, other_workspace
from support.volume import eventually

READ = "skill__expenses__read"


def read(session, model, tool=READ, **arguments):
    """What the model is told."""
    model.reply(Call(tool, arguments))
    model.reply("Done.")
    session.ask("Go")
    return model.requests[-1].transcript[-1][1]


@pytest.mark.both_databases
def test_a_skill_follows_its_newest_version_and_every_change_is_audited(roost):
    client = other_workspace(roost)
    first = upload_skill(client)
    skill_id, path = first["skill_id"], f"/v1/skills/{first['skill_id']}"
    newer = {"SKILL.md": "---\nname: travel\ndescription: Trips.\n---\n"}

    later = in_parallel(lambda _: upload_skill(client, newer, skill_id), 3)
    skill = ok(client.patch(path, json={"display_name": "出張"}))

    assert sorted(version["version"] for version in later) == [2, 3, 4]
    assert (skill["name"], skill["description"], skill["latest_version"]) == ("travel", "Trips.", 4)
    assert skill["updated_at"] == ok(client.get(f"{path}/versions/4"))["created_at"]
    assert ok(client.get("/v1/skills", params={"search": "出"}))["items"] == [skill] == [ok(client.get(path))]
    assert [each["version"] for each in ok(client.get(f"{path}/versions"))["items"]] == [4, 3, 2, 1]
    assert ok(client.get(f"{path}/versions/1")) == first
    for absent in (f"{path}/versions/5", f"{path}/versions/{2**70}", f"/v1/functions/{skill_id}"):
        error(client.get(absent), 404)
    error(roost.get(path), 404)

    ok(client.delete(path), 204)
    error(client.get(path), 404)
    log = audited(roost, subject=skill_id)
    assert [row["action"] for row in log] == ["skill_published"] * 4 + ["skill_renamed", "skill_deleted"]
    assert log[0]["details"] == {"version": 1, "bundle_bytes": first["bundle_bytes"]}


def test_an_upload_that_is_sent_again_makes_one_skill(roost):
    client = other_workspace(roost)

    def send(text):
        content = bundle({"SKILL.md": SKILL_MD, "a": text})
        return client.post("/v1/skills", content=content, headers={"Idempotency-Key": "once"})

    assert ok(send("a"), 201) == ok(send("a"), 201)
    error(send("b"), 409)
    assert len(ok(client.get("/v1/skills"))["items"]) == 1


def test_the_bundle_link_needs_no_token_and_gives_the_files_byte_for_byte(roost):
    saved = SKILL_MD.encode("utf-16")
    content = bundle({"x/skill.md": saved, "x/.DS_Store": ""}, entry("x/run.sh", mode=0o4777))
    version = ok(roost.post("/v1/skills", content=content))

    link = ok(roost.get(f"/v1/skills/{version['skill_id']}/versions/1/bundle"))
    packed = Client(roost.url, None).get(link["url"]).content

    assert len(packed) == link["bytes"] == version["bundle_bytes"]
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        assert [(each.name, each.mode) for each in tar] == [("SKILL.md", 0o644), ("run.sh", 0o755)]
        assert tar.extractfile("SKILL.md").read() == saved


@pytest.mark.parametrize("format", FORMATS)
def test_the_model_sees_the_description_and_reads_the_rest_on_demand(roost, model, format):
    saved = SKILL_MD.replace("\n", "\r\n").encode("utf-16")
    version = upload_skill(roost, {"SKILL.md": saved, "data/rates.csv": "東京,1\n"})
    session = roost.chat(model, format, skills=[skill_grant(version)])

    told = read(session, model)

    assert model.requests[0].tools == [READ]
    assert "経費の精算。Use for receipts." in str(model.requests[0].body["tools"])
    assert "Read the rates" not in str(model.requests[0].body)
    assert model.requests[1].body["tools"] == model.requests[0].body["tools"]
    assert SKILL_MD in told
    assert "data/rates.csv (9 bytes)" in told


def test_files_are_listed_and_paged_and_nothing_else_can_be_read(roost, model):
    files = {f"forms/{number:03}.txt": "" for number in range(200)} | {"Guide.md": "one\ntwo\nthree\n"}
    session = roost.chat(model, skills=[skill_grant(upload_skill(roost, files))])

    assert "201 other files" in read(session, model)
    assert read(session, model, path="./guide.md", offset=2, limit=1).startswith("two\n[Lines 2-2 of 3.")
    assert read(session, model, path="forms/", offset=200) == "forms/199.txt (0 bytes)\n"
    assert read(session, model, path=".", limit=1).startswith("Guide.md (14 bytes)\n[Lines 1-1 of 202.")
    assert "no file or folder" in read(session, model, path="../../../../../../secret.key")


@pytest.mark.both_databases
def test_a_path_that_would_take_long_to_normalize_is_refused_by_its_length(roost, model):
    session = roost.chat(model, skills=[skill_grant(upload_skill(roost))])

    assert "at most 4096 characters" in read(session, model, path="a" + "\u0301\u0316" * 32_000)


def test_a_session_keeps_the_version_that_it_began_with(roost, model):
    first = upload_skill(roost, {"n": "one"})
    agent = roost.agent(model, skills=[skill_grant(first), skill_grant(first, "old", number=1)])
    early = roost.session(agent)
    upload_skill(roost, {"n": "two"}, first["skill_id"])
    late = roost.session(agent)

    assert read(early, model, path="n") == "one"
    assert read(late, model, path="n") == "two"
    assert read(late, model, "skill__old__read", path="n") == "one"


@pytest.mark.both_databases
def test_a_grant_must_name_a_version_in_the_workspace_and_then_holds_its_skill(roost, model):
    version = upload_skill(roost)
    agent = f"/v1/agents/{roost.agent(model, skills=[skill_grant(version)])['id']}"
    current = ok(roost.get(f"{agent}/versions"))["items"][0]
    usual = {"model_provider_id": current["model_provider_id"], "model": current["config"]["model"]}
    source = {"type": "workspace", "function_id": version["skill_id"], "version": {"type": "latest"}}

    for cause, grants in [
        ("not in this workspace", {"skills": [skill_grant(upload_skill(other_workspace(roost)))]}),
        ("the newest is 1", {"skills": [skill_grant(version, number=2**70)]}),
        ("names a function", {"functions": [{"name": "f", "source": source, "default_policy": "allow"}]}),
    ]:
        assert cause in error(roost.post(f"{agent}/versions", json=usual | grants), 400)["message"]

    assert ok(roost.post(f"{agent}/versions", json=usual))["version"] == 2
    skill = f"/v1/skills/{version['skill_id']}"
    assert 'Version 1 of the agent "Test agent"' in error(roost.delete(skill), 409)["message"]
    ok(roost.delete(agent), 204)
    ok(roost.delete(skill), 204)


@pytest.mark.both_databases
def test_files_go_with_their_skill_and_with_their_workspace(roost, model, backend):
    client = other_workspace(roost)
    unused, used = upload_skill(client), upload_skill(client)
    read(client.chat(model, skills=[skill_grant(used)]), model)
    kept = f"workspaces/{client.workspace_id}"

    ok(client.delete(f"/v1/skills/{unused['skill_id']}"), 204)
    eventually(lambda: blob_folders(roost, f"{kept}/packages") == [used["skill_id"]])
    if backend != "cluster":  # a node unpacks in a cache of its own
        assert len(in_data(roost, f"blobs/{kept}/**/SKILL.md")) == 1

    ok(roost.as_user().delete(f"/v1/workspaces/{client.workspace_id}"), 204)
    eventually(lambda: client.workspace_id not in blob_folders(roost, "workspaces"))


def test_a_skill_is_unpacked_afresh_after_a_crash(own_roost, model):
    roost = own_roost()
    session = roost.chat(model, skills=[skill_grant(upload_skill(roost))])
    read(session, model)

    roost.kill()
    [unpacked] = in_data(roost, "**/SKILL.md")
    unpacked.write_bytes(b"")
    roost.start()

    assert read(session, model) == SKILL_MD


def test_every_summary_tells_the_model_to_read_a_summarized_skill_again(roost, model):
    def respond(request):
        if request.system.startswith("You summarize"):
            return "The agent read a skill."
        return Call(READ, {}) if request.transcript == [("user", "Claim this")] else "word " * 500

    model.respond = respond
    small = {"context_window": 4000, "max_tokens": 800}
    grants = [skill_grant(upload_skill(roost)), skill_grant(upload_skill(roost), "unread")]
    session = roost.chat(model, model=small, skills=grants)
    session.ask("Claim this")
    for _ in range(8):
        session.ask("word " * 300)

    assert len(session.events("context_compacted")) > 1
    assert model.requests[-1].transcript[1][1].endswith(f"Read one again before you follow it: {READ}")
