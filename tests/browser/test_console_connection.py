"""The stream, when the network, the server or the browser gets in its way."""

import socket
import socketserver
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from roost.testing import Call, Gate, Text
from support.browser import (
    PLAIN_HOST,
    button,
    message_box,
    replies,
    say,
    sent,
    set_up_administrator,
    sign_in,
    status,
    visit,
)
from support.client import grant


class Relay(socketserver.ThreadingTCPServer):
    """Stands between the browser and Roost, as a proxy does, and drops its connections when told to."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._port = port
        self._browsers = []

    def finish_request(self, browser, _):
        self._browsers.append(browser)
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            threading.Thread(target=self._copy, args=[server, browser], daemon=True).start()
            self._copy(browser, server)

    def drop(self):
        for browser in self._browsers:
            with suppress(OSError):
                browser.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def _copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(roost):
    with Relay(roost.port) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        yield relay
        relay.shutdown()
        relay.drop()


def test_a_stream_cut_during_a_reply_resumes_with_no_gap_and_no_repeat(page, roost, relay, model):
    cut, resumed = Gate(), Gate()
    model.reply(Text("One, ", cut, "two, ", resumed, "three."))
    session = roost.chat(model)
    visit(page, roost)
    page.goto(f"{relay.url}/sessions/{session.id}")
    say(page, "Count")
    expect(replies(page)).to_have_text("One,")

    with page.expect_response("**/events/stream?*") as again:
        relay.drop()
    assert "after_seq=0" not in again.value.url
    cut.open()
    expect(replies(page)).to_have_text("One, two,")
    expect(status(page)).to_have_text("Working")
    resumed.open()
    expect(page.get_by_role("article")).to_have_text(["Count", "One, two, three."])


def test_losing_the_server_shows_and_mends_itself(page, own_roost, model, mcp):
    roost = own_roost()
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    model.reply("It is live.")
    visit(page, roost, roost.chat(model, mcp=[grant(mcp, deploy="require_approval")]))
    say(page, "Ship it")
    expect(button(page, "Allow")).to_be_visible()

    roost.kill()
    expect(page.get_by_text("Connection lost")).to_be_visible()
    roost.start()
    expect(page.get_by_text("Connection lost")).to_be_hidden()
    button(page, "Allow").click()
    expect(replies(page)).to_have_text("It is live.")
    expect(sent(page)).to_have_count(1)


def test_going_offline_shows_and_what_was_missed_arrives_on_return(page, roost, model):
    session = roost.chat(model)
    visit(page, roost, session)
    expect(page.get_by_text("Start the conversation")).to_be_visible()

    page.context.set_offline(True)
    expect(page.get_by_text("Connection lost")).to_be_visible()
    model.reply("While you were away.")
    session.ask("Any news?")
    page.context.set_offline(False)
    expect(page.get_by_role("article")).to_have_text(["Any news?", "While you were away."])
    expect(page.get_by_text("Connection lost")).to_be_hidden()


def set_visibility(tab, state):
    """A headless browser shows every tab at once, so the page is told what a real one would tell it."""
    tab.evaluate(
        """state => {
            Object.defineProperty(document, "visibilityState", {value: state, configurable: true});
            document.dispatchEvent(new Event("visibilitychange", {bubbles: true}));
        }""",
        state,
    )


def test_eight_tabs_work_over_plain_http_because_hidden_ones_let_go_and_catch_up(page, own_roost, model):
    roost = own_roost(public_url=f"http://{PLAIN_HOST}")
    session = roost.chat(model)
    tabs = [page] + [page.context.new_page() for _ in range(7)]
    set_up_administrator(roost)
    for tab in tabs:
        tab.goto(f"http://{PLAIN_HOST}:{roost.port}/sessions/{session.id}")
        if tab is page:
            assert not tab.evaluate("isSecureContext")
            sign_in(tab)
        expect(tab.get_by_text("Start the conversation")).to_be_visible()
        if tab is not tabs[-1]:
            set_visibility(tab, "hidden")

    model.reply("Hello from the eighth.")
    say(tabs[-1], "Hello")
    expect(replies(tabs[-1])).to_have_text("Hello from the eighth.")
    expect(replies(page)).to_have_count(0)
    set_visibility(page, "visible")
    expect(replies(page)).to_have_text("Hello from the eighth.")
    expect(message_box(page)).to_be_visible()
