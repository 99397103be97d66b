"""Workbooks: each sheet as a table of what its cells show, followed by its notes, shapes and charts."""

from collections.abc import Iterator
from io import BytesIO
from zipfile import ZipFile

from roost.tools.documents.document import File, Piece
from roost.tools.documents.formats.shared.ooxml import Package


def read(file: File) -> Iterator[Piece]:
    """Only the reader that is needed is imported, since each has libraries of its own."""
    if not file.data.startswith(b"PK"):
        from olefile import OleFileIO

        if not OleFileIO(BytesIO(file.data)).exists("EncryptedPackage"):
            from roost.tools.documents.formats.workbook import xls

            return xls.read(file.data)
        from roost.tools.documents.formats.workbook.encryption import decrypted

        # Word and PowerPoint files come here too. They have no default password, and so are found locked.
        file = file._replace(data=decrypted(file.data))
    package = Package(ZipFile(BytesIO(file.data)))
    if not (main := package.main_part):
        from roost.tools.documents.formats.workbook import ods

        return ods.read(package)
    if main.endswith(".bin"):
        from roost.tools.documents.formats.workbook import xlsb

        return xlsb.read(file.data)
    from roost.tools.documents.formats.workbook import xlsx

    return xlsx.read(package, main)
