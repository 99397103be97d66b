"""WebAssembly functions: compiling, uploading and calling them."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from roost.testing import Call
from support.bundles import bundle
from support.client import ok, text_of

MANIFEST = json.dumps({"abi": 1, "name": "guest", "description": "Does as it is told."})


@cache
def compiled_guest():
    with tempfile.TemporaryDirectory() as directory:
        target = Path(directory, "module.wasm")
        source = Path(__file__).with_name("guest.c")
        subprocess.run(["clang", "--target=wasm32-wasi", "-O1", "-s", "-o", target, source], check=True)
        return target.read_bytes()


def function_bundle(module=None):
    module = compiled_guest() if module is None else bytes(module)
    return bundle({"subako-package.json": MANIFEST, "module.wasm": module, "assets/note.txt": "A note."})


class Guest:
    """guest.c, uploaded."""

    def __init__(self, client):
        self.client = client
        self.version = ok(client.post("/v1/functions", content=function_bundle()), 201)
        function_id = self.version["function_id"]
        self.source = {"type": "workspace", "function_id": function_id, "version": {"type": "latest"}}

    def grant(self, **fields):
        return {"name": "guest", "source": self.source, "default_policy": "allow", **fields}

    def trial(self, tool, arguments=None, **fields):
        body = {"source": self.source, "tool": tool, "arguments": arguments or {}, **fields}
        return ok(self.client.post("/v1/function-trials", json=body), 200)

    def says(self, tool, **arguments):
        return self.trial(tool, arguments)["content"][0]["text"]


def call(session, model, tool, **arguments):
    """Has the model call a tool of the guest. Gives whether that failed, and its text."""
    model.reply(Call(f"fn__guest__{tool}", arguments))
    model.reply("Done.")
    session.ask("Go.")
    result = session.events("tool_result")[-1]
    return result["is_error"], text_of(result)
