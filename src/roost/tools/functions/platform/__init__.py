"""The function packages that come with Roost."""

from roost.settings import Settings
from roost.tools.functions.package import Package
from roost.tools.functions.platform import files, python


def packages(settings: Settings) -> dict[str, Package]:
    return {each.name: each for each in (files.package(settings), python.package(settings))}
