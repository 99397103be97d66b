"""How a reply is rendered."""

from playwright.sync_api import expect
from starlette.responses import Response

from roost.testing import Gate, Text
from support.browser import button, message_box, replies, say, status, visit
from support.mcp_server import Loopback

REFUSED_BY_POLICY = """url => new Promise(resolve => {
    const refused = new Set();
    document.addEventListener("securitypolicyviolation", ({effectiveDirective}) => {
        if (refused.add(effectiveDirective).size === 6) resolve([...refused].sort());
    });
    setTimeout(() => resolve([...refused].sort()), 20_000);
    fetch(url).catch(() => {});
    const attributes = {src: url, href: url, rel: "stylesheet"};
    for (const tag of ["iframe", "img", "audio", "script", "link"])
        document.body.append(Object.assign(document.createElement(tag), attributes));
})"""


def show(page, roost, model, text):
    model.reply(text)
    session = roost.chat(model)
    session.ask("Hello")
    visit(page, roost, session)
    return replies(page)


def test_a_reply_renders_as_markdown(page, roost, model):
    text = """## Plan

1. First
2. Second &amp; last

- [x] Paid

| Item | Price |
|---|---|
| Tea | $3 |

See [the guide](https://example.com/guide) and [the notes][notes].

```python
print("<hi>")
```

[notes]: https://example.com/notes
"""
    reply = show(page, roost, model, text)
    expect(reply.get_by_role("heading", name="Plan")).to_be_visible()
    expect(reply.get_by_role("listitem")).to_have_text(["First", "Second & last", "Paid"])
    expect(reply.get_by_role("checkbox")).to_be_checked()
    expect(reply.get_by_role("cell")).to_have_text(["Tea", "$3"])
    expect(reply.get_by_role("link", name="the guide")).to_have_attribute("href", "https://example.com/guide")
    expect(reply.get_by_role("link", name="the notes")).to_have_attribute("href", "https://example.com/notes")
    expect(reply.locator("pre")).to_have_text('print("<hi>")')

    button(page, "Copy reply").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    message_box(page).press("ControlOrMeta+V")
    expect(message_box(page)).to_have_value(text)


def test_a_reply_makes_no_request_and_its_html_stays_text(new_page, roost, model):
    # The policy is lifted, so that the renderer is tested and not its backstop.
    page = new_page(bypass_csp=True)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    elsewhere = f"http://127.0.0.1:{model.port}/leak"
    text = (
        f"![chart]({elsewhere}?q=secret) ![own](/v1/leak)\n\n"
        f'<img src="{elsewhere}">\n\n'
        f'Inline <iframe src="{elsewhere}"></iframe> and [a script](javascript:alert(1)).'
    )
    reply = show(page, roost, model, text)

    expect(reply.get_by_role("link")).to_have_text(["chart"])
    expect(reply.get_by_role("link")).to_have_attribute("href", f"{elsewhere}?q=secret")
    expect(reply).to_contain_text(f'<img src="{elsewhere}">')
    expect(reply.locator("img, iframe")).to_have_count(0)
    assert [url for url in requested if "leak" in url or not url.startswith(roost.url)] == []


def test_the_console_asks_no_other_origin_and_its_policy_would_stop_it(page, roost, model):
    requested, received = [], []
    page.context.on("request", lambda request: requested.append(request.url))

    async def note(scope, receive, send):
        received.append(scope["path"])
        await Response()(scope, receive, send)

    with Loopback(note, lifespan="off") as other:
        elsewhere = f"http://127.0.0.1:{other.port}/"
        reply = show(page, roost, model, f"![chart]({elsewhere})\n\n```sql\nSELECT 1\n```")
        expect(reply.locator("pre span").first).to_have_text("SELECT")
        assert [url for url in requested if not url.startswith(f"{roost.url}/")] == []

        # In a profile of its own, since a violation in the fixture's fails the test.
        with page.context.browser.new_context() as profile:
            tab = profile.new_page()
            tab.goto(roost.url)
            assert tab.evaluate(REFUSED_BY_POLICY, elsewhere) == [
                "connect-src",
                "frame-src",
                "img-src",
                "media-src",
                "script-src-elem",
                "style-src-elem",
            ]
        assert received == []


def test_code_is_coloured_as_it_streams_in_both_themes_and_is_copied_exactly(page, roost, model):
    gate = Gate()
    model.reply(Text("```py\ndef greet():\n", gate, '\treturn "<b>&amp;"\n```\n\n```nonesuch\ndef x\n```'))
    visit(page, roost, roost.chat(model))
    say(page, "Write it")
    python, unknown = (replies(page).locator("pre").nth(index) for index in range(2))
    expect(python.locator(".hljs-keyword")).to_have_text(["def"])
    gate.open()
    expect(python.locator(".hljs-keyword")).to_have_text(["def", "return"])
    expect(unknown).to_have_text("def x")
    expect(unknown.locator("span")).to_have_count(0)

    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for part in (python, python.locator(".hljs-keyword").first, python.locator(".hljs-string")):
            colours.add(part.evaluate("part => getComputedStyle(part).color"))
    assert len(colours) == 6

    button(page, "Copy code").first.click()
    expect(page.get_by_text("Copied")).to_be_visible()
    message_box(page).press("ControlOrMeta+V")
    expect(message_box(page)).to_have_value('def greet():\n\treturn "<b>&amp;"')


def test_bold_beside_cjk_punctuation_is_bold_while_streaming_and_after(page, roost, model):
    inside, after = Gate(), Gate()
    model.reply(Text("これは**「必", inside, "須」**です", after, "。"))
    visit(page, roost, roost.chat(model))
    say(page, "必須ですか")
    bold = replies(page).locator("strong")

    expect(bold).to_have_text("「必")
    inside.open()
    expect(bold).to_have_text("「必須」")
    expect(replies(page)).to_have_text("これは「必須」です")
    after.open()
    expect(status(page)).to_have_text("Idle")
    expect(replies(page)).to_have_text("これは「必須」です。")
    expect(bold).to_have_text("「必須」")


def test_a_range_written_with_tildes_is_not_struck_through(page, roost, model):
    reply = show(page, roost, model, "**営業時間**は9~12時と13~17時です。~~土曜~~")
    expect(reply.locator("del")).to_have_text(["土曜"])
    expect(reply).to_contain_text("9~12時と13~17時")
