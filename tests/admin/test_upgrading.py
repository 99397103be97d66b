"""What the upgrade does to text that the released version kept after deleting it."""

import json
import sqlite3
from contextlib import closing
from uuid import uuid4

from released.release import releases
from support.client import ok
from support.purges import marked_in
from support.stored import query
from support.volume import eventually


def test_deleted_text_goes_and_earlier_receipts_and_search_entries_go_with_their_sessions(
    own_roost, tmp_path
):
    [release] = [each for each in releases() if each.version == "0.1.0"]
    data = release.unpack(tmp_path / "data")
    deleted, kept = release.sessions["summary"], release.sessions["budget"]
    with closing(sqlite3.connect(data / "roost.db", isolation_level=None)) as old:
        old.executescript("PRAGMA secure_delete=FAST; PRAGMA foreign_keys=ON")
        for session_id, place in ((deleted, "receipt"), (kept, "live")):
            body = json.dumps({"id": session_id, "display_name": f"zqj{place}0"}).encode()
            old.execute(
                "INSERT INTO receipts VALUES (?, x'00', 200, ?, NULL, 4000000000000)", [uuid4().bytes, body]
            )
        add = "INSERT INTO indexed_messages VALUES (?, ?, 3, ?)"
        old.execute(add, [9000, deleted.replace("-", ""), "other zqjterm0"])
        old.execute(add, [9001, kept.replace("-", ""), "zqjindexed0"])
        old.execute(
            "UPDATE events SET body = ? WHERE session_id = ?", [b"zqjtext0 " * 9999, deleted.replace("-", "")]
        )
        old.execute("DELETE FROM sessions WHERE id = ?", [deleted.replace("-", "")])
    assert marked_in(data, "zqj") >= {"receipt", "term", "text", "live", "indexed"}

    server = own_roost(data=data, bootstrap=False)

    assert marked_in(data, "zqj") == {"live", "indexed"}
    assert query(server, "SELECT block, id_group, bits FROM postings WHERE term = 'zqjindexed0'") == [
        (8, 142, 1 << 55)
    ]
    ok(server.as_token(release.api_key).delete(f"/v1/sessions/{kept}"))
    eventually(lambda: not marked_in(data, "zqj"))
