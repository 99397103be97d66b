"""The least that counts as a PDF, a Word file and an Excel file."""

import io
import string
import zipfile
import zlib
from itertools import groupby

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def pdf(*pages):
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>"
        % (len(pages), b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))),
    ]
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        stream = zlib.compress(b"BT /F 12 Tf 20 700 Td (%s) Tj ET" % text.encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]%s/Contents %d 0 R>>" % (font, len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF"


def word(paragraph, *rows):
    """A cell is its text, or its text and the XML of its properties."""

    def said(text):
        return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"

    def cell(given):
        text, properties = (given, "") if isinstance(given, str) else given
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{said(text)}</w:tc>"

    table = "".join(f"<w:tr>{''.join(map(cell, row))}</w:tr>" for row in rows)
    body = f"<w:body>{said(paragraph)}<w:tbl>{table}</w:tbl></w:body>"
    document = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">{body}</w:document>'
    return _zipped(
        {"_rels/.rels": _relation("officeDocument", "word/document.xml"), "word/document.xml": document}
    )


def excel(sheet, **cells):
    """`excel("Sales", A1="Total", B1=3)`."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    main = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    by_row = groupby(cells.items(), key=lambda each: each[0].lstrip(string.ascii_uppercase))
    rows = "".join(f"<row>{''.join(cell(*each) for each in row)}</row>" for _, row in by_row)
    sheets = f'<sheets><sheet name="{sheet}" sheetId="1" r:id="r1"/></sheets>'
    return _zipped(
        {
            "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f"<workbook {main}>{sheets}</workbook>",
            "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
            "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def _relation(kind, target):
    one = f'<Relationship Id="r1" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{one}</Relationships>'


def _zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()
