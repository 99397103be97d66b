"""The console in a real Chromium."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from argon2 import PasswordHasher
from playwright.sync_api import expect, sync_playwright

from roost.identity import people
from support.client import PATIENCE
from support.server import EMAIL
from support.tenants import key_client, new_workspace, transaction

ROOT = Path(__file__).parents[2]
NAME = "Admin"
PASSWORD = "correct horse battery"
# Resolves to loopback in the browser alone. Unlike 127.0.0.1, it is not a secure context.
PLAIN_HOST = "roost.test"
FLAGS = [
    f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    # The address bar's popups cost a second of CPU in each profile. This list replaces Playwright's,
    # from which the last two come.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "HttpsUpgrades,PaintHolding",
]


def set_up_administrator(server):
    """Gives the administrator a password, the first time that it is asked to."""
    if not getattr(server, "has_password", False):
        # Not by the set-up link, which ends when an earlier test makes another administrator.
        password_hash = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
        with transaction(server) as tx:
            people.update(tx, people.member_with(tx, EMAIL), password_hash=password_hash, display_name=NAME)
        server.has_password = True


def visit(page, server, where="/"):
    """Opens a path, or a session's Conversation tab, as the administrator."""
    if not page.context.cookies():
        set_up_administrator(server)
        signed_in = page.request.post(
            f"{server.url}/v1/auth/sign-in", data={"email": EMAIL, "password": PASSWORD}
        )
        assert signed_in.ok, signed_in.text()
    page.goto(server.url + (where if isinstance(where, str) else f"/sessions/{where.id}"))


def visit_new_workspace(page, server, where):
    """Opens a path in a workspace that has nothing in it, and gives a client of that workspace."""
    workspace_id = new_workspace(server)
    page.add_init_script(f"sessionStorage.setItem('roost.workspace', '{workspace_id}')")
    visit(page, server, where)
    return key_client(server, workspace_id=workspace_id)


def sign_in(page, password=PASSWORD, email=EMAIL):
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(password)
    button(page, "Sign in").click()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def account_menu(page):
    return page.get_by_role("button", name=re.compile("^(Account|アカウント): "))


def dialog(page):
    return page.get_by_role("dialog").or_(page.get_by_role("alertdialog"))


def row_action(page, row, action):
    button(page, f"Actions for {row}").click()
    page.get_by_role("menuitem", name=action).click()


def choose(page, label, option):
    """Picks from a drop-down list."""
    page.get_by_role("button", name=label).and_(page.locator("[aria-haspopup=listbox]")).click()
    page.get_by_role("option", name=option).click()


def message_box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    message_box(page).fill(text)
    message_box(page).press("Enter")


def replies(page):
    return page.get_by_role("article", name="Reply", exact=True)


def sent(page):
    return page.get_by_role("article", name="Sent to the Agent")


def call_card(page, tool):
    return page.get_by_role("article", name=f"Tool call: {tool}", exact=True)


def status(page):
    """Whether the open session is idle, working or waiting."""
    return page.locator("main > header").get_by_role("status")


@pytest.fixture(scope="session")
def built_console():
    """Rebuilt if its sources have changed, so that no test runs against an old console."""
    subprocess.run([sys.executable, ROOT / "hatch_build.py"], check=True)


@pytest.fixture(scope="session")
def _chromium(built_console):
    # The shell is the same engine with no window around it, which takes a third less CPU.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "The browser tests need `chromium` on PATH."
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=FLAGS)
        loop = asyncio.get_running_loop()
        yield chromium, loop
        asyncio._set_running_loop(loop)
        chromium.close()


@pytest.fixture
def new_page(_chromium):
    """Opens a tab in a fresh profile: `new_page(locale="ja-JP")`. A script error fails the test."""
    chromium, loop = _chromium
    contexts, faults = [], []

    def note_violation(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(**options):
        # With no GPU, each frame of a fade or a spinner is drawn on the CPU.
        context = chromium.new_context(**{"locale": "en-US", "reduced_motion": "reduce"} | options)
        context.grant_permissions(["clipboard-write"])  # as a click does in a whole browser
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", note_violation)
        contexts.append(context)
        return context.new_page()

    # Playwright leaves its event loop marked as running, which would break every async test after it.
    asyncio._set_running_loop(loop)
    try:
        yield open_page
        for context in contexts:
            context.close()
    finally:
        asyncio._set_running_loop(None)
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
