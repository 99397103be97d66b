"""An agent reads attachments, copies them to its volume, and attaches files of its own."""

import unicodedata

import pytest

from roost.protocol.volume import ENTRY_BYTES
from roost.testing import Call
from support.attachments import ENABLED, blobs_of, download, picture
from support.client import ok, text_of
from support.stored import volumes
from support.volume import eventually, platform_grant

FILES = platform_grant("files")


def use(session, model, tool, **arguments):
    """The call's result."""
    model.reply(Call(f"builtin__attachments__{tool}", arguments))
    model.reply("Done.")
    session.ask("Go on")
    return session.events("tool_result")[-1]


def refusal(result):
    assert result["is_error"], result
    return text_of(result)


def give(session, model, files):
    uploads = [session.upload(name, data) for name, data in files.items()]
    model.reply("Got them.")
    session.ask("Here", *uploads)
    return uploads


def put(session, path, data):
    ok(session.client.put(f"{session.path}/volume/tmp/{path}", content=data))


def test_with_no_function_it_lists_and_reads_what_messages_carry(roost, model):
    session = roost.chat(model, attachments=ENABLED)
    assert text_of(use(session, model, "list")) == "There are no attachments."
    notes, photo = give(session, model, {"notes.txt": b"one\ntwo\nthree\n", "photo": picture()})
    unsent = session.upload("unsent.txt", b"private")
    [foreign] = give(roost.session({"id": session.created["agent_id"]}), model, {"foreign.txt": b"private"})

    assert model.requests[0].tools == ["builtin__attachments__list", "builtin__attachments__read"]
    listed = text_of(use(session, model, "list")).splitlines()
    assert [photo["id"] in listed[0], notes["id"] in listed[1], len(listed)] == [True, True, 2]
    assert text_of(use(session, model, "list", skip=1)) == listed[1]

    page = text_of(use(session, model, "read", attachment_id=notes["id"], limit=2))
    assert page.startswith("one\ntwo\n[")
    assert "offset=3" in page
    assert text_of(use(session, model, "read", attachment_id="notes.txt", offset=3)) == "three\n"
    use(session, model, "read", attachment_id=photo["id"])
    assert model.requests[-1].transcript[-1] == ("image", "image/png")
    for hidden in (unsent["id"], "unsent.txt", foreign["id"], "foreign.txt", "\0"):
        assert "No message of this session" in refusal(use(session, model, "read", attachment_id=hidden))


def test_names_and_paths_are_taken_as_the_files_package_takes_them(roost, model):
    files = {"name": "files", "source": {"type": "platform", "package": "files"}, "default_policy": "allow"}
    session = roost.chat(model, attachments=ENABLED, functions=[files])
    from_macos = unicodedata.normalize("NFD", "データ.csv")
    give(session, model, {from_macos: b"a,b"})
    put(session, "in/other.txt", b"")

    copied = text_of(use(session, model, "copy", attachment_id="データ.csv", path="in"))
    assert copied == f"Copied to /volume/tmp/in/{from_macos} (3 bytes)."
    for path in ("in/データ.csv", "/volume/tmp/in/データ.csv"):
        assert "Attached" in text_of(use(session, model, "attach", paths=[path]))
    assert "Did you mean /volume/tmp/in/other.txt?" in refusal(use(session, model, "attach", paths=["other"]))


def test_a_csv_reads_as_the_same_text_in_every_encoding(roost, model):
    session = roost.chat(model, attachments=ENABLED)
    text = "item,count\n" * 800 + "見積書①,髙橋\n"
    encodings = ("utf-8", "utf-8-sig", "utf-16", "cp932")
    files = give(
        session, model, {f"{each}.csv": text.replace("\n", "\r\n").encode(each) for each in encodings}
    )

    for file in files:
        note = "[It was read as cp932.]\n" if file["name"] == "cp932.csv" else ""
        assert text_of(use(session, model, "read", attachment_id=file["id"])) == note + text


@pytest.mark.both_databases
def test_it_copies_a_file_in_and_attaches_a_snapshot(roost, model):
    session = roost.chat(model, attachments=ENABLED, functions=[FILES])
    [given] = give(session, model, {"売上.csv": b"1,2"})

    for path, copy in (
        ({}, "売上.csv"),
        ({"path": "/volume/tmp/in/"}, "in/売上.csv"),
        ({"path": "/volume/tmp/a"}, "a"),
    ):
        assert f"/volume/tmp/{copy} " in text_of(
            use(session, model, "copy", attachment_id=given["id"], **path)
        )
        assert roost.get(f"{session.path}/volume/tmp/{copy}").content == b"1,2"
    for outside in ("/volume/tmp/../../a", "/volume/data/a"):
        assert "/volume/" in refusal(use(session, model, "copy", attachment_id=given["id"], path=outside))

    long_name = "あ" * 80 + ".txt"
    put(session, long_name, b"long")
    result = use(session, model, "attach", paths=["/volume/tmp/売上.csv", f"/volume/tmp/{long_name}"])
    put(session, "売上.csv", b"changed")

    assert session.types()[-5:-2] == ["tool_call", "message_attachments_added", "tool_result"]
    [added] = session.events("message_attachments_added")
    assert added["call_id"] == result["call_id"]
    assert [
        (file["name"], file["media_type"], download(session, file).content) for file in added["attachments"]
    ] == [
        ("売上.csv", "text/csv", b"1,2"),
        ("あ" * 65 + ".txt", "text/plain", b"long"),
    ]
    assert download(session, given).content == b"1,2"


def test_attaching_is_all_or_nothing_within_the_limits_and_follows_no_symlink(own_roost, model, tmp_path):
    roost = own_roost(
        max_attachment_bytes=10 + 3 * ENTRY_BYTES, max_upload_bytes=8, max_volume_bytes=24 + 7 * ENTRY_BYTES
    )
    session = roost.chat(model, attachments=ENABLED, functions=[FILES])
    [given] = give(session, model, {"given": b"1234"})
    put(session, "good", b"123456")
    put(session, "folder/other", b"123456")
    area = volumes(roost) / session.id / "tmp"
    (area / "large").write_bytes(b"123456789")
    (tmp_path / "outside").write_text("private")
    (area / "link").symlink_to(tmp_path / "outside")

    causes = {"link": "symlink", "folder": "folder", "": "folder", "absent": "nothing", "large": "too large"}
    for name, cause in causes.items():
        assert cause in refusal(use(session, model, "attach", paths=[f"/volume/tmp/{name}"]))
    both = ["/volume/tmp/good", "/volume/tmp/folder/other"]
    assert "quota" in refusal(use(session, model, "attach", paths=both))
    put(session, "last", b"1")
    assert "room" in refusal(use(session, model, "copy", attachment_id=given["id"]))

    assert session.events("message_attachments_added") == []
    eventually(lambda: blobs_of(roost, session) == [b"1234"])
