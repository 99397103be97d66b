"""An attached image reaches the model in a form that its provider takes."""

import hashlib
from io import BytesIO

import pytest
from PIL import Image

from support.attached_files import sample
from support.attachments import ENABLED, download, picture
from support.client import FORMATS


def of_kind(request, kind):
    return [entry[1] for entry in request.transcript if entry[0] == kind]


@pytest.mark.parametrize("format", FORMATS)
def test_images_are_checked_and_shrunk_and_the_files_stay_as_they_were(roost, model, format):
    session = roost.chat(model, format, attachments=ENABLED)
    given = {
        "small.png": picture(),
        "really-a-jpeg.png": picture(format="JPEG"),
        "wide.png": picture((9000, 90)),
        "cut-short.png": picture((99, 99))[:60],
    }
    model.reply("I see.")

    session.ask("", *(session.upload(name, data) for name, data in given.items()))

    assert of_kind(model.requests[0], "image") == ["image/png", "image/jpeg", "image/png"]
    notes = of_kind(model.requests[0], "user")
    assert ["could not be shown" in note for note in notes] == [False, False, False, True]
    [said] = session.events("message_user")
    digests = [block["data"]["sha256"] for block in said["message"]["content"]]
    assert [file.get("image_sha256") for file in said["attachments"]] == [*digests, None]
    shown = [roost.get(f"{session.path}/images/{digest}").content for digest in digests]
    assert [hashlib.sha256(data).hexdigest() for data in shown] == digests
    assert [Image.open(BytesIO(data)).size for data in shown] == [(8, 8), (8, 8), (2000, 20)]
    assert [download(session, file).content for file in said["attachments"]] == list(given.values())


def test_photos_in_formats_that_no_provider_takes_are_converted(roost, model):
    session = roost.chat(model, attachments=ENABLED)
    given = {"IMG_1.HEIC": sample("photo.heic"), "photo.avif": picture(format="AVIF")}
    model.reply("I see.")

    session.ask("", *(session.upload(name, data) for name, data in given.items()))

    assert of_kind(model.requests[0], "image") == ["image/jpeg", "image/jpeg"]


def test_a_model_with_no_image_input_gets_a_note(roost, model):
    session = roost.chat(model, attachments=ENABLED, model={"image_input": "unsupported"})
    model.reply("I cannot see it.")

    session.ask("Look", session.upload("cat.png", picture()))

    [look, (_, note)] = model.requests[0].transcript
    assert look == ("user", "Look")
    assert "cat.png" in note
    assert "could not be shown" in note


@pytest.mark.slow
def test_the_oldest_images_give_way_before_a_provider_would_refuse_so_many(roost, model):
    session = roost.chat(model, attachments=ENABLED, model={"context_window": 1_000_000})
    model.respond = lambda request: "Seen."

    for _ in range(6):
        session.ask("More", *(session.upload("a.png", picture()) for _ in range(17)))

    assert [len(of_kind(request, "image")) for request in model.requests] == [17, 34, 51, 68, 85, 51]
