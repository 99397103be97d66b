import base64
import io
import json
import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from wasmtime import wat2wasm

from support.bundles import bundle
from support.client import error, ok
from support.functions import MANIFEST, Guest, call, function_bundle
from support.stored import in_data
from support.tenants import other_workspace
from support.usage import usage_rows
from support.volume import eventually


def png(width, height):
    Image.new("RGB", (width, height), "teal").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.both_databases
@pytest.mark.slow
def test_a_function_is_uploaded_granted_called_and_metered(roost, model):
    guest = Guest(roost)
    names = [tool["name"] for tool in guest.version["manifest"]["functions"]]
    assert (names[:3], names[-1]) == (["reply", "read", "write"], "stack")
    session = roost.chat(model, functions=[guest.grant()], volume={"data": {"type": "enabled"}})

    assert call(session, model, "write", path="/volume/data/見積.txt", text="合計") == (False, "done")
    assert roost.get(f"{session.path}/volume/data/見積.txt").text == "合計"
    assert call(session, model, "read", path="/package/note.txt") == (False, "A note.")

    def metered(kind):
        rows = [row["resource"] for row in usage_rows(roost, kind)]
        return [row for row in rows if row["session_id"] == session.id]

    ran = [(row["grant"], row["tool"]) for row in metered("function_runtime")]
    assert ran == [("guest", "write"), ("guest", "read")]
    assert [(row["tool"], row["bytes"]) for row in metered("volume_write")] == [("write", 6)]


def test_a_function_sees_its_own_mounts_and_nothing_else(guest, model, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    session, other = (guest.client.chat(model, functions=[guest.grant()]) for _ in range(2))
    assert call(other, model, "write", path="/volume/tmp/theirs", text="private") == (False, "done")

    for path in (str(outside), "/volume/tmp/theirs", f"/volume/tmp/../../{other.id}/tmp/theirs"):
        failed, text = call(session, model, "read", path=path)
        assert failed
        assert "private" not in text
    for path in ("/package/note.txt", "/package/new.txt", "/volume/data/a.txt"):
        assert call(session, model, "write", path=path, text="x")[0]
    assert guest.says("read", path="/package/note.txt") == "A note."


def test_the_model_gets_a_results_blocks_in_order(guest, model):
    session = guest.client.chat(model, functions=[guest.grant()])
    ok(guest.client.put(f"{session.path}/volume/tmp/a b.png", content=png(3000, 30)))
    ok(guest.client.put(f"{session.path}/volume/tmp/a.csv", content=b"1,2"))
    links = ["volume:///tmp/a%20b.png", "volume:///tmp/a.csv", "volume:///tmp/%2e%2e/x", "app://report"]
    content = [
        {"type": "text", "text": "A chart:"},
        {"type": "image", "data": base64.b64encode(png(8, 8)).decode(), "mimeType": "image/png"},
        *({"type": "resource_link", "uri": uri, "name": "it"} for uri in links),
    ]
    failed, text = call(session, model, "reply", content=content)

    assert not failed
    assert [entry[0] for entry in model.requests[-1].transcript].count("image") == 2
    assert re.match(
        r"A chart:\[File: /volume/tmp/a.csv]\n.*must be under.*\n\[Link: it <app://report>]", text
    )


def test_a_trial_gives_the_result_the_log_and_the_duration(guest):
    tried = guest.trial("read", {"path": "/volume/data/a.csv"}, files={"/volume/data/a.csv": "1,2"})
    assert tried["content"] == [{"type": "text", "text": "1,2"}]
    assert (tried["is_error"], tried["log"]) == (False, "called read\n")
    assert guest.trial("read", {"path": "/volume/data/a.csv"})["is_error"]

    napped = guest.trial("nap")
    assert napped["content"][0]["text"] == "rested"
    assert napped["duration_ms"] >= 20

    image = {"type": "image", "data": base64.b64encode(png(3000, 30)).decode(), "mimeType": "image/png"}
    [shown] = guest.trial("reply", {"content": [image]})["content"]
    assert Image.open(io.BytesIO(base64.b64decode(shown["data"]))).width == 2000


def test_a_trial_is_audited(guest):
    guest.trial("nap")
    found = guest.client.as_user().get("/v1/organization/audit-logs", params={"action": "function_tried"})
    assert ok(found)["items"][0]["details"] == {"version": 1, "tool": "nap", "network": "none"}


def test_a_trial_checks_what_it_is_asked(guest):
    def tried(client=guest.client, **fields):
        return client.post("/v1/function-trials", json={"source": guest.source, "tool": "nap"} | fields)

    files = {"type": "platform", "package": "files"}
    read = {"source": files, "tool": "read", "files": {"/volume/tmp/a": "Hello."}}
    assert "Hello." in ok(tried(**read, arguments={"path": "/volume/tmp/a"}))["content"][0]["text"]
    assert "do not fit" in ok(tried(**read))["content"][0]["text"]
    assert 'no tool "fly"' in error(tried(tool="fly"), 400)["message"]
    assert "no platform package" in error(tried(source=files | {"package": "fly"}), 400)["message"]
    assert "must be under" in error(tried(files={"a.csv": ""}), 400)["message"]
    error(tried(source=guest.source | {"version": {"type": "pinned", "number": 2}}), 404)
    error(tried(other_workspace(guest.client)), 404)


def answering(result, more="", first=""):
    """A module that gives one answer to every request."""
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"supportedVersions": ["2026-07-28"]} | result})
    return wat2wasm(f"""(module {more}
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1) (data (i32.const 16) {json.dumps(line)})
        (func (export "_start") {first} (i32.store (i32.const 0) (i32.const 16))
            (i32.store (i32.const 4) (i32.const {len(line)}))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))""")


