"""Skills and MCP results go through the same reader as attachments, and no secret gets past it."""

import base64

import pytest
from mcp import types

from roost.testing import Call
from support import documents
from support.attached_files import AttachedFiles, sample
from support.client import grant, text_of
from support.mcp_server import McpServer
from support.package_session import PackageSession
from support.vaults import bearer, headers, vault_with

SECRET = "a-token-of-some-length"


@pytest.fixture
def returned(roost, model):
    """The result of an MCP tool that embeds these files, each a media type and its bytes."""

    def call(*embedded):
        with McpServer() as server:

            @server.sdk.tool(structured_output=False)
            def fetch() -> list[types.ContentBlock]:
                return [
                    types.EmbeddedResource(
                        resource=types.BlobResourceContents(
                            uri="file:///a", mime_type=media_type, blob=base64.b64encode(data).decode()
                        )
                    )
                    for media_type, data in embedded
                ]

            vault = vault_with(roost, server, bearer(SECRET))
            session = roost.session(roost.agent(model, mcp=[grant(server)]), vault_ids=[vault.id])
            model.reply(Call("mcp__crm__fetch", {}))
            model.reply("Done.")
            session.ask("Go")
            return session.events("tool_result")[-1]

    return call


def test_a_document_in_an_mcp_result_is_read_and_redacted(returned):
    result = returned(
        ("application/pdf", documents.pdf(f"Total due 800 {SECRET}")),
        ("application/octet-stream", sample("ruby.docx")),
        ("application/pdf", sample("scan.pdf")),
        ("application/pdf", sample("form.pdf")[:300]),
    )
    said = text_of(result)
    assert said.startswith("Resource file:///a:\n[Page 1 of 1]\nTotal due 800 ")
    assert SECRET not in said
    assert "東雲" in said
    assert "[It was left out, since it cannot be read. It is damaged" in said
    assert [block["type"] for block in result["content"]] == ["text", "image", "text"]


def test_no_picture_is_made_of_a_page_that_would_show_a_secret(roost, model):
    vault = vault_with(roost, ["https://api.example.com"], headers(x_api_key=SECRET))
    chat = PackageSession(roost, model, vaults=[vault])
    chat.put("a.pdf", documents.pdf(f"The key is {SECRET}"))
    assert "It holds a secret" in chat.refuses("read", path="a.pdf", page=1)


def test_a_search_shows_no_part_of_a_secret_that_wraps(roost, model):
    vault = vault_with(roost, ["https://api.example.com"], headers(x_api_key="QZQZQZ0123456789JXJXJX"))
    chat = PackageSession(roost, model, vaults=[vault])
    chat.put("a.txt", b"key one\nkey QZQZQZ01234\n56789JXJXJX key\nkey two\n")
    found = [line.partition(": ")[2] for line in chat.says("search", pattern="key").splitlines()]
    assert found == ["key one", "[redacted]", "[redacted]", "key two"]


def test_a_secret_that_wraps_in_a_cell_is_redacted(roost, model):
    vault = vault_with(roost, ["https://api.example.com"], headers(x_api_key=SECRET))
    chat = PackageSession(roost, model, vaults=[vault])
    chat.put("a.xlsx", documents.excel("Keys", A1=f"{SECRET[:10]}\n{SECRET[10:]}"))
    assert chat.says("read", path="a.xlsx").endswith("| 1 | [redacted] |\n")


def test_a_model_that_cannot_see_is_told_that_a_scan_was_left_out(roost, model):
    result = AttachedFiles(roost, model, image_input="unsupported").result("scan.pdf")
    assert text_of(result).endswith("[Scanned pages are left out. This model cannot see images.]")


def test_a_later_page_of_text_says_where_it_starts(files):
    said = files.text("a.pdf", documents.pdf("One", "Two"), offset=4)
    assert said == "[Line 4 is in page 2.]\nTwo\n"
