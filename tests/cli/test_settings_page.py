import re
from pathlib import Path

import typer

from roost.cli.commands import roost
from roost.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `ROOST_(\w+)` \|(.*?)\|(.*?)\|", PAGE, re.MULTILINE)


def test_the_page_gives_every_setting_with_its_default():
    documented = {name.lower(): default.strip(" `") for name, _, default in ROWS}
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    assert documented == {
        name: "none" if each in (None, []) else str(each) for name, each in defaults.items()
    }


def test_the_page_gives_every_flag_beside_its_variable():
    documented = {name.lower(): flag.strip(" `") for name, flag, _ in ROWS if flag.strip()}
    flags = typer.main.get_command(roost).commands["serve"].params
    assert documented == {flag.name: flag.opts[0] for flag in flags}
