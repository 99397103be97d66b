"""The function packages that come with Roost."""

from roost.features.functions.package import Package
from roost.features.functions.platform import files, python
from roost.settings import Settings
from roost.tools.documents.reader import Documents


def packages(settings: Settings, documents: Documents) -> dict[str, Package]:
    return {each.name: each for each in (files.package(settings, documents), python.package(settings))}
