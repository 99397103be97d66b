from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, dialog, replies, say, visit
from support.client import ok
from support.volume import with_volume

SALES = "品名,金額\r\nりんご,120\r\n髙級メロン①,4800\r\n"
TOTAL = """
import csv
total = sum(int(row["金額"]) for row in csv.DictReader(open("/volume/tmp/売上.csv")))
with open("/volume/tmp/合計.txt", "w") as result:
    result.write(f"合計 {total}")
"""


def area(page, name):
    return page.get_by_role("region", name=name, exact=True)


def tab(page, name):
    return page.get_by_role("link", name=name, exact=True)


def upload(page, name, content):
    with page.expect_file_chooser() as chooser:
        button(area(page, "Temporary"), "Upload file").click()
    chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})


def drop(page, target, *paths):
    """As the desktop does it. An event made by a script cannot carry a folder."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    devtools = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        )


def test_a_csv_is_uploaded_totalled_by_the_agent_and_the_result_downloaded(page, roost, model):
    session = with_volume(roost, model, "python", data=False)
    page.add_init_script("window.setInterval = () => 0")  # so that polling cannot be what shows a file
    visit(page, roost, session)
    tab(page, "Session Volume").click()
    expect(area(page, "Data")).to_contain_text("Data is not enabled for this Agent.")
    upload(page, "売上.csv", SALES.encode("cp932"))
    button(page, "売上.csv").click()
    expect(dialog(page).locator("pre")).to_have_text(SALES)
    button(page, "Close").click()

    model.reply(Call("fn__python__run", {"code": TOTAL}))
    model.reply("The total is in the volume.")
    tab(page, "Conversation").click()
    say(page, "Total the sales")
    expect(replies(page)).to_contain_text("The total is in the volume.")
    tab(page, "Session Volume").click()
    with page.expect_download() as download:
        button(page, "Download 合計.txt").click()
    assert download.value.suggested_filename == "合計.txt"
    assert Path(download.value.path()).read_text() == "合計 4920"
    assert download.value.url.startswith(f"{roost.url}/v1/downloads/")  # not a copy in the page's memory

    model.reply(Call("fn__python__run", {"code": "open('later.txt', 'w').close()"}))
    model.reply("Done.")
    session.ask("One more")
    expect(button(page, "later.txt")).to_be_visible()

    with page.expect_response(lambda response: "/volume/" in response.url):
        visit(page, roost, roost.chat(model))
    expect(tab(page, "Conversation")).to_be_visible()
    expect(tab(page, "Session Volume")).to_have_count(0)


def test_folders_are_dropped_browsed_previewed_and_deleted(page, roost, model, tmp_path):
    script = '<svg xmlns="http://www.w3.org/2000/svg"><script>throw new Error("ran")</script></svg>'
    folder = tmp_path / "報告 #1"
    (folder / "charts").mkdir(parents=True)
    (folder / "charts/pie.svg").write_text(script)
    (folder / "notes.txt").write_text("メモ", encoding="utf-16")
    (folder / "archive.zip").write_bytes(b"PK\3\4\x14\0\0\0")
    Image.new("RGB", (40, 30), "teal").save(folder / "photo.PNG")
    session = with_volume(roost, model)
    ok(session.tmp.put("old.txt", b"old"))
    visit(page, roost, f"/sessions/{session.id}/volume")
    data = area(page, "Data")

    def preview(name):
        page.keyboard.press("Escape")
        button(data, name).click()
        return dialog(page)

    drop(page, data, folder)
    data.get_by_role("link", name="報告 #1").click()
    expect(preview("notes.txt").locator("pre")).to_have_text("メモ")
    expect(preview("photo.PNG").get_by_role("img", name="photo.PNG")).to_have_js_property("naturalWidth", 40)
    expect(preview("archive.zip")).to_contain_text("cannot be previewed")
    page.keyboard.press("Escape")
    data.get_by_role("link", name="charts").click()
    expect(preview("pie.svg").locator("pre")).to_have_text(script)
    page.keyboard.press("Escape")
    page.go_back()
    button(data, "Delete charts").click()
    button(dialog(page), "Delete").click()
    expect(dialog(page)).to_have_count(0)
    assert session.data.paths(prefix="報告 #1") == [
        f"報告 #1/{name}" for name in ("archive.zip", "notes.txt", "photo.PNG")
    ]

    held = []
    page.route("**/volume/tmp/old.txt", lambda route: held.append(route), times=1)
    upload(page, "old.txt", b"newer")
    button(dialog(page), "Replace").click()
    expect(page.get_by_role("progressbar", name="Uploading old.txt")).to_be_visible()
    held[0].abort()
    expect(area(page, "Temporary").get_by_role("alert")).to_contain_text("Check your connection")
    button(page, "Upload old.txt again").click()
    expect(page.get_by_role("row", name="old.txt")).to_contain_text("5 B")

    button(page, "Delete Volume").click()
    button(dialog(page), "Delete Volume").click()
    expect(page.get_by_text("No files yet.")).to_have_count(2)
    expect(page.get_by_role("meter")).to_have_text("0 B of 10 GiB used")
    assert session.tmp.paths() == session.data.paths() == []