def command(more="", body=""):
    return wat2wasm(f'(module {more} (memory (export "memory") 1) (func (export "_start") {body}))')


TOOL = {"name": "a", "description": "", "inputSchema": {"type": "object"}}
UNUSABLE = {
    "does not begin as a WebAssembly binary": b"(module)",
    "cannot be compiled": command()[:-3],
    "imports env.system": command('(import "env" "system" (func))'),
    "subako_http::connect": command('(import "subako_http" "connect" (func))'),
    "must export _start and memory": wat2wasm("(module)"),
    "table minimum size": command("(table 5000000 funcref)"),
    "ended without a result": command(),
    "does not support revision": answering({"supportedVersions": ["2025-06-18"]}),
    "lists no tools": answering({"tools": []}),
    'Two of its tools are named "a"': answering({"tools": [TOOL, TOOL]}),
    "Tool 1, description": answering({"tools": [TOOL | {"description": "x" * 1025}]}),
    "nested too deeply": answering(
        {"tools": [TOOL | {"outputSchema": json.loads('{"not":' * 200 + "{}" + "}" * 200)}]}
    ),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_module_is_refused_at_upload_with_the_cause(guest, cause):
    before = in_data(guest.client, "compiled/*")
    refusal = error(guest.client.post("/v1/functions", content=function_bundle(UNUSABLE[cause])), 400)
    assert cause in refusal["message"]
    assert in_data(guest.client, "compiled/*") - before == set()


def test_a_refused_upload_leaves_compiled_a_module_that_another_function_shares(guest):
    interpreter = answering(
        {"tools": [TOOL]},
        """(import "wasi_snapshot_preview1" "path_filestat_get"
            (func $stat (param i32 i32 i32 i32 i32) (result i32))) (data (i32.const 900) "note.txt")""",
        """(if (call $stat (i32.const 3) (i32.const 0) (i32.const 900) (i32.const 8) (i32.const 1024))
            (then unreachable))""",
    )
    version = ok(guest.client.post("/v1/functions", content=function_bundle(interpreter)), 201)
    assert (before := in_data(guest.client, f"compiled/{version['module_sha256']}.*"))

    no_script = bundle({"subako-package.json": MANIFEST, "module.wasm": bytes(interpreter)})
    assert "crashed" in error(guest.client.post("/v1/functions", content=no_script), 400)["message"]
    assert before <= in_data(guest.client, "compiled/*")


@pytest.mark.one_server("each node has a cache of its own")
def test_a_deleted_functions_compiled_code_is_removed_unless_another_has_the_module(own_roost):
    roost = own_roost()
    shared, alone = (function_bundle(answering({"tools": [TOOL | {"name": name}]})) for name in "ab")
    kept, *deleted = (ok(roost.post("/v1/functions", content=each), 201) for each in (shared, shared, alone))
    for version in deleted:
        ok(roost.delete(f"/v1/functions/{version['function_id']}"), 204)

    roost.stop()  # a server sweeps as it starts
    roost.start()

    eventually(lambda: [path.stem for path in in_data(roost, "compiled/*")] == [kept["module_sha256"]])


@pytest.mark.one_server("each node has a cache of its own")
def test_a_module_is_compiled_once_and_again_only_if_its_cache_is_unusable(own_roost):
    roost = own_roost(function_list_secs=2)
    guest = Guest(roost)
    [compiled] = (roost.data / "compiled").iterdir()
    first = compiled.stat().st_ino
    roost.stop()
    roost.start()
    assert guest.says("nap") == "rested"
    assert compiled.stat().st_ino == first

    roost.stop()
    compiled.write_bytes(b"from another version")
    roost.start()
    assert guest.says("nap") == "rested"

    endless = function_bundle(command(body="(loop $again (br $again))"))
    assert "within 2 seconds" in error(roost.post("/v1/functions", content=endless), 400)["message"]


def test_the_example_in_the_docs_works(guest, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "guides" / "functions.md").read_text()
    (tmp_path / "count.c").write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    subprocess.run(["sh", "-ec", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]], cwd=tmp_path, check=True)
    version = ok(guest.client.post("/v1/functions", content=(tmp_path / "count.tar.gz").read_bytes()), 201)

    trial = re.search(r'```json\n(\{[^`]*"tool":.*?)```', page, re.DOTALL)[1]
    body = json.loads(trial.replace("FUNCTION_ID", version["function_id"]))
    tried = ok(guest.client.post("/v1/function-trials", json=body))
    assert (tried["content"][0]["text"], tried["log"]) == ("2 lines", "Counting\n")
