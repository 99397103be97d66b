import os
import time
import zlib
from pathlib import Path

import pytest

from roost.protocol.volume import ENTRY_BYTES
from roost.storage.staging import ABANDONED_SECS
from support.client import error, ok
from support.stored import nodes_of, staging, volumes
from support.volume import eventually, memory, uploading, with_volume

MIB = 2**20


@pytest.mark.slow
def test_a_gibibyte_goes_up_and_comes_down_in_little_memory(roost, model):
    session = with_volume(roost, model)
    for node in nodes_of(roost):
        Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")  # forgets the peak so far
    before = memory(roost, "VmRSS")
    sent = received = 0

    def pieces():
        nonlocal sent
        for number in range(1024):
            piece = number.to_bytes(4) * (MIB // 4)
            sent = zlib.crc32(piece, sent)
            yield piece

    assert ok(session.tmp.put("large", pieces()))["bytes"] == 1024 * MIB
    with roost.http.stream("GET", session.tmp.url("large")) as download:
        for piece in download.iter_raw():
            received = zlib.crc32(piece, received)
    risen = memory(roost, "VmHWM") - before
    ok(session.tmp.delete("large"))

    assert received == sent
    assert risen < 50_000_000


def test_a_broken_upload_leaves_the_old_file_whole_and_nothing_behind(own_roost, model, backend):
    server = own_roost()
    tmp = with_volume(server, model).tmp
    ok(tmp.put("report", b"old"))

    def halfway():
        return any(draft.stat().st_size for draft in staging(server))

    for path in ("report", "new/report"):
        with uploading(server, tmp.url(path), 4 * MIB, 2 * MIB):
            eventually(halfway)
            assert tmp.get("report").content == b"old"
        eventually(lambda: not staging(server))

    with uploading(server, tmp.url("report"), 4 * MIB, 2 * MIB):
        eventually(halfway)
        server.kill()
    if backend == "cluster":  # a node cannot tell a dead node's drafts from a living one's, but by their age
        for folder in volumes(server).glob(".drafts/*"):
            os.utime(folder, (time.time() - ABANDONED_SECS - 60,) * 2)
    server.start()
    eventually(lambda: not staging(server))
    assert tmp.paths() == ["report"]
    assert tmp.get("report").content == b"old"


def test_limits_refuse_a_large_file_a_full_volume_and_an_old_link(own_roost, model):
    server = own_roost(max_upload_bytes=60, max_volume_bytes=100 + 2 * ENTRY_BYTES, download_link_secs=0.0001)
    session = with_volume(server, model)
    with uploading(server, session.tmp.url("large"), 61, 0) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert "limit of 60 bytes" in error(session.tmp.put("large", iter([bytes(60), b"x"])), 400)["message"]
    assert session.tmp.paths() == staging(server) == []

    for _ in range(3):
        ok(session.tmp.put("replaced", bytes(60)))
    ok(session.data.put("the rest", bytes(40)))
    assert "quota" in error(session.tmp.put("one more"), 403)["message"]
    assert session.data.get("the rest").content == bytes(40)
    link = ok(server.get(f"{session.path}/volume-links/tmp/replaced"))
    assert "expired" in error(server.as_token(None).get(link["url"]), 404)["message"]

    ok(session.data.delete("the rest"))
    ok(session.tmp.put("one more"))
