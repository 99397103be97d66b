import pytest

from roost.features.search.indexing import TERMS_AT_ONCE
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
    eventually(lambda: not rows_of(roost, deleted, "indexed_messages"))


@pytest.mark.both_databases
def test_a_message_of_many_words_is_found_by_any_of_them_and_leaves_no_term_when_deleted(roost, model):
    team = other_workspace(roost)
    words = [f"xyzzy{number}" for number in range(3 * TERMS_AT_ONCE)]
    long, short = said(roost, team, model, " ".join(words)), said(roost, team, model, "xyzzy7")
    assert len(rows_of(roost, long, "indexed_messages")) > 3

    assert matches(team, "xyzzy0 xyzzy999 xyzzy3000") == ["xyzzy0"]
    assert [hit["session_id"] for hit in found(team, "xyzzy7")["items"]] == [short.id, long.id]
    ok(team.delete(long.path))

    eventually(lambda: not rows_of(roost, long, "indexed_messages"))
    assert query(roost, "SELECT term FROM postings WHERE substr(term, 1, 5) = 'xyzzy'") == [("xyzzy7",)]
    assert [hit["session_id"] for hit in found(team, "xyzzy7")["items"]] == [short.id]


def test_a_long_run_of_marks_is_indexed_and_what_follows_it_is_found(roost, model):
    team = other_workspace(roost)

    said(roost, team, model, "a" + "\u0301" * 150_000 + "\u0316" * 150_000 + " ﾃﾞｰﾀ")

    assert matches(team, "データ") == ["ﾃﾞｰﾀ"]
