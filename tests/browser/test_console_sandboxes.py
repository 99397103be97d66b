"""The Sandbox tab, and commands in the Conversation."""

import tarfile

from playwright.sync_api import expect

from roost.testing import Call
from support.box import EXEC, box_grant
from support.browser import button, call_card, dialog, replies, say, status, visit
from support.client import error, ok


def script(model, command):
    model.reply(Call(EXEC, {"command": command}))
    model.reply("Done.")


def tab(page, name):
    return page.locator("main > header").get_by_role("link", name=name, exact=True)


def card(page, name):
    return page.get_by_role("region", name=f"Sandbox {name}")


def test_a_sandbox_is_followed_from_its_start_to_the_deletion_of_its_archive(page, own_roost, model):
    roost = own_roost(max_sandbox_archive_bytes=100_000)
    ok(roost.as_user().put("/v1/organization/rates", json={"kind": "storage", "per_gib_month": 10**12}))
    web = box_grant("web") | {"network": {"type": "allowlist", "hosts": ["pypi.org"]}}
    session = roost.chat(model, sandboxes=[box_grant(), web])
    archive = f"/v1/sessions/{session.id}/sandboxes/box/archive"
    visit(page, roost, session)
    tab(page, "Sandbox").click()
    box = card(page, "box")
    state = box.get_by_role("status")
    expect(state).to_have_text("Not started")
    expect(box.get_by_role("definition")).to_have_text(["Release 2026", "No access", "Never"])
    expect(card(page, "web")).to_contain_text("Only these hostspypi.org")

    script(model, "echo 合計 4920 > 結果.txt")
    session.ask("Add it up")
    expect(state).to_have_text("Running")
    expect(box).not_to_contain_text("Never")
    button(box, "Suspend").click()
    expect(state).to_have_text("Suspended")
    expect(button(box, "Delete")).to_be_disabled()
    expect(button(box, "Delete")).to_have_accessible_description(
        "It can be deleted once the Sandbox is retired."
    )
    error(roost.delete(archive), 409)

    script(model, "head -c 200000 /dev/urandom > noise")
    session.ask("Make some noise")
    button(box, "Suspend").click()
    expect(box).to_contain_text("KiB, was too large to archive")
    script(model, "rm noise")
    session.ask("Tidy up")
    expect(state).to_have_text("Running")
    button(box, "Suspend").click()
    expect(state).to_have_text("Suspended")
    expect(box).not_to_contain_text("too large")

    button(box, "Retire now").click()
    button(dialog(page), "Retire now").click()
    expect(state).to_have_text("Retired")
    expect(card(page, "web").get_by_role("status")).to_have_text("Not started")
    with page.expect_download() as download:
        button(box, "Download").click()
    assert download.value.suggested_filename == "box.tar.gz"
    with tarfile.open(download.value.path()) as files:
        [written] = [member for member in files if member.isfile()]
        assert written.name.removeprefix("./") == "結果.txt"
        assert files.extractfile(written).read().decode() == "合計 4920\n"
    expect(box).to_contain_text(f"Archive{ok(roost.get(archive))['bytes']} B")

    button(box, "Delete").click()
    button(dialog(page), "Delete").click()
    expect(box).to_contain_text("ArchiveNone.")
    error(roost.get(archive), 404)

    page.get_by_role("link", name="Usage").click()
    used = page.get_by_role("table", name="Runtime and storage")
    expect(used).to_contain_text("Sandbox time")
    expect(used.get_by_role("row").filter(has_text="Storage")).to_contain_text("$")
    visit(page, roost, "/settings/audit")
    for deed in ("suspended the Sandbox box", "retired the Sandbox box", "deleted a Sandbox's Archive"):
        expect(page.get_by_text(f"Admin {deed}").first).to_be_visible()

    visit(page, roost, f"/sessions/{roost.chat(model).id}/sandbox")
    expect(page.get_by_text("This Session has no Sandbox")).to_be_visible()
    expect(tab(page, "Sandbox")).to_have_count(0)


def test_a_command_shows_its_output_as_it_runs_until_it_ends_or_is_stopped(page, roost, model):
    session = roost.chat(model, sandboxes=[box_grant() | {"default_policy": "require_approval"}])
    wait = "until [ -e {0} ]; do sleep 0.02; done".format
    steps = [r"printf '\033[32m<b>緑</b>\033[0m\n10%%'", wait("a"), r"printf '\r100%%\n'", wait("b")]
    script(model, "; ".join([*steps, "seq 20", "exit 3"]))
    visit(page, roost, session)
    say(page, "Build it")
    call = call_card(page, "exec").last
    output = call.get_by_role("log", name="Output")
    button(call, "Allow").click()
    expect(output).to_have_text("<b>緑</b> 10%")
    expect(call).to_contain_text("until [ -e a ]")
    page.reload()
    expect(output).to_have_text("<b>緑</b> 10%")

    tab(page, "Sandbox").click()
    button(card(page, "box"), "Suspend").click()
    expect(page.get_by_text("It is in use")).to_be_visible()
    tab(page, "Conversation").click()

    workspace = roost.data / "sandboxes" / session.id / "box" / "workspace"
    with page.expect_request("**/events/stream?*"):
        page.evaluate("window.stop()")  # cuts the stream
    (workspace / "a").touch()
    expect(output).to_have_text("<b>緑</b> 100%")
    (workspace / "b").touch()
    expect(replies(page)).to_have_text("Done.")
    expect(output).to_have_text("Earlier output is not shown.14 15 16 17 18 19 20 [Exit code 3.]")
    call.get_by_role("button").click()
    expect(output).to_have_text(f"<b>緑</b> 100% {' '.join(map(str, range(1, 21)))} [Exit code 3.]")

    model.reply(Call(EXEC, {"command": "seq 100000; sleep 600"}))
    say(page, "Count")
    button(page, "Allow").click()
    expect(output).to_contain_text("99999 100000")
    call.get_by_role("button").click()
    expect(output).to_contain_text("Earlier output is not shown.")
    assert 1000 < len(output.inner_text()) < 65_000
    button(page, "Stop").click()
    expect(status(page)).to_have_text("Idle")
    expect(output).to_contain_text("99999 100000 Outcome unknown")
