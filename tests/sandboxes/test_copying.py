"""Files go between a sandbox and the session's attachments and volume."""

import hashlib
import random

from support.attachments import ENABLED, download
from support.client import ok
from support.shell import Shell
from support.volume import Area, platform_grant

DATA = random.Random(1).randbytes(3 * 2**20 + 1)


def shell_with_files(server, model):
    shell = Shell(server, model, attachments=ENABLED, functions=[platform_grant("files")])
    return shell, Area(server, shell.session, "tmp")


def test_an_attachment_is_worked_on_and_given_back(roost, model):
    shell = Shell(roost, model, attachments=ENABLED)
    model.reply("Got it.")
    shell.session.ask("Here", shell.session.upload("売上.bin", DATA))

    copied = shell.use("copy_attachment", attachment_id="売上.bin", to="in/box/")
    assert copied == (f"Copied to /workspace/in/box/売上.bin ({len(DATA)} bytes).", False)
    assert shell.run("cd in/box && echo more >> 売上.bin && mv 売上.bin out.bin") == "[Exit code 0.]"
    assert not shell.use("attach", paths=["/workspace/in/box/out.bin"])[1]

    [file] = shell.session.events("message_attachments_added")[-1]["attachments"]
    assert file["name"] == "out.bin"
    assert download(shell.session, file).content == DATA + b"more\n"
    assert not [tool for tool in model.requests[0].tools if "volume" in tool]


def test_files_go_to_and_from_the_volume(roost, model):
    shell, tmp = shell_with_files(roost, model)
    ok(tmp.put("a.bin", DATA))

    shell.use("copy_from_volume", path="/volume/tmp/a.bin")
    shell.run("sha256sum < a.bin > sum")
    shell.use("copy_to_volume", path="sum", to="/volume/tmp/out/")

    assert tmp.get("out/sum").text.split()[0] == hashlib.sha256(DATA).hexdigest()


def test_a_copy_that_boots_the_sandbox_again_says_so(roost, model):
    shell, _ = shell_with_files(roost, model)
    shell.run("touch kept")

    for path, fails in (("kept", False), ("absent", True)):
        ok(roost.post(f"{shell.session.path}/sandboxes/box/retire"), 204)
        text, failed = shell.use("copy_to_volume", path=path)
        assert (text.startswith("[The sandbox was retired on request."), failed) == (True, fails)


def test_no_link_is_followed_and_only_plain_files_are_copied(roost, model, tmp_path):
    (tmp_path / "private").write_text("private")
    shell, tmp = shell_with_files(roost, model)
    ok(tmp.put("private", b"overwritten"))
    shell.run(f"ln -s {tmp_path} folder; ln -s {tmp_path}/private link; mkfifo pipe; mkdir real")

    for path, reason in {
        "link": "is a symlink",
        "folder/private": "There is nothing at",
        "pipe": "There is nothing at",
        "real": "is a folder",
        "/workspace": "is a folder",
        "../box/workspace/link": "must be under /workspace",
        f"{tmp_path}/private": "must be under /workspace",
    }.items():
        assert reason in shell.use("copy_to_volume", path=path)[0]
    assert "is a symlink" in shell.use("attach", paths=["link"])[0]
    assert "a symlink is where" in shell.use("copy_from_volume", path="/volume/tmp/private", to="folder/")[0]
    shell.use("copy_from_volume", path="/volume/tmp/private", to="link")

    assert shell.run("cat link") == "overwritten\n[Exit code 0.]"
    assert (tmp_path / "private").read_text() == "private"
    assert tmp.paths() == ["private"]


def test_a_copy_must_fit_where_it_goes(own_roost, model):
    shell, tmp = shell_with_files(own_roost(max_sandbox_disk_bytes=2**22, max_volume_bytes=2**22), model)
    ok(tmp.put("a.bin", DATA))
    assert not shell.use("copy_from_volume", path="/volume/tmp/a.bin")[1]

    assert "The sandbox has room for" in shell.use("copy_from_volume", path="/volume/tmp/a.bin", to="b")[0]
    assert "The volume has room for" in shell.use("copy_to_volume", path="a.bin", to="/volume/tmp/b")[0]
