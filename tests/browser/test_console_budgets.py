import pytest
from playwright.sync_api import expect

from roost.testing import Usage
from support.browser import button, dialog, visit_new_workspace
from support.client import ok
from support.usage import free


def test_a_run_stopped_by_either_budget_goes_on_once_each_is_raised(new_page, roost, model):
    page = new_page(locale="ja-JP")
    team = visit_new_workspace(page, roost, "/usage")
    provider = team.provider(model)
    ok(roost.as_user().put("/v1/organization/rates", json=free(model, model_provider_id=provider["id"])))
    session = team.chat(model, provider=provider)
    model.reply("One.", Usage(input=1400, output=100))
    model.reply("Two.")
    session.ask("Hi")

    button(page, "予算を変更…").click()
    page.get_by_label("料金の上限").fill("２５，０００．５")
    page.get_by_label("トークン数の上限").fill("１，２００")
    button(page, "保存").click()
    monthly = page.get_by_role("region", name="この Workspace の月間予算")
    expect(monthly).to_contain_text("$0.00（上限 $25,000.50）トークン数 · 上限に到達1,500（上限 1,200）")

    page.get_by_role("link", name="Test agent").first.click()
    button(page, "Session の操作").click()
    page.get_by_role("menuitem", name="予算").click()
    calls = page.get_by_label("モデルの呼び出し回数の上限")
    calls.fill("1,5")
    button(page, "保存").click()
    expect(dialog(page)).to_contain_text("整数を入力してください")
    calls.fill("1")
    button(page, "保存").click()
    expect(dialog(page)).to_have_count(0)
    session.send("Again")

    expect(page.get_by_text("予算の上限に達したため")).to_be_visible()
    expect(page.get_by_text("この Workspace の月間予算")).to_be_visible()
    button(page, "予算を引き上げる…").click()
    button(page, "保存して続行").click()
    expect(dialog(page)).to_contain_text("使用済みの量より大きい値")
    page.get_by_label("トークン数の上限").fill("")
    button(page, "保存して続行").click()
    expect(page.get_by_text("予算の上限に達したため")).to_have_count(2)
    expect(page.get_by_text("この Session の予算")).to_be_visible()
    button(page, "予算を引き上げる…").click()
    expect(calls).to_be_focused()
    calls.fill("２")
    button(page, "保存して続行").click()

    expect(page.get_by_role("article", name="応答")).to_have_text(["One.", "Two."])
    limits = ok(team.get(f"{session.path}/budget"))["limits"]
    assert limits == {"cost": None, "tokens": None, "model_calls": 2}


@pytest.mark.parametrize(
    ("locale", "marked", "explained", "stopped"),
    [
        ("en-US", "Includes estimates", "tokens is an estimate", "its model has no price"),
        ("ja-JP", "推定値を含む", "料金は推定値です", "モデルの単価が未設定のため"),
    ],
)
def test_estimates_are_marked_and_a_missing_rate_is_explained(
    new_page, roost, model, locale, marked, explained, stopped
):
    page = new_page(locale=locale)
    team = visit_new_workspace(page, roost, "/usage")
    session = team.chat(model, "openai_chat")
    model.reply("One.", Usage(style="none"))
    session.ask("Hi")
    ok(team.put(f"{session.path}/budget", json={"cost": 1_000_000}))
    session.ask_and_fail("Again")

    page.reload()
    expect(page.get_by_text(explained)).to_be_visible()
    page.get_by_role("link", name="Test agent").first.click()

    expect(page.get_by_text(marked)).to_be_visible()
    expect(page.get_by_text(stopped)).to_be_visible()
