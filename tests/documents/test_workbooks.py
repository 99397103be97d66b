"""Workbooks are read as Excel shows them."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from roost.tools.documents.formats.workbook import number_formats
from support.attached_files import sample

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATED = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"
SPACES = f'xmlns="{MAIN}" xmlns:r="{RELATED}"'
STYLES = (
    '<numFmts><numFmt numFmtId="164" formatCode="@&quot;様&quot;"/><numFmt numFmtId="165" formatCode=";;;"/>'
    '</numFmts><fonts><font/><font><strike/></font><font><strike val="0"/></font>'
    '<font><color theme="0"/></font></fonts><cellXfs><xf/>'
    '<xf fontId="1"/><xf numFmtId="14" fontId="2"/><xf numFmtId="58"/><xf numFmtId="164"/>'
    '<xf numFmtId="165"/><xf fontId="3"/><xf fontId="3" fillId="2"/></cellXfs>'
)


def zipped(parts):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def relationships(**targets):
    """Each one's id is its kind."""
    listed = "".join(
        f'<Relationship Id="{kind}" Type="{RELATED}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for kind, target in targets.items()
    )
    space = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{space}">{listed}</Relationships>'


def parts_of(rows, before="", after="", strings=(), settings="", **related):
    shared = "".join(f"<si>{each}</si>" for each in strings)
    return {
        "_rels/.rels": relationships(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": (
            f'<workbook {SPACES}>{settings}<sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>'
        ),
        "xl/_rels/workbook.xml.rels": relationships(
            worksheet="sheet.xml", styles="styles.xml", sharedStrings="strings.xml", **related
        ),
        "xl/styles.xml": f"<styleSheet {SPACES}>{STYLES}</styleSheet>",
        "xl/strings.xml": f"<sst {SPACES}>{shared}</sst>",
        "xl/sheet.xml": f"<worksheet {SPACES}>{before}<sheetData>{rows}</sheetData>{after}</worksheet>",
    }


def column(*cells):
    """Each is a cell's attributes, and its content."""
    return "".join(
        f'<row r="{row}"><c r="A{row}"{attributes}>{content}</c></row>'
        for row, (attributes, content) in enumerate(cells, 1)
    )


def numbers(row, **values):
    cells = "".join(f'<c r="{letters}{row}"><v>{value}</v></c>' for letters, value in values.items())
    return f'<row r="{row}">{cells}</row>'


def lines(*each):
    return "\n".join(each)


def test_errors_are_shown(files):
    assert lines("| 3 | nut | #DIV/0! |", "| 4 | washer | #N/A |") in files.text("errors.xlsx")


def test_numbers_have_their_formats(files):
    row = "| 2 | 00042 | 060-0042 | 7.5% | ¥1,200 | 37:30 | 1234567890123450 | 4901234567894 | 9:00 |"
    assert row in files.text("formats.xlsx")


def test_hidden_sheets_and_rows_are_marked(files):
    text = files.text("hidden.xlsx")
    assert lines("| 3 (hidden) | withdrawn-lamp | 45 |", "[Sheet: Prices B] (hidden)") in text


