"""The programs in examples/, started by the commands of their README."""

import re
from pathlib import Path

from playwright.sync_api import expect

from roost.testing import Call
from support.client import Session, ok
from support.manual import filled, runs

SUPPORT = "examples/README.md#a-support-agent-with-a-vault-per-customer sh"
JOB = "examples/README.md#an-unattended-job sh"
ASK = "builtin__ask_user__ask"


def address_printed_by(process):
    line = process.stdout.readline()
    address = re.search(r"http://\S+", line)
    assert address, line + process.stdout.read()
    return address[0]


def results(model):
    return [entry[1] for entry in model.requests[-1].transcript if entry[0] == "result"]


@runs(SUPPORT, f"{SUPPORT} 2")
def test_each_customer_reaches_only_their_own_orders(sample, roost, model, terminal):
    start_crm, write = map(str.strip, sample)

    def ask_for_the_anvils_refund(command):
        model.reply(Call("mcp__crm__list_orders", {}))
        model.reply(Call("mcp__crm__refund", {"number": 1042}))
        model.reply("That is all I can do.")
        printed = terminal.run(f"{command} --crm {url}", typed="y\n")
        assert printed.splitlines() == [
            "Please wait while our staff check this.",
            "Sato, allow refund {'number': 1042}? [y/N] That is all I can do.",
        ]
        return results(model)

    with terminal.start(f"{start_crm} --port 0") as crm:
        url = address_printed_by(crm)
        listed, refused = ask_for_the_anvils_refund(filled(write, {"acme": "globex"}))
        assert listed == "2077: Teapot, shipped"
        assert "no order 1042" in refused
        assert ask_for_the_anvils_refund(write) == ["1042: Anvil, delivered", "Order 1042 is refunded."]

    assert len(ok(roost.get("/v1/agents", params={"search": "Shop support"}))["items"]) == 1
    session = Session(roost, ok(roost.get("/v1/sessions", params={"metadata[customer]": "acme"}))["items"][0])
    [token] = ok(roost.get(f"{session.path}/tokens"))["items"]
    [said], [decided] = session.events("message_user"), session.events("approval_resolved")
    assert (said["sent_by"], token["scopes"]) == (token["id"], ["read_messages", "chat"])
    assert (decided["resolved_by"], decided["on_behalf_of"]) == (token["created_by"]["api_key_id"], "Sato")


@runs("examples/README.md#a-page-with-an-app-tool-and-a-custom-widget sh")
def test_the_page_shows_its_widget_and_runs_its_tool(sample, roost, model, terminal, page):
    props = {"colours": ["#008080", "#800000"]}
    question = {"id": "colour", "prompt": "Which colour?", "widget": "custom:swatches", "props": props}
    model.reply(Call(ASK, {"questions": [question]}))
    model.reply(Call("client__page__draw_shirt", {"colour": "#008080", "slogan": "Early bird"}))
    model.reply("Here is your <b>shirt</b>.")

    with terminal.start(f"{sample.strip()} --port 0") as backend:
        page.goto(address_printed_by(backend))
        page.get_by_label("Message").fill("A shirt for a birdwatcher")
        page.get_by_label("Message").press("Enter")
        page.get_by_role("group", name="Which colour?").get_by_role("button", name="#008080").click()

        said = page.get_by_role("log").get_by_role("paragraph")
        expect(said).to_have_text(["A shirt for a birdwatcher", "Here is your <b>shirt</b>."])
        expect(page.get_by_role("img", name="Your shirt")).to_have_text("Early bird")
        expect(page.locator("#cloth")).to_have_css("fill", "rgb(0, 128, 128)")

    picked, drawn = results(model)
    assert "#008080" in picked
    assert drawn == "It is on screen."


@runs(JOB)
def test_the_job_waits_for_nobody_and_goes_on_where_it_failed(sample, model, terminal, read_web_page):
    code = """
import csv
totals = {}
with open("sales.csv") as file:
    for row in csv.DictReader(file):
        totals[row["item"]] = totals.get(row["item"], 0) + int(row["amount"])
with open("totals.csv", "w") as file:
    csv.writer(file).writerows(totals.items())
"""
    model.reply(read_web_page)
    model.reply(Call(ASK, {"questions": [{"id": "tax", "prompt": "With tax?", "widget": "confirm"}]}))
    model.reply(Call("builtin__attachments__copy", {"attachment_id": "sales.csv"}))
    model.reply(Call("fn__python__run", {"code": code}))
    model.reply(Call("builtin__attachments__attach", {"paths": ["totals.csv"]}))
    model.fail(400)
    model.fail(400)
    assert terminal.run(sample, code=1).startswith("No report: ")

    model.reply("Tea sold best.")
    assert terminal.run(sample) == "Tea sold best.\n"

    assert Path("reports/totals.csv").read_text() == "tea,1200\ncoffee,450\n"
    assert ["Nobody is watching" in result for result in results(model)] == [True, True, False, False, False]
    assert [entry[0] for entry in model.requests[-1].transcript].count("user") == 2  # the task and its file
