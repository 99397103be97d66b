"""How files are served, shown on a small stand-in so that these tests need no console build."""

import httpx2
import pytest
from fastapi import FastAPI

from roost.http.console import POLICY, console_files
from roost.http.errors import answer_failures
from roost.http.middleware import CommonMiddleware
from roost.settings import Settings
from support.client import error

PAGE = "<!doctype html><title>Roost</title>"
SCRIPT = "console.log(1);" * 1000


def serve(directory):
    app = FastAPI(openapi_url=None)
    app.router.default = console_files(directory)
    answer_failures(app)
    transport = httpx2.ASGITransport(CommonMiddleware(app, Settings(), database=None))
    return httpx2.AsyncClient(transport=transport, base_url="http://localhost")


@pytest.fixture
def browser(tmp_path):
    (tmp_path / "console/assets").mkdir(parents=True)
    (tmp_path / "console/index.html").write_text(PAGE)
    (tmp_path / "console/icon.svg").write_text("<svg/>")
    (tmp_path / "console/assets/main-1a2b.js").write_text(SCRIPT)
    (tmp_path / "private.txt").write_text("private")
    return serve(tmp_path / "console")


@pytest.mark.parametrize("path", ["/", "/setup", "/sessions/123/events?x=1", "/docs", "/v1x"])
async def test_any_page_address_gets_the_console_under_its_policy(browser, path):
    page = await browser.get(path)

    assert (page.status_code, page.text) == (200, PAGE)
    assert page.headers["Content-Security-Policy"] == POLICY
    assert page.headers["Cache-Control"] == "no-store"
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert page.headers["X-Content-Type-Options"] == "nosniff"


async def test_only_files_with_a_hash_in_their_name_are_cached_for_good(browser):
    script, icon = await browser.get("/assets/main-1a2b.js"), await browser.get("/icon.svg")

    assert script.text == SCRIPT
    assert "javascript" in script.headers["Content-Type"]
    assert script.headers["Content-Encoding"] == "gzip"
    assert "immutable" in script.headers["Cache-Control"]
    assert (icon.text, icon.headers["Cache-Control"]) == ("<svg/>", "no-store")


@pytest.mark.parametrize(
    "path",
    [
        *("/v1/sessions/1/nothing", "/assets", "/assets/gone", "/assets/main-old.js", "/favicon.ico"),
        *("/%2e%2e/private.txt", "/assets/..%2f..%2fprivate.txt", "/a%00.js", f"/{'a' * 300}.js"),
    ],
    ids=lambda path: path[:40],
)
async def test_a_missing_file_or_route_is_never_answered_with_the_page(browser, path):
    answer = await browser.get(path)

    assert error(answer, 404)["code"] == "not_found"
    assert answer.headers["Cache-Control"] == "no-store"


async def test_a_copy_without_a_built_console_says_so(tmp_path):
    assert "no built console" in error(await serve(tmp_path / "absent").get("/"), 404)["message"]
