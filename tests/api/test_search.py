import pytest

from roost.store.copying import copy_to_file, opened
from roost.testing import Thinking
from support.client import error, ok
from support.stored import query, rows_of
from support.tenants import other_workspace
from support.volume import eventually


def said(roost, team, model, *texts, reply="Noted."):
    session = team.chat(model)
    for text in texts:
        model.reply(Thinking("unsearched"), reply)
        session.ask(text)
    eventually(lambda: not rows_of(roost, session, "unindexed_messages"))
    return session


def found(team, q, **more):
    return ok(team.get("/v1/search", params={"q": q, **more}))


def matches(team, q):
    return [item["excerpt"]["match"] for item in found(team, q)["items"]]


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_words_are_found_in_either_case_and_width_and_japanese_by_two_characters(roost, model):
    team = other_workspace(roost)
    said(roost, other_workspace(roost), model, "Invoice 請求書")
    texts = (
        "先月の請求書を猫に",
        "The late\nINVOICE, ID-42",
        "ﾃﾞｰﾀﾍﾞｰｽ と Ｓｔｒａßｅ",
        "東京と京都",
        "invoices are late",
    )
    session = said(roost, team, model, *texts)
    expected = {
        "請求": ["請求"],
        "猫": ["猫"],
        "先月　猫": ["先月"],
        "ｉｎｖｏｉｃｅ": ["INVOICE"],
        "データベ": ["ﾃﾞｰﾀﾍﾞ"],
        "STRASSE": ["Ｓｔｒａßｅ"],
        "late": ["late", "late"],
        "“late invoice”": ["late\nINVOICE"],
        '"invoice late"': [],
        "id-42": ["ID-42"],
        "東京都": [],
        "unsearched": [],
        "late OR 猫 NEAR( * \" \0 %' \\": [],
    }

    assert {q: matches(team, q) for q in expected} == expected
    [hit], first = found(team, "請求")["items"], session.events("message_user")[0]
    assert hit == {
        "session_id": session.id,
        "session_name": "",
        "agent_name": "Test agent",
        "role": "user",
        "seq": first["seq"],
        "created_at": first["created_at"],
        "excerpt": {"before": "先月の", "match": "請求", "after": "書を猫に"},
    }
    assert "letter or a digit" in error(team.get("/v1/search", params={"q": "?!"}), 400)["message"]


@pytest.mark.both_databases
def test_replies_are_found_newest_first_a_page_at_a_time_until_their_session_is_deleted(roost, model):
    team = other_workspace(roost)
    kept, deleted = (said(roost, team, model, "a", "b", "c", reply="x" * 99 + " Sunny") for _ in range(2))

    first = found(team, "sunny", limit=4)
    second = found(team, "sunny", limit=4, after=first["next_cursor"])

    replies = [
        (each.id, reply["seq"]) for each in (kept, deleted) for reply in each.events("message_assistant")
    ]
    assert [(hit["session_id"], hit["seq"]) for hit in first["items"] + second["items"]] == replies[::-1]
    assert (second["next_cursor"], first["items"][0]["excerpt"]["before"]) == (None, "…" + "x" * 39 + " ")
    ok(team.delete(deleted.path))
    assert {hit["session_id"] for hit in found(team, "sunny")["items"]} == {kept.id}
    assert rows_of(roost, deleted, "indexed_messages") == []


@pytest.mark.one_server("it reads SQLite's own index")
def test_a_deleted_sessions_terms_leave_sqlites_index_and_its_backups(roost, model, tmp_path):
    session = said(roost, roost, model, "xyzzy")
    holding = "SELECT rowid FROM message_terms WHERE message_terms MATCH 'xyzzy'"
    assert len(query(roost, holding)) == 1

    ok(roost.delete(session.path))

    assert query(roost, holding) == []
    with opened(roost.data / "roost.db") as engine:
        copy_to_file(engine, tmp_path / "copy.db")
    assert b"yzzy" not in (tmp_path / "copy.db").read_bytes()


def test_a_long_run_of_marks_is_indexed_and_what_follows_it_is_found(roost, model):
    team = other_workspace(roost)

    said(roost, team, model, "a" + "\u0301" * 150_000 + "\u0316" * 150_000 + " ﾃﾞｰﾀ")

    assert matches(team, "データ") == ["ﾃﾞｰﾀ"]
