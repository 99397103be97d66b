"""Files in the message box, on messages, and from the agent."""

import io

from PIL import Image
from playwright.sync_api import expect

from roost.testing import Call
from support.attachments import ENABLED
from support.browser import ROOT, button, message_box, replies, say, sent, visit
from support.client import ok
from support.volume import platform_grant

HAND_OVER = """(target, [how, name, type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name, { type }));
  const usual = { bubbles: true, cancelable: true };
  target.dispatchEvent(
    how === "paste"
      ? new ClipboardEvent(how, { ...usual, clipboardData: data })
      : new DragEvent(how, { ...usual, dataTransfer: data }),
  );
}"""


def shutdown(page, how, name, media_type, data):
    message_box(page).evaluate(HAND_OVER, [how, name, media_type, list(data)])


def pick(page, name):
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": b"words"})


def downloaded(page, name):
    with page.expect_download() as saving:
        button(page, f"Download {name}").last.click()
    assert saving.value.suggested_filename == name
    return saving.value.path().read_bytes()


def test_a_heic_photo_is_drawn_only_once_the_server_has_converted_it(page, roost, model):
    photo = (ROOT / "tests/documents/samples/photo.heic").read_bytes()
    session = roost.chat(model, attachments=ENABLED, functions=[platform_grant("files")])
    ok(roost.put(f"{session.path}/volume/tmp/photo.heic", content=photo))
    visit(page, roost, session)
    expect(button(page, "Attach files")).to_be_visible()

    shutdown(page, "drop", "IMG_1.HEIC", "image/heic", photo)
    chip = page.get_by_role("listitem").filter(has=button(page, "Remove IMG_1.HEIC"))
    expect(chip).to_be_visible()
    expect(chip.locator("img")).to_have_count(0)
    model.reply("A photo.")
    button(page, "Send").click()

    expect(sent(page).get_by_alt_text("IMG_1.HEIC")).not_to_have_js_property("naturalWidth", 0)
    assert downloaded(page, "IMG_1.HEIC") == photo
    visit(page, roost, f"/sessions/{session.id}/volume")
    button(page, "photo.heic").click()
    expect(page.get_by_role("dialog")).to_contain_text("cannot be previewed")


def test_a_pasted_image_and_a_dropped_file_outlast_a_failed_send_and_reach_the_model(page, roost, model):
    picture, table = io.BytesIO(), "品名,金額\nりんご,120\n".encode()
    Image.new("RGB", (64, 40), "teal").save(picture, "PNG")
    session = roost.chat(model, attachments=ENABLED, functions=[platform_grant("files")])
    visit(page, roost, session)
    expect(button(page, "Attach files")).to_be_visible()

    shutdown(page, "paste", "image.png", "image/png", picture.getvalue())
    shutdown(page, "drop", "売上 #1.csv", "text/csv", table)
    expect(button(page, "Remove 売上 #1.csv")).to_be_visible()
    page.route("**/events", lambda route: route.fulfill(status=409, json={"error": {"message": "Busy."}}))
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("Your message was not sent")
    page.unroute("**/events")
    page.reload()
    model.reply("Got both.")
    button(page, "Send").click()

    expect(replies(page)).to_have_text("Got both.")
    transcript = model.requests[0].transcript
    assert [turn[0] for turn in transcript].count("image") == 1
    assert "売上 #1.csv" in str(transcript)
    expect(sent(page).get_by_alt_text("image.png")).to_have_js_property("naturalWidth", 64)
    assert downloaded(page, "売上 #1.csv") == table
    expect(button(page, "Send")).to_be_disabled()

    ok(roost.put(f"{session.path}/volume/tmp/chart.png", content=picture.getvalue()))
    model.reply(Call("builtin__attachments__attach", {"paths": ["/volume/tmp/chart.png"]}))
    model.reply("Here it is.")
    say(page, "Chart it")
    expect(page.get_by_alt_text("chart.png")).to_have_js_property("naturalWidth", 64)
    assert downloaded(page, "chart.png") == picture.getvalue()


def test_a_message_waits_for_uploads_which_can_be_cancelled_retried_and_removed(page, roost, model):
    session = roost.chat(model, attachments=ENABLED)
    visit(page, roost, session)
    page.route("**/uploads?name=slow.txt", lambda route: None)
    page.route("**/uploads?name=kept.txt", lambda route: route.abort(), times=1)

    pick(page, "slow.txt")
    expect(page.get_by_role("progressbar", name="Uploading slow.txt")).to_be_visible()
    say(page, "Read this")
    expect(page.get_by_text("Send once the files have been uploaded")).to_be_visible()
    button(page, "Cancel uploading slow.txt").click()
    pick(page, "kept.txt")
    expect(page.get_by_role("alert")).to_contain_text("Roost cannot be reached")
    button(page, "Upload kept.txt again").click()
    pick(page, long := "あ" * 70 + ".txt")
    expect(page.get_by_role("alert")).to_contain_text("The name is too long")
    button(page, f"Remove {long}").click()
    model.reply("Read.")
    button(page, "Send").click()

    expect(replies(page)).to_have_text("Read.")
    [message] = session.events("message_user")
    assert [file["name"] for file in message["attachments"]] == ["kept.txt"]
    expect(sent(page)).to_contain_text("Read this")

    visit(page, roost, roost.chat(model))
    shutdown(page, "drop", "a.txt", "text/plain", b"a")
    expect(page.get_by_text("does not take files")).to_be_visible()
    expect(button(page, "Attach files")).to_be_hidden()
