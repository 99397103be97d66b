"""What must hold on every page."""

import re

import pytest

from support.browser import ROOT
from support.showcase import Showcase
from support.tour import Tour

AXE = ROOT / "console" / "node_modules" / "axe-core" / "axe.min.js"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}

# The sidebar is the same from page to page, so it is checked only when it has changed.
VIOLATIONS = """async () => {
    const dialog = document.querySelector("[role$=dialog]");
    const sidebar = document.querySelector("aside")?.textContent;
    const context = dialog ?? { exclude: sidebar === window.checkedSidebar ? ["aside"] : [] };
    if (!dialog) window.checkedSidebar = sidebar;
    const lesser = axe._audit.rules.filter(({ impact }) => impact === "minor" || impact === "moderate");
    const rules = Object.fromEntries(lesser.map(({ id }) => [id, { enabled: false }]));
    const { violations } = await axe.run(context, { rules, resultTypes: ["violations"], preload: false });
    return violations
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""
# What scrolls as a whole page must not scroll sideways. A table or a block of code may.
TOO_WIDE = """[...document.querySelectorAll("html, main, main > *, :has(> [role$=dialog])")]
    .filter((box) => box.clientWidth > 1 && box.scrollWidth > box.clientWidth + 1)
    .map((box) => `<${box.localName}> is wider than a phone`)"""
PAGES = """Object.values(__TSR_ROUTER__.routesById)
    .filter((route) => !route.children && route.options.component).map((route) => route.id)"""


@pytest.mark.timeout(300)
def test_every_page_is_accessible_has_its_own_title_and_fits_a_phone(new_page, own_roost, model, mcp):
    page = new_page()
    page.add_init_script(AXE.read_text())
    problems, titles = [], {}
    checks = [(DESKTOP, VIOLATIONS), (PHONE, TOO_WIDE)]
    for number, stop in enumerate(Tour(page, Showcase(own_roost(), model, mcp))):
        for size, check in checks:
            if page.viewport_size != size:
                page.set_viewport_size(size)
            problems += [f"{stop.name}: {problem}" for problem in page.evaluate(check)]
        checks.reverse()  # a resize is costly, so the next stop begins at this size
        if not stop.presses:
            route = page.evaluate("__TSR_ROUTER__.state.matches.at(-1).routeId")
            titles[route] = re.sub(r"^\(\d+\) ", "", page.title())  # without the waiting count
        # The pages share their colours, so each theme is checked on half of them.
        page.emulate_media(color_scheme="dark" if number // 3 % 2 else "light")

    problems += [f"{route}: no stop in support/tour.py" for route in set(page.evaluate(PAGES)) ^ set(titles)]
    taken = ["Roost", *titles.values()]
    problems += [
        f"{route}: shares the title {title}" for route, title in titles.items() if taken.count(title) > 1
    ]
    assert not problems, "\n".join(problems)
