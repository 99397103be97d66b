"""What every dialog's fields have in common."""

from playwright.sync_api import expect

from support.browser import button, dialog, visit


def test_the_first_click_after_correcting_a_field_counts(page, roost):
    visit(page, roost, "/vaults")
    button(page, "New Vault").first.click()
    button(page, "Create").click()
    expect(dialog(page)).to_contain_text("Fill this in.")

    dialog(page).get_by_label("Name").press_sequentially("Corrected")
    # By its edge, which the least movement takes from under the pointer.
    create = button(page, "Create")
    create.click(position={"x": 20, "y": create.bounding_box()["height"] - 2}, delay=100)

    expect(page.get_by_text("No Credentials yet")).to_be_visible()