def test_a_stray_space_in_the_last_row_adds_nothing(files):
    table = lines("|  | A | B |", "|---|---|---|", "| 1 | item | price |", "| 2 | desk | 300 |")
    assert lines("[Sheet: Sheet1]", table, "[Sheet: Second]") in files.text("stray.xlsx")


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 1234567890123450, "1234567890123450"),
        ('G/標準"円"', -12.5, "-12.5円"),
        ("0.00", 1.005, "1.01"),
        ("0", 2.5, "3"),
        ("0", -0.3, "0"),
        ("0%", 0.285, "29%"),
        ("#.##", 0.5, ".5"),
        ("#,###", 0, ""),
        ("00,000.0", 12.34, "00,012.3"),
        ('#,##0,"千円"', 1234567, "1,235千円"),
        ("#,##0;▲#,##0", -1200, "▲1,200"),
        ("#,##0_);(#,##0)", -5, "(5)"),
        ("#,##0;[Red]#,##0", -1200, "-1,200"),
        ("[Red][<0]0;0", -7, "-7"),
        ('_ "¥"* #,##0_ ;_ "¥"* \\-#,##0_ ;_ "¥"* "-"_ ;_ @_ ', 0, "¥-"),
        ("[$€-407]#,##0.00", -3.5, "-€3.50"),
        ("0.00 EUR", 3, "3.00 EUR"),
        ("[<=999]000;[<=9999]000-00;000-0000", 600042, "060-0042"),
        ('[=1]"男";[=2]"女"', 2, "女"),
        ('[=0]"";General', -2.5, "-2.5"),
        ("0000/00/00", 20240131, "2024/01/31"),
        (";;;", 5, "5 (hidden)"),
        ("0.00E+00", 0.00099999, "1.00E-03"),
        ("##0.0E+0", 12345, "12.3E+3"),
        ("# ??/??", 3.14159, "3 14/99"),
        ("?/8", 1.3, "10/8"),
        ("# ?/4", 2, "2"),
        ("[h]:mm:ss", 1.5625, "37:30:00"),
        ("[mm]:ss", 0.1, "144:00"),
        ("mm:ss.00", 0.000715, "01:01.78"),
        ("h:mm AM/PM", 0.5, "12:00 PM"),
        ("[$-411]AM/PMh:mm", 0.6, "午後2:24"),
        ("dddd, mmmm d, yyyy h:mm", 45000.75, "Wednesday, March 15, 2023 18:00"),
        ("yyyy-mm-dd", 60, "1900-02-29"),
        ("yyyy-mm-dd", -1, "-1"),
        ("yyyy-mm-dd", 20240131, "20240131"),
        ("[$-411]ge.m.d", 32515, "S64.1.7"),
        ("[$-411]ge.m.d", 32516, "H1.1.8"),
        ('[$-ja-JP-x-gannen]ggge"年"m"月"d"日"(aaa);@', 43586, "令和元年5月1日(水)"),
        ("[$-404]e/m/d aaaa", 45000, "112/3/15 星期三"),
        ('[DBNum1][$-411]ggge"年"m"月"d"日"', 45000, "令和五年三月十五日"),
        ("[DBNum1][$-411]General", 100012345, "一億一万二千三百四十五"),
        ("[DBNum3]#,##0", 1234, "１,２３４"),
    ],
)
def test_a_number_format_is_applied(code, number, shown):
    assert number_formats.for_numbers(code)(number) == shown


def test_a_format_id_follows_the_language_of_the_fonts():
    japanese, chinese = (number_formats.code_of(55, "", charset) for charset in (128, 134))
    assert number_formats.for_numbers(japanese)(45000.5) == "2023年3月"
    assert number_formats.for_numbers(chinese)(45000.5) == "12:00:00"
    assert number_formats.code_of(164, '"\\"#,##0', 128) == '"¥"#,##0'


