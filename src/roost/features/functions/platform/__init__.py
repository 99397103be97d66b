"""The function packages that come with Roost."""

from roost.features.functions.package import Package
from roost.features.functions.platform import files, python
from roost.settings import Settings


def packages(settings: Settings) -> dict[str, Package]:
    return {each.name: each for each in (files.package(settings), python.package(settings))}
