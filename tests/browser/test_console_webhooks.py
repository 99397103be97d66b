from playwright.sync_api import expect
from standardwebhooks import Webhook
from starlette.responses import Response

from support.browser import button, choose, dialog, row_action, visit_new_workspace
from support.client import ok


def test_a_webhook_is_created_and_its_failed_delivery_is_sent_again(page, roost, model, receiver):
    team = visit_new_workspace(page, roost, "/settings/webhooks")
    button(page, "New webhook").click()
    dialog(page).get_by_label("URL").fill(receiver.url)
    dialog(page).get_by_label("Name").fill("Pager")
    dialog(page).get_by_text("A Run completes").click()
    button(page, "Create").click()
    secret = dialog(page).get_by_label("Signing secret").inner_text()
    button(page, "Done").click()

    receiver.answers.append(Response(status_code=410))
    model.reply("Hello.")
    team.chat(model).ask("Hi")
    refused = receiver.next()
    assert Webhook(secret).verify(refused.body, refused.headers)["type"] == "run.completed"
    row_action(page, "Pager", "Edit")
    dialog(page).get_by_label("URL").fill(f"{receiver.url}/new")
    button(page, "Save").click()
    page.get_by_role("link", name="Pager").click()
    delivery = page.get_by_role("row").filter(has_text="A Run completes")
    expect(delivery).to_contain_text("Failed1 attempt · HTTP 410")
    expect(button(delivery, "Resend")).to_be_disabled()

    row_action(page, "Pager", "Turn on")
    button(delivery, "Resend").click()
    assert receiver.next().path == "/new"
    expect(delivery).to_contain_text("Delivered2 attempts · HTTP 204")
    choose(page, "Status", "Failed")
    expect(page.get_by_text("No delivery has this status")).to_be_visible()

    row_action(page, "Pager", "Turn off")
    button(dialog(page), "Turn off").click()
    expect(page.get_by_text("This webhook is turned off")).to_be_visible()
    row_action(page, "Pager", "Delete")
    button(dialog(page), "Delete").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
    assert ok(team.get("/v1/webhooks"))["items"] == []
