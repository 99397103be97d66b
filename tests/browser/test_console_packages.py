"""Skills and functions in the console, from a folder on the disk to an agent's grant."""

import json
import re
import tarfile

from playwright.sync_api import expect

from support.browser import button, choose, dialog, row_action, visit
from support.bundles import SKILL_MD, zipped
from support.client import ok
from support.functions import MANIFEST, call, compiled_guest

LONG_PATH = "参考/" + "とても長い名前" * 8 + ".md"


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def pick(page, label, path):
    with page.expect_file_chooser() as chooser:
        button(dialog(page), label).click()
    chooser.value.set_files(path)


def drop(page, path):
    """As the desktop does it. A script cannot put a folder in a drag."""
    box = dialog(page).get_by_text("Drop a folder").last.bounding_box()
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": box["x"], "y": box["y"], "data": data})


def shown_grant(page):
    return json.loads(page.get_by_role("figure", name="Give it to an Agent").inner_text())


def open_trial(page, tool):
    button(page.get_by_role("article", name=tool, exact=True), "Try").click()
    return dialog(page).get_by_label("Arguments (JSON)")


def test_a_folder_becomes_a_skill_that_is_revised_granted_and_deleted(page, roost, model, tmp_path):
    folder = tmp_path / "refunds"
    files = {"SKILL.md": "# Refunds", LONG_PATH: "30 日以内", "empty.txt": ""}
    write(folder, files | {".git/HEAD": "ref: main", ".DS_Store": ""})
    paths = page.get_by_role("table", name="Files").get_by_role("rowheader")
    frontmatter = page.get_by_role("region", name="Frontmatter")

    visit(page, roost, "/skills")
    button(page, "Upload a Skill").click()
    pick(page, "Choose a folder", folder)
    expect(dialog(page).get_by_role("status")).to_contain_text("3 files")
    button(dialog(page), "Upload").click()
    expect(dialog(page).get_by_role("alert")).to_contain_text("frontmatter")

    files["SKILL.md"] = "\ufeff---\r\nname: refund-rules\r\ndescription: When to <b>refund</b>\r\n---\r\n"
    write(folder, files)
    drop(page, folder)
    expect(dialog(page).get_by_role("alert")).to_have_count(0)
    button(dialog(page), "Upload").click()
    expect(paths).to_have_text(sorted(files))
    expect(frontmatter).to_contain_text("When to <b>refund</b>")

    with page.expect_download() as download:
        button(page, "Download").click()
    assert download.value.suggested_filename == "refund-rules-v1.tar.gz"
    with tarfile.open(download.value.path()) as tar:
        assert {each.name: tar.extractfile(each).read().decode() for each in tar} == files

    write(folder, {"SKILL.md": "---\nname: refund-rules\ndescription: Stricter now\n---\n"})
    with tarfile.open(tmp_path / "second.tar.gz", "w:gz") as tar:
        tar.add(folder / "SKILL.md", "SKILL.md")
    button(page, "New version").click()
    pick(page, "Choose a file", tmp_path / "second.tar.gz")
    button(dialog(page), "Upload").click()
    expect(frontmatter).to_contain_text("Stricter now")
    choose(page, "Version", "v1")
    expect(paths).to_have_count(3)

    config = shown_grant(page)
    assert config["skills"][0]["version"] == {"type": "pinned", "number": 1}
    agent = roost.agent(model, **config)

    row_action(page, "refund-rules", "Rename")
    dialog(page).get_by_label("Display name").fill("返金の手順")
    button(dialog(page), "Save").click()
    page.get_by_role("main").get_by_role("link", name="Skills").click()
    page.get_by_role("searchbox").fill("返金の手")
    expect(page.get_by_role("table").get_by_role("rowheader")).to_have_text(["返金の手順"])
    page.get_by_role("link", name="返金の手順").click()

    row_action(page, "返金の手順", "Delete")
    button(dialog(page), "Delete").click()
    expect(dialog(page).get_by_role("alert")).to_contain_text("still in use")
    ok(roost.delete(f"/v1/agents/{agent['id']}"))
    button(dialog(page), "Delete").click()
    expect(page.get_by_role("heading", name="Skills", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_text("This Skill does not exist")).to_be_visible()


def test_a_zip_becomes_a_skill_and_a_refusal_is_in_japanese(new_page, roost, tmp_path):
    page, file = new_page(locale="ja-JP"), tmp_path / "経費.skill"

    def upload(content):
        file.write_bytes(content)
        pick(page, "ファイルを選択", file)
        button(dialog(page), "アップロード").click()

    visit(page, roost, "/skills")
    button(page, "Skill をアップロード").first.click()
    upload(zipped({"経費/SKILL.md": SKILL_MD, "出張/SKILL.md": SKILL_MD}))
    expect(dialog(page).get_by_role("alert")).to_contain_text("Skill が 2 件含まれています")
    upload(zipped({"経費/SKILL.md": SKILL_MD, "経費/料金表.csv": "1"}, encoding="cp932"))

    paths = page.get_by_role("table", name="ファイル").get_by_role("rowheader")
    expect(paths).to_have_text(["SKILL.md", "料金表.csv"])


def test_a_function_is_uploaded_tried_and_granted_and_so_is_a_platform_package(page, roost, model, tmp_path):
    folder = tmp_path / "guest"
    write(folder, {"src/main.c": "int main;"})
    result, log = (dialog(page).get_by_role("region", name=name) for name in ("Result", "Log"))

    visit(page, roost, "/functions")
    button(page, "Upload a Function").click()
    drop(page, folder)
    expect(dialog(page).get_by_role("alert")).to_contain_text("neither subako-package.json nor module.wasm")
    write(folder, {"subako-package.json": MANIFEST, "assets/note.txt": "A note."})
    (folder / "module.wasm").write_bytes(compiled_guest())
    pick(page, "Choose a folder", folder)
    button(dialog(page), "Upload").click()
    paths = page.get_by_role("table", name="Files").get_by_role("rowheader")
    expect(paths).to_have_text(["module.wasm", "assets/note.txt"])

    arguments = open_trial(page, "read")
    arguments.fill('{"path": ')
    button(dialog(page), "Run").click()
    expect(dialog(page)).to_contain_text("Enter a JSON object.")
    arguments.fill('{"path": "/package/note.txt"}')
    button(dialog(page), "Run").click()
    expect(result).to_contain_text("A note.")
    expect(log).to_contain_text("called read")
    expect(dialog(page).get_by_role("status")).to_have_text(re.compile(r"Succeeded[\d,]+ ms"))
    button(dialog(page), "Close").click()
    open_trial(page, "crash")
    button(dialog(page), "Run").click()
    expect(dialog(page).get_by_role("status")).to_contain_text("Failed")
    expect(log).to_contain_text("called crash")
    button(dialog(page), "Close").click()

    session = roost.session(roost.agent(model, **shown_grant(page)))
    assert call(session, model, "read", path="/package/note.txt") == (False, "A note.")

    page.get_by_role("main").get_by_role("link", name="Functions").click()
    page.get_by_role("table", name="Platform packages").get_by_role("link", name="files").click()
    button(page.get_by_role("article", name="read", exact=True), "Input schema").click()
    expect(page.get_by_role("figure", name="Input schema")).to_contain_text('"required"')
    arguments = open_trial(page, "read")
    assert json.loads(arguments.input_value()) == {"path": ""}
    arguments.fill('{"path": "/volume/tmp/input.txt"}')
    button(dialog(page), "Input file and network").click()
    dialog(page).get_by_label("File contents").fill("品名,金額")
    button(dialog(page), "Run").click()
    expect(result).to_contain_text("品名,金額")
    button(dialog(page), "Close").click()
    roost.agent(model, **shown_grant(page))

    visit(page, roost, "/settings/audit?action=function_tried")
    expect(page.get_by_role("list", name="Audit log").get_by_role("listitem")).to_contain_text(
        ["Admin tried the platform package files", "Admin tried the Function guest"]
    )
