"""The console in Chromium: opening a session of 10,000 events, and streaming a long reply into it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any

from playwright.sync_api import Browser, Page, Request, expect, sync_playwright

from benchmarks import replies
from roost.testing import Call, Gate, ScriptedModel, Text, Thinking
from support import browser
from support.client import Session, grant
from support.mcp_server import McpServer
from support.server import Server

ROUNDS = 5
EVENTS = 10_000
REPLY_BYTES = 20 * 1024
# 2,000 characters a second, which is about 500 tokens.
CHUNK_CHARACTERS = 40
CHUNK_SECS = 0.02

TARGETS = {
    "Opening, empty cache (ms)": "under 1,000",
    "  until all earlier runs are in (ms)": "",
    "Opening, scripts cached (ms)": "under 1,000",
    "Longest task while streaming (ms)": "at most 100",
    "  most CPU in one task (ms)": "",
    "Compressed script (KB)": "under 300",
}

# Gives the time since navigation of the first frame that has a heading with this text on screen.
WATCH = """text => {
    window.shownAt = new Promise(resolve => requestAnimationFrame(function look() {
        const heading = [...document.querySelectorAll("article h3")].find(each => each.textContent === text);
        const box = heading?.checkVisibility({visibilityProperty: true}) && heading.getBoundingClientRect();
        const list = heading?.closest("section").getBoundingClientRect();
        const shown = box && box.top >= list.top && box.bottom <= list.bottom;
        if (shown) setTimeout(() => resolve(performance.now()));
        else requestAnimationFrame(look);
    }));
    // The latest runs alone are some thousands of pixels high.
    window.wholeAt = new Promise(resolve => requestAnimationFrame(function look() {
        const height = document.querySelector("article")?.closest("section").scrollHeight;
        if (height > 200_000) resolve(performance.now());
        else requestAnimationFrame(look);
    }));
}"""


class _Script:
    """Replies wait here, since a request for a summary would take one from the model's own queue."""

    def __init__(self) -> None:
        self._replies: deque[tuple[object, ...]] = deque()

    def reply(self, *parts: object) -> None:
        self._replies.append(parts)

    def __call__(self, request: Any) -> tuple[object, ...]:
        kind, text, *_ = request.transcript[-1]
        if kind == "user" and not text.startswith(("Why was", "Write it")):
            return ("The user is asking why checkout was slow, day by day.",)
        return self._replies.popleft()


def _fill(session: Session, model: _Script) -> int:
    """Holds a conversation until the API lists enough events. Two turns in three call tools."""
    turn = events = 0
    with session.stream(after_seq=0) as stream:
        while events < EVENTS:
            turn += 1
            if cities := ["Kyoto", "Oslo"][: turn % 3]:
                calls = (Call("mcp__crm__get_weather", {"city": city}) for city in cities)
                model.reply(
                    Thinking("The figures may be stale, so I should look first."), "Checking.", *calls
                )
            model.reply(replies.section(turn))
            session.send(f"Why was checkout slow on day {turn}, and was it the weather?")
            for frame in stream:
                events += frame.event is not None
                assert frame.event != "run_failed", frame.data
                if frame.event == "run_completed":
                    break
    return events


def _open(page: Page, server: Server, session: Session) -> float:
    browser.visit(page, server, session)
    return page.evaluate("shownAt")


def _script_bytes(requests: list[Request]) -> int:
    return sum(each.sizes()["responseBodySize"] for each in requests if each.url.endswith(".js"))


@contextmanager
def _tasks(chromium: Browser, page: Page) -> Iterator[list[dict[str, Any]]]:
    """The tasks of the page's main thread, from Chromium's own trace, once the block has ended."""
    tasks: list[dict[str, Any]] = []
    chromium.start_tracing(
        page=page, categories=["disabled-by-default-devtools.timeline", "blink.user_timing"]
    )
    page.evaluate("performance.mark('main thread')")
    yield tasks
    trace = json.loads(chromium.stop_tracing())["traceEvents"]
    main = next((each["pid"], each["tid"]) for each in trace if each["name"] == "main thread")
    tasks += (
        each
        for each in trace
        if each["name"] == "RunTask" and "dur" in each and (each["pid"], each["tid"]) == main
    )


def _stream(page: Page, session: Session, model: _Script, ending: str) -> None:
    text = f"{replies.report(REPLY_BYTES)}### {ending}"
    paced = [(Gate(), text[at : at + CHUNK_CHARACTERS]) for at in range(0, len(text), CHUNK_CHARACTERS)]
    model.reply(Text(*(part for pair in paced for part in pair)))
    session.send("Write it all up.")
    for gate, _ in paced:
        gate.wait_reached()
        time.sleep(CHUNK_SECS)
        gate.open()
    expect(browser.status(page)).to_have_text("Idle")
    expect(page.get_by_role("heading", name=ending)).to_be_in_viewport()
    expect(browser.replies(page).last.locator("pre").last.locator("span").first).to_have_text("def")


def _round(chromium: Browser, server: Server, session: Session, model: _Script, number: int) -> list[float]:
    """The figures in the order of TARGETS. The latest message is the reply of the round before."""
    with chromium.new_context(locale="en-US", viewport={"width": 1280, "height": 800}) as profile:
        requests: list[Request] = []
        profile.on("requestfinished", lambda request: requests.append(request))
        profile.add_init_script(f"({WATCH})('End of report {number}')")
        page = profile.new_page()
        cold = _open(page, server, session)
        whole = page.evaluate("wholeAt")
        # The highlighter is counted too, though the page does not wait for it.
        expect(page.locator("pre span").last).to_be_attached()
        script = _script_bytes(requests)
        warm = _open(page, server, session)
        page.evaluate("wholeAt")
        with _tasks(chromium, page) as tasks:
            _stream(page, session, model, f"End of report {number + 1}")
    longest, busiest = (max(task.get(field, 0) for task in tasks) / 1000 for field in ("dur", "tdur"))
    return [cold, whole, warm, longest, busiest, script / 1000]


def main() -> None:
    subprocess.run([sys.executable, browser.ROOT / "hatch_build.py"], check=True, stdout=subprocess.DEVNULL)
    expect.set_options(timeout=30_000)
    model = _Script()
    with tempfile.TemporaryDirectory() as data, ScriptedModel(respond=model) as provider, McpServer() as mcp:
        server = Server(data, fresh=True)
        try:
            # A small window keeps the requests short, and so the filling quick.
            session = server.chat(provider, mcp=[grant(mcp)], model={"context_window": 24_000})
            print(f"Filling a session with {EVENTS:,} events...", flush=True)
            events = _fill(session, model)
            model.reply(f"{replies.report(REPLY_BYTES)}### End of report 0")
            with session.stream() as stream:
                session.send("Write it all up.")
                stream.until("run_completed")
            with sync_playwright() as playwright:
                chromium = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=browser.FLAGS
                )
                rounds = [_round(chromium, server, session, model, number) for number in range(ROUNDS)]
        finally:
            server.stop()
    print(f"{events:,} events, {ROUNDS} rounds, load average {os.getloadavg()[0]:.1f}")
    print(f"{'Measure':40}{'Median':>8}{'Worst':>8}  Target")
    for (name, target), values in zip(TARGETS.items(), zip(*rounds, strict=True), strict=True):
        print(f"{name:40}{median(values):8.0f}{max(values):8.0f}  {target}")


if __name__ == "__main__":
    main()
