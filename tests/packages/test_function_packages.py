"""What differs from a skill: the manifest, the assets and the platform's own packages."""

import hashlib
import json

import pytest

from support.bundles import bundle
from support.client import error, ok
from support.functions import Guest, call, compiled_guest
from support.tenants import audited, key_client


@pytest.mark.slow
def test_a_version_describes_its_upload_and_new_sessions_get_its_assets(roost, model):
    guest, module = Guest(roost), compiled_guest()
    path = f"/v1/functions/{guest.version['function_id']}"
    agent = roost.agent(model, functions=[guest.grant()])
    early = roost.session(agent)
    older_form = json.dumps({"name": "renamed", "description": "New.", "functions": [{"name": "unreal"}]})
    files = {"x/subako-package.json": older_form, "x/module.wasm": module, "x/._module.wasm": ""}

    second = ok(roost.post(f"{path}/versions", content=bundle(files | {"x/assets/note.txt": "Two."})), 201)

    assert second["manifest"] == guest.version["manifest"] | {"name": "renamed", "description": "New."}
    assert (second["module_sha256"], second["module_bytes"]) == (
        hashlib.sha256(module).hexdigest(),
        len(module),
    )
    note = {"path": "note.txt", "size": 4, "sha256": hashlib.sha256(b"Two.").hexdigest()}
    assert second["assets"]["files"] == [note]
    assert call(early, model, "read", path="/package/note.txt") == (False, "A note.")
    assert call(roost.session(agent), model, "read", path="/package/note.txt") == (False, "Two.")

    assert ok(roost.post(f"{path}/versions", content=bundle(files)), 201)["assets"] is None
    assert ok(roost.get(path))["name"] == "renamed"
    published = audited(roost, subject=second["function_id"])[-1]
    assert published["action"] == "function_published"
    assert published["details"] == {"version": 3, "module_bytes": len(module)}
    error(roost.delete(path), 409)


def test_any_key_may_list_the_platform_packages(roost):
    listed = ok(key_client(roost, ["usage.read"]).get("/v1/functions/platform"))["packages"]

    tools = {package["name"]: [tool["name"] for tool in package["functions"]] for package in listed}
    assert sorted(tools) == ["files", "python"]
    assert "write" in tools["files"]
