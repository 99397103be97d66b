"""The two tools behind roost://starter."""

import re

import pytest
from starlette.responses import HTMLResponse, RedirectResponse, Response

from support import documents
from support.mcp_server import Loopback

JAPANESE = "見積書の送付について、ご確認をお願いいたします。"
CSV = "item,count\n" * 800 + "見積書①,髙橋"
PAGES = {
    "/": HTMLResponse(
        "<title>News</title><style>p {}</style><nav><a href='menu'>Menu</a></nav>"
        "<script>let a = '<p>'</script>"
        "<h1>Fish &amp; chips</h1><p>Now\n <b>half</b> price."
    ),
    "/moved": RedirectResponse("/"),
    "/away": RedirectResponse("http://127.0.0.1:1/"),
    "/old": Response(
        f'<meta charset="shift_jis"><p>{JAPANESE}'.encode("cp932"), headers={"content-type": "text/html"}
    ),
    "/csv": Response(CSV.encode("cp932"), headers={"content-type": "text/csv"}),
    "/named": Response(CSV.encode("cp932"), headers={"content-type": "text/csv; charset=Shift_JIS"}),
    "/long": HTMLResponse("<p>" + "word " * 2_000_000),
    "/file": Response(documents.pdf("Total due"), media_type="application/pdf"),
    "/song": Response(b"ID3", media_type="audio/mpeg"),
    "/gone": Response(status_code=404),
}


@pytest.fixture(scope="module")
def site():
    async def app(scope, receive, send):
        await PAGES[scope["path"]](scope, receive, send)

    with Loopback(app, lifespan="off") as server:
        yield f"127.0.0.1:{server.port}"


@pytest.fixture
def starter(session_with, site):
    return session_with(starter="roost://starter", settings={"allow_private_for_tools": [site]})


async def test_it_tells_the_time_in_a_zone(starter):
    assert [tool.tool for tool in (await starter.list()).tools] == ["current_time", "read_web_page"]
    told = await starter.text("current_time", timezone="Asia/Tokyo")
    assert re.fullmatch(r"It is \w+day, [\d-]{10} [\d:]{8} in Asia/Tokyo \(UTC\+0900\)\.", told)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc", "Asia", ""])
async def test_an_unknown_zone_is_an_error_that_shows_a_good_one(starter, zone):
    outcome = await starter.call("current_time", timezone=zone)
    assert outcome.is_error
    assert "such as Asia/Tokyo" in outcome.content[0].text


@pytest.mark.parametrize("path", ["/", "/moved"])
async def test_a_page_is_read_with_its_links(starter, site, path):
    assert (await starter.text("read_web_page", url=f"http://{site}{path}")).splitlines() == [
        f"Resource http://{site}/:",
        "[The page has little text, and may need JavaScript, which was not run.]",
        "[Title: News]",
        f"[Menu](http://{site}/menu)",
        "# Fish & chips",
        "Now half price.",
    ]


@pytest.mark.parametrize(("path", "expected"), [("/old", JAPANESE), ("/file", "Total due")])
async def test_a_page_in_shift_jis_and_a_pdf_are_read(starter, site, path, expected):
    assert (await starter.text("read_web_page", url=f"http://{site}{path}")).splitlines()[-1] == expected


async def test_a_long_page_is_cut(starter, site):
    text = await starter.text("read_web_page", url=f"http://{site}/long")
    assert "[The result was cut here" in text
    assert text.endswith("word word\n[The page goes on. The rest is left out.]")


@pytest.mark.parametrize(
    ("path", "told"),
    [("/song", "audio/mpeg"), ("/gone", "HTTP 404"), ("/away", "--allow-private-for-tools 127.0.0.1:1")],
)
async def test_a_page_that_cannot_be_read_says_why(starter, site, path, told):
    outcome = await starter.call("read_web_page", url=f"http://{site}{path}")
    assert outcome.is_error
    assert told in outcome.content[0].text


async def test_an_address_allowed_for_servers_is_not_thereby_allowed_for_pages(session_with, site):
    session = session_with(starter="roost://starter", settings={"allow_private": [site]})
    assert "--allow-private-for-tools" in await session.text("read_web_page", url=f"http://{site}/")


@pytest.mark.parametrize("path", ["/csv", "/named"])
async def test_a_csv_from_excel_reads_as_its_utf_8_twin(starter, site, path):
    assert (await starter.text("read_web_page", url=f"http://{site}{path}")).endswith(CSV)
