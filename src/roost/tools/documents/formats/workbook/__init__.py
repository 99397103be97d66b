"""Workbooks: each sheet as a table of what its cells show, followed by its notes, shapes and charts."""

from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from roost.tools.documents.document import File, Piece
from roost.tools.documents.formats.ooxml import Package


def read(file: File) -> Iterator[Piece]:
    if not file.data.startswith(b"PK"):
        from roost.tools.documents.formats.workbook import xls

        return xls.read(file.data)
    package = Package(ZipFile(BytesIO(file.data)))
    if (main := package.main_part) and not main.endswith(".bin"):
        from roost.tools.documents.formats.workbook import xlsx

        return xlsx.read(package, main)
    from roost.tools.documents.formats.workbook import xlsb_and_ods

    return xlsb_and_ods.read(file.data)
