import re
from pathlib import Path

import typer

from roost.cli.commands import roost
from roost.settings import MIB, Settings

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "settings.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| `ROOST_(\w+)` \|(.*?)\|(.*?)\|", PAGE, re.MULTILINE)
DEFAULTS = {name: field.default for name, field in Settings.model_fields.items()}
LIMITS = {name: default for name, default in DEFAULTS.items() if name.startswith("max_")}


def test_the_page_gives_every_setting_with_its_default():
    documented = {name.lower(): default.strip(" `") for name, _, default in ROWS}
    defaults = {name: default for name, default in DEFAULTS.items() if name not in LIMITS}
    assert documented == {
        name: "none" if each in (None, [], {}) else str(each) for name, each in defaults.items()
    }


def test_the_limits_page_gives_every_limit_with_its_default_and_what_happens_past_it():
    page = (DOCS / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `ROOST_(\w+)` \| ([\d,]+) ?(MiB|GiB)? \| [^|]+ \| [^|]+ \|$", page, re.MULTILINE)
    units = {"": 1, "MiB": MIB, "GiB": 1024 * MIB}

    documented = {name.lower(): int(count.replace(",", "")) * units[unit] for name, count, unit in rows}

    assert documented == LIMITS


def test_the_page_gives_every_flag_beside_its_variable():
    documented = {name.lower(): flag.strip(" `") for name, flag, _ in ROWS if flag.strip()}
    flags = typer.main.get_command(roost).commands["serve"].params
    assert documented == {flag.name: flag.opts[0] for flag in flags}