def strict(xml):
    xml = xml.replace(MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main")
    return xml.replace(RELATED, "http://purl.oclc.org/ooxml/officeDocument/relationships")


def prefixed(xml):
    if MAIN not in xml:
        return xml
    return xml.replace("<", "<x:").replace("<x:/", "</x:").replace("xmlns=", "xmlns:x=")


def in_utf_16(xml):
    """No regular expression matches these bytes, so the XML parser reads every cell."""
    return xml.encode("utf-16")


@pytest.mark.parametrize("written", [strict, prefixed, in_utf_16])
def test_cells_show_the_same_however_the_xml_is_written(files, written):
    strings = [
        "<r><rPr><strike/></rPr><t>500</t></r><r><t>800</t></r>",
        '<t>東雲</t><rPh sb="0" eb="2"><t>シノノメ</t></rPh><phoneticPr fontId="1"/>',
        "<t>a|b_x000D_\n&lt;c&gt; _x005F_x000D_ _xD842__xDFB7_</t>",
    ]
    cells = {
        (' t="s"', "<v>0</v>"): "~~500~~800",
        (' t="s"', "<v>1</v>"): "東雲",
        (' t="s" s="4"', "<v>1</v>"): "東雲様",
        (' s="1" t="s"', "<v>1</v>"): "~~東雲~~",
        (' t="s"', "<v>2</v>"): "a\\|b<br><c> _x000D_ 𠮷",
        (' t="inlineStr"', '<is><t xml:space="preserve">R&amp;D </t></is>'): "R&D",
        (' t="str"', "<f>A2</f><v>&amp;lt;</v>"): "&lt;",
        (' s="1"', "<v>500</v>"): "~~500~~",
        (' s="2"', "<v>43538</v>"): "2023-03-15",
        (' s="3"', "<v>43538</v>"): "令和5年3月15日",
        (' s="2" t="d"', "<v>2023-03-15T00:00:00Z</v>"): "2023-03-15",
        (' s="5"', "<v>7</v>"): "7 (hidden)",
        (' s="6"', "<v>8</v>"): "8 (white text, no fill)",
        (' s="7"', "<v>9</v>"): "9",
        (' t="b"', "<v>0</v>"): "FALSE",
        ("", "<f>1-1</f><v>0</v>"): "0",
        ("", "<v>0.30000000000000004</v>"): "0.3",
    }
    parts = parts_of(column(*cells), strings=strings, settings='<workbookPr date1904="1"/>')
    text = files.text("cells.xlsx", zipped({name: written(xml) for name, xml in parts.items()}))
    assert lines(*(f"| {row} | {shown} |" for row, shown in enumerate(cells.values(), 1))) in text


def test_runs_keep_their_own_fonts(files):
    unstruck = "<r><t>500</t></r><r><rPr><b/></rPr><t>800</t></r>"
    squared = '<r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>2</t></r><rPh><t>ジ</t></rPh>'
    rows = column((' t="s" s="1"', "<v>0</v>"), (' t="inlineStr"', f"<is>{squared}</is>"))
    text = files.text("runs.xlsx", zipped(parts_of(rows, strings=[unstruck])))
    assert lines("| 1 | ~~500~~800 |", "| 2 | 10^(2) |") in text


def test_a_formula_with_no_saved_result_is_shown(files):
    rows = column(
        ("", "<f>B1+1</f><v>2</v>"),
        ("", "<f>SUM(B:B)</f><v>0</v>"),
        ("", "<f>B3&amp;C3</f><v></v>"),
        ("", '<f t="shared" si="0" ref="A4:A5">B4*2</f>'),
        ("", '<f t="shared" si="0"/>'),
        (' t="str"', '<f>""</f><v></v>'),
        ("", "<v>0</v>"),
    )
    text = files.text("formulas.xlsx", zipped(parts_of(rows, settings='<calcPr fullCalcOnLoad="1"/>')))
    shown = ["| 2 | =SUM(B:B) |", "| 3 | =B3&C3 |", "| 4 | =B4*2 |", "| 5 | =B4*2 (as in A4) |", "| 7 | 0 |"]
    assert lines("| 1 | 2 |", *shown) in text
    assert "A formula whose result is not saved in the file is shown in its place" in text


def test_cells_keep_their_places_without_addresses_or_a_true_dimension(files):
    rows = (
        numbers(1, A=1, B=2, C=3)
        + '<row><c/><c><v>4</v></c><c r="E2"><v>5</v></c><c><v>6</v></c></row><!-- </row> -->'
        + numbers(1048576, XFD=7)
    )
    before = '<dimension ref="A1"/><cols><col min="5" max="99999999" hidden="true"/></cols>'
    after = '<mergeCells><mergeCell ref="A1:B2"/><mergeCell ref="G9:XFD99999"/></mergeCells>'
    assert lines(
        "|  | A | B | C | E (hidden) | F (hidden) | XFD (hidden) |",
        "|---|---|---|---|---|---|---|",
        "| 1 | 1 | 2 (hidden) | 3 |  |  |  |",
        "| 2 |  | 4 (hidden) |  | 5 | 6 |  |",
        "| 1048576 |  |  |  |  |  | 7 |",
        "",
        "[Merged cells: A1:B2]",
    ) in files.text("places.xlsx", zipped(parts_of(rows, before, after)))


def test_scattered_cells_are_listed_by_address(files):
    letters = [first + second for first in "AB" for second in "ABCDEFGHIJKLMNOPQRST"]
    rows = "".join(numbers(row, **{each: row}) for row, each in enumerate(letters, 1))
    listed = (f"| {each}{row} | {row} |" for row, each in enumerate(letters, 1))
    assert lines("| Cell | Value |", "|---|---|", *listed) in files.text("x.xlsx", zipped(parts_of(rows)))


def test_a_long_sheet_is_read_to_its_end_with_a_column_that_comes_late(files):
    rows = "".join(numbers(row, A=row) for row in range(1, 12_001)) + numbers(12_001, C=1)
    text = files.text("long.xlsx", zipped(parts_of(rows)), offset=12_000)
    assert lines("| 11999 | 11999 |  |", "| 12000 | 12000 |  |", "| 12001 |  | 1 |") in text


def form():
    """The parts of a workbook that has one of each thing that is not a cell."""

    def anchored(row, shape):
        corner = f"<col>1</col><colOff>0</colOff><row>{row - 1}</row><rowOff>0</rowOff>"
        return f'<oneCellAnchor><from>{corner}</from><ext cx="500000" cy="99000"/>{shape}</oneCellAnchor>'

    def shape(geometry, text="", attributes=""):
        return (
            f'<sp><nvSpPr><cNvPr id="1" name="x"{attributes}/></nvSpPr><spPr><a:prstGeom prst="{geometry}"/>'
            f"</spPr><txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
        )

    def box(row, label, state):
        return (
            f'<v:shape id="_x0000_s10{row}" type="#_x0000_t201"><v:textbox><div><font>{label}<br></font>'
            f'</div></v:textbox><x:ClientData ObjectType="Checkbox">'
            f"<x:Anchor>0, 0, {row}, 0, 0, 60, {row}, 18"
            f"</x:Anchor>{state}</x:ClientData></v:shape>"
        )

    after = (
        '<autoFilter ref="A1:A2"><filterColumn colId="0"><filters/></filterColumn></autoFilter>'
        '<conditionalFormatting sqref="A1"><cfRule/></conditionalFormatting><dataValidations>'
        '<dataValidation type="list" sqref="A2"><formula1>"有,無"</formula1></dataValidation>'
        '</dataValidations><hyperlinks><hyperlink ref="A1" r:id="hyperlink"/></hyperlinks><headerFooter>'
        '<oddHeader>&amp;L&amp;"Arial,Bold"&amp;12社外秘&amp;R&amp;P</oddHeader></headerFooter>'
    )
    unseen = shape("rect", "旧版", ' hidden="1"')
    shapes = (
        anchored(9, '<pic><nvPicPr><cNvPr id="2" name="x" descr="Logo"/></nvPicPr></pic>')
        + anchored(3, f"<grpSp><nvGrpSpPr><cNvPr/></nvGrpSpPr>{shape('rect', '承認')}{unseen}</grpSp>")
        + anchored(5, shape("ellipse"))
        + anchored(
            12,
            "<graphicFrame><nvGraphicFramePr><cNvPr/></nvGraphicFramePr><a:graphic><a:graphicData>"
            f'<chart xmlns="{DRAWING}/chart" r:id="chart"/></a:graphicData></a:graphic></graphicFrame>',
        )
    )
    note = '<comment ref="{}"><text><t>{}</t></text></comment>'.format
    return parts_of(numbers(1, A=1), after=after, person="people.xml", vbaProject="macros.bin") | {
        "xl/_rels/sheet.xml.rels": relationships(
            hyperlink="https://example.com/",
            drawing="drawing.xml",
            vmlDrawing="controls.vml",
            comments="notes.xml",
            threadedComment="threads.xml",
            pivotTable="pivot.xml",
        ),
        "xl/drawing.xml": (
            f'<wsDr xmlns="{DRAWING}/spreadsheetDrawing" xmlns:a="{DRAWING}/main" xmlns:r="{RELATED}">'
            f"{shapes}</wsDr>"
        ),
        "xl/_rels/drawing.xml.rels": relationships(chart="chart.xml"),
        "xl/chart.xml": (
            f'<chartSpace xmlns="{DRAWING}/chart"><chart><plotArea><barChart><ser><val><numLit><pt idx="0">'
            "<v>4821</v></pt></numLit></val></ser></barChart></plotArea></chart></chartSpace>"
        ),
        "xl/controls.vml": (
            '<xml xmlns:v="urn:schemas-microsoft-com:vml" xmlns:x="urn:schemas-microsoft-com:office:excel">'
            f"{box(20, '新規', '<x:Checked>1</x:Checked>')}{box(21, '変更', '')}</xml>"
        ),
        "xl/notes.xml": (
            f"<comments {SPACES}><commentList>{note('A1', 'Ask first')}{note('A2', 'A copy of the thread')}"
            "</commentList></comments>"
        ),
        "xl/threads.xml": (
            '<ThreadedComments><threadedComment ref="A2" personId="p" id="c"><text>Why?</text>'
            '</threadedComment><threadedComment ref="A2" parentId="c"><text>Tax</text></threadedComment>'
            "</ThreadedComments>"
        ),
        "xl/people.xml": '<personList><person id="p" displayName="Accounts"/></personList>',
        "xl/pivot.xml": '<pivotTableDefinition><location ref="D1:E4"/></pivotTableDefinition>',
    }


def test_what_is_not_a_cell_is_read_or_named(files):
    text = files.text("form.xlsm", zipped(form()))
    assert (
        lines(
            "[Filter at A1:A2: the rows that do not match are hidden]",
            "[Link at A1: https://example.com/]",
            "[Choices at A2: 有,無]",
            "[Page header: 社外秘 [page]]",
            "[Pivot table at D1:E4]",
            "[Comment by Accounts at A2: Why?]",
            "[Reply at A2: Tax]",
            "[Note at A1: Ask first]",
            "[Text box at B3: 承認]",
            "[Text box at B3 (hidden): 旧版]",
            "[Shape at B5: ellipse]",
            "[Picture at B9: Logo]",
            "[Drawing at B12]",
        )
        in text
    )
    assert "4821" in text
    assert lines("[Check box at A21: ☒ 新規]", "[Check box at A22: ☐ 変更]") in text
    assert 'macros; effects of conditional formatting (sheet "S"); pictures (sheet "S").' in text


def test_damaged_parts_are_named_and_the_rest_is_read(files):
    parts = form() | {"xl/styles.xml": "<", "xl/drawing.xml": "<"}
    rows = numbers(1, A=1) + numbers(2, A=2) + '<row r="3"><c r="A3"><v>3'
    parts["xl/sheet.xml"] = f"<worksheet {SPACES}><sheetData>{rows}"
    text = files.text("damaged.xlsx", zipped(parts))
    assert lines("| 1 | 1 |", "| 2 | 2 |", "", "[Pivot table at D1:E4]") in text
    for what in ("number formats and fonts", "rows", "drawings"):
        assert f"{what} that are damaged" in text


def test_an_xls_file_is_read_like_an_xlsx(files):
    text = files.text("form.xls")
    assert (
        lines(
            "[Sheet: 申請書]",
            "|  | A | B (hidden) |",
            "|---|---|---|",
            "| 1 | Title |  |",
            "| 2 | ~~500~~800 | ~~500~~ |",
            "| 3 (hidden) | 令和5年3月15日 | 7.5% |",
            "| 4 | #DIV/0! | site |",
            "",
            "[Merged cells: A1:B1]",
            "[Link at B4: https://example.com/]",
            "[Note at A1: Ask first]",
            "[Page header: 社外秘]",
            "[Text box at D2: 承認]",
            "[Check box at D6: ☒ 新規]",
            "[Check box at D7: ☐ 変更]",
            "[Sheet: Old] (hidden)",
        )
        in text
    )
    assert "Left out" not in text


def test_an_xls_file_that_opens_with_no_password_is_read_though_it_is_encrypted(files):
    assert "| 1 | 2023-03-15 | =SUM(A1:A2) |" in files.text("protected.xls")


def test_an_xls_file_that_needs_a_password_says_so(files):
    other_key = sample("protected.xls").replace(b"0123456789abcdef", b"another salt 123")
    assert "It is locked by a password." in files.refusal("locked.xls", other_key)


def test_an_ods_file_is_read_like_an_xlsx(files):
    assert lines(
        "[Sheet: 申請書]",
        "|  | A | B (hidden) |",
        "|---|---|---|",
        "| 1 | Title |  |",
        "| 2 | ~~500~~800 | ~~500~~ |",
        "| 3 (hidden) | 令和5年3月15日 | 7.5% |",
        "| 4 | #DIV/0! | [site](https://example.com/) |",
        "",
        "[Merged cells: A1:B1]",
        "[Note at A1: Ask first]",
        "[Shape at D2: 承認]",
        "[Check box: ☒ 新規]",
        "[Check box: ☐ 変更]",
        "[Page header: 社外秘]",
        "[Sheet: Old] (hidden)",
        "|  | C |",
        "|---|---|",
        "| 3 | 177 |",
    ) in files.text("form.ods")


def test_an_xlsb_file_gives_its_values_and_says_what_is_not_applied(files):
    def record(code, data=b""):
        return bytes([code] if code < 128 else [code & 127 | 128, code >> 7]) + bytes([len(data)]) + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    entry = record(156, bytes(8) + wide("worksheet") + wide("S"))
    row = record(0, struct.pack("<I21x", 2)) + record(5, struct.pack("<IId", 1, 0, 0.075))
    size = record(148, struct.pack("<4I", 2, 2, 1, 1))
    parts = {
        "_rels/.rels": relationships(officeDocument="xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": relationships(worksheet="worksheets/sheet1.bin"),
        "xl/workbook.bin": record(131) + record(143) + entry + record(144) + record(157) + record(132),
        "xl/worksheets/sheet1.bin": record(129) + size + record(145) + row + record(146) + record(130),
    }
    text = files.text("rates.xlsb", zipped(parts))
    assert lines("[Sheet: S]", "|  | B |", "|---|---|", "| 3 | 0.075 |") in text
    assert "Number formats are not applied" in text


@pytest.mark.parametrize("written", [str, in_utf_16])
def test_the_colours_of_cells_are_listed_unless_they_are_many(files, written):
    def row(number, **styles):
        cells = "".join(f'<c r="{letters}{number}" s="{style}"/>' for letters, style in styles.items())
        return f'<row r="{number}">{cells}</row>'

    red, stripes = '<color rgb="FFFF0000"/>', "".join(row(each, A=3) for each in range(10, 300, 2))
    rows = (
        column((' s="4"', "<v>5</v>"), (' t="s"', "<v>0</v>")) + row(3, A=4, B=1, C=1) + row(4, B=1, C=1, D=2)
    )
    rows += '<row r="6" s="1" customFormat="1"><c r="B6" s="1"/></row>'
    columns = '<cols><col min="6" max="7" style="2"/></cols>'
    parts = parts_of(
        rows + stripes, columns, strings=[f"<t>a</t><r><rPr>{red}</rPr><t>b</t></r>"], theme="theme.xml"
    )
    fills = "".join(
        f'<fill><patternFill patternType="solid"><fgColor {each}/></patternFill></fill>'
        for each in ('indexed="13"', 'theme="4" tint="-0.5"', 'rgb="FFEEEEEE"')
    )
    parts["xl/styles.xml"] = (
        f"<styleSheet><fonts><font/><font>{red}</font></fonts><fills><fill/>{fills}</fills><cellXfs><xf/>"
        '<xf fillId="1"/><xf fillId="2"/><xf fillId="3"/><xf fontId="1"/></cellXfs></styleSheet>'
    )
    accent = '<accent1><srgbClr val="0000C0"/></accent1>'
    parts["xl/theme.xml"] = f"<theme><themeElements><clrScheme>{accent}</clrScheme></themeElements></theme>"
    text = files.text("plan.xlsx", zipped({name: written(xml) for name, xml in parts.items()}))
    listed = lines(
        "[Text in #FF0000 at A1]",
        "[Fill #FFFF00 at B3:C4, A6:XFD6]",
        "[Fill #000060 at D4]",
        "[Fill #000060 at F1:G1048576]",
    )
    assert text.strip().endswith(f"| 2 | a[Red: b] |\n\n{listed}")
    assert "colours of cells that are too many to list" in text


def test_an_ods_cell_keeps_what_only_its_colour_says(files):
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    styles = "".join(
        f'<style text:family="{family}" text:name="{name}"><properties text:{look}/></style>'
        for family, name, look in [
            ("", "red", 'color="#ff0000"'),
            ("table-cell", "loss", 'data-style-name="red"'),
            ("table-cell", "white", 'color="#ffffff"'),
            ("table-cell", "bar", 'background-color="#ffff00"'),
        ]
    )
    cells = "".join(
        f'<table-cell table:style-name="{name}" office:value="-5"><text:p>{text}</text:p></table-cell>'
        for name, text in [("loss", "5"), ("loss", "▲5"), ("white", "-5"), ("bar", "")]
    )
    content = (
        f'<document {spaces}><automatic-styles>{styles}</automatic-styles><table table:name="S">'
        f"<table-row>{cells}</table-row></table></document>"
    )
    data = zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})
    row = "| 1 | -5 | ▲5 | -5 (white text, no fill) | -5 (hidden) |"
    assert lines(row, "", "[Fill #FFFF00 at D1]") in files.text("a.ods", data)


def test_an_xlsx_file_that_opens_with_no_password_is_read_though_it_is_encrypted(files):
    OOXMLFile(BytesIO(sample("errors.xlsx"))).encrypt("VelvetSweatshop", encrypted := BytesIO())
    assert "| 3 | nut | #DIV/0! |" in files.text("protected.xlsx", encrypted.getvalue())
