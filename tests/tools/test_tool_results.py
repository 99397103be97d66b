"""Whatever a tool returns becomes something that a model can be given."""

import base64
import io
import os

import pytest
from PIL import Image as Pillow

from roost.engine.turns import Image, Text
from roost.protocol.base import new_id
from support import documents
from support.mcp_server import PICTURE, McpServer


def text(value):
    return {"type": "text", "text": value}


def image(data, claimed="image/png"):
    return {"type": "image", "mimeType": claimed, "data": base64.b64encode(data).decode()}


def encoded(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def blob(media_type, data):
    resource = {"uri": "file:///a", "mimeType": media_type, "blob": base64.b64encode(data).decode()}
    return {"type": "resource", "resource": resource}


@pytest.fixture(scope="module")
def server():
    with McpServer() as server:
        yield server


@pytest.fixture
def given(session_with, server):
    """The content that the model is given for a result, and the session that it belongs to."""

    async def call(*content, model=None, **result):
        server.answer("tools/call", {"content": list(content), **result})
        session = session_with(crm=server.url, model=model)
        return (await session.call("picture")).content, session

    return call


async def stored(session, part):
    return await session.blobs.image(session.scope.session_id, part.sha256)


async def test_a_huge_result_becomes_a_marked_excerpt_with_both_ends(given):
    (part,), _ = await given(text("START" + "語" * 1_000_000), text("END"))
    assert part.text.startswith("START")
    assert part.text.endswith("END")
    assert "900,009 of its 1,000,009 characters are left out" in part.text
    head, mark, tail = part.text.split("\n", 2)
    assert (len(head + tail), len(mark) < 200) == (100_000, True)


async def test_the_excerpt_fits_a_small_model_and_keeps_the_images(given):
    blocks = text("a" * 5000), image(PICTURE), text("b" * 5000), image(PICTURE), text("c" * 5000)
    content, _ = await given(*blocks, model={"context_window": 4000})
    assert [type(part) for part in content] == [Text, Image, Image, Text]
    assert content[0].text.startswith("a" * 1600 + "\n[The result was cut here")
    assert content[3].text == "c" * 400


async def test_a_blank_result_is_put_in_words(given):
    content, _ = await given(text(" \n"))
    assert content == (Text("[The tool returned nothing.]"),)


async def test_half_an_emoji_costs_one_character(given):
    content, _ = await given(text("\ud83d cut, \ude00 cut, 😀 whole, \\ud83d spelled, \\\ud83d😀"))
    assert content == (Text("\ufffd cut, \ufffd cut, 😀 whole, \\ud83d spelled, \\\ufffd😀"),)


async def test_every_kind_of_content_reaches_the_model(given):
    (part,), _ = await given(
        {"type": "resource_link", "uri": "file:///a", "name": "Notes"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "Plain"}},
        blob("text/csv", "名前".encode()),
        blob("application/pdf", documents.pdf("Total due")),
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "hologram"},
    )
    assert part.text.splitlines() == [
        "Link to a resource: file:///a | Notes",
        *("Resource file:///a:", "Plain"),
        *("Resource file:///a:", "名前"),
        *("Resource file:///a:", "[Page 1 of 1]", "Total due"),
        "[Audio (audio/wav) was left out. The model cannot be given sound.]",
        '[Content of an unknown kind: {"type":"hologram"}]',
    ]


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        ([], {"名": 1}, '{"名":1}'),
        (["Found one."], {"id": 7}, 'Found one.\n{"id":7}'),
        (['{ "id": 7 }'], {"id": 7}, '{ "id": 7 }'),
        (["7"], {"result": "7"}, "7"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
async def test_structured_content_is_given_unless_the_text_repeats_it(given, texts, structured, expected):
    content, _ = await given(*map(text, texts), structuredContent=structured)
    assert content == (Text(expected),)


async def test_an_image_is_stored_unchanged_under_its_real_type_until_its_session_is_purged(given):
    (part,), session = await given(image(PICTURE, claimed="image/jpeg"))
    assert part.media_type == "image/png"
    assert await stored(session, part) == PICTURE
    assert await session.blobs.image(new_id(), part.sha256) is None
    assert await session.blobs.image(session.scope.session_id, "../images") is None
    await session.blobs.purge(session.scope.session_id)
    await session.blobs.purge(session.scope.session_id)
    assert await stored(session, part) is None


async def test_a_png_with_a_damaged_optional_chunk_loses_only_that_chunk(given):
    damaged = PICTURE[:33] + b"\0\0\0\3tEXta\0b" + b"\0\0\0\0" + PICTURE[33:]
    (part,), session = await given(image(damaged))
    assert await stored(session, part) == PICTURE


UNACCEPTABLE = {
    "too wide": lambda: encoded(Pillow.new("1", (9000, 3)), "PNG"),
    "too heavy": lambda: encoded(Pillow.frombytes("RGBA", (1500, 1200), os.urandom(7_200_000)), "PNG"),
    "a large photo": lambda: encoded(Pillow.new("RGB", (4100, 4100)), "JPEG"),
    "for print": lambda: encoded(Pillow.new("CMYK", (20, 20)), "JPEG"),
    "a bitmap": lambda: encoded(Pillow.new("RGB", (20, 20)), "BMP"),
    "animated": lambda: encoded(
        Pillow.new("RGB", (20, 20)), "GIF", save_all=True, append_images=[Pillow.new("RGB", (20, 20), "red")]
    ),
}


@pytest.mark.parametrize("make", UNACCEPTABLE.values(), ids=UNACCEPTABLE)
async def test_an_image_that_a_provider_would_refuse_is_redrawn(given, make):
    (part,), session = await given(image(make()))
    data = await stored(session, part)
    picture = Pillow.open(io.BytesIO(data))
    assert picture.get_format_mimetype() == part.media_type
    assert part.media_type in ("image/png", "image/jpeg")
    assert picture.mode in ("RGB", "RGBA")
    assert max(picture.size) <= 2000
    assert len(data) <= 1024 * 1024


async def test_an_image_that_cannot_be_saved_becomes_a_note(given):
    bomb = encoded(Pillow.new("1", (8000, 8000)), "PNG")
    not_base64 = {"type": "image", "data": "語"}
    (part,), _ = await given(text("Here:"), image(bomb), image(PICTURE[:60]), image(b"<svg/>"), not_base64)
    first, second, *rest = part.text.splitlines()
    assert (first, second) == ("Here:", "[An image was left out. It has too many pixels.]")
    assert ["It is damaged" in line for line in rest] == [True] * 3


async def test_a_flood_of_images_is_cut(given):
    (*images, note), _ = await given(*[image(PICTURE)] * 50)
    assert len(images) == 8
    assert note == Text("[Only the first 8 of 50 images are shown.]")


async def test_a_model_that_cannot_see_gets_a_note(given):
    content, _ = await given(image(PICTURE), model={"image_input": "unsupported"})
    assert content == (Text("[An image was left out. This model cannot see images.]"),)
