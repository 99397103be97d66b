import pytest

from roost.tools.documents.document import File, LeftOut, Locator, Note, Part
from roost.tools.documents.formats import html

URL = "https://shop.example/a/page.html"
SPREADSHEET = """<?xml version="1.0" encoding="Shift_JIS"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles><Style ss:ID="code"><NumberFormat ss:Format="00000"/></Style>
<Style ss:ID="old" ss:Parent="code"><Font ss:StrikeThrough="1"/></Style>
<Style ss:ID="day"><NumberFormat ss:Format="yyyy/m/d"/></Style></Styles>
<Worksheet ss:Name="売上"><Table><Column ss:StyleID="code"/>
<Row><Cell><Data ss:Type="Number">42</Data></Cell>
<Cell ss:StyleID="old"><Data ss:Type="Number">500</Data></Cell>
<Cell ss:StyleID="day"><Data ss:Type="DateTime">2024-01-02T00:00:00.000</Data></Cell></Row>
<Row><Cell ss:Index="2"><Data ss:Type="String">髙橋</Data><Comment><Data>Ask first</Data></Comment></Cell>
<Cell><Data ss:Type="Boolean">1</Data></Cell></Row></Table></Worksheet>
<Worksheet ss:Name="Costs"><Table><Row><Cell><Data ss:Type="Number">800</Data></Cell></Row></Table>
<WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible>
</WorksheetOptions></Worksheet></Workbook>"""


def markdown_of(pieces):
    return "".join(each.markdown for each in pieces if isinstance(each, Part)).strip()


def shown(source):
    return markdown_of(html.markdown(source, URL))


def test_a_page_is_read_with_its_title_links_and_what_was_left_out(files):
    page = """<meta charset="Shift_JIS"><title>価格表</title><base href="https://shop.example/a/">
    <h1>Prices</h1><p>Now <s>500</s>800 for 10<sup>2</sup> <ruby>東雲<rp>(</rp><rt>しののめ</rt></ruby>.
    <p><a href="b c.html">Terms</a> <img src=logo.png alt=Logo><img src=count.gif width=1 height=1>"""

    text = files.text("prices.html", page.encode("cp932"))

    assert (
        "[Title: 価格表]\n# Prices\nNow ~~500~~800 for 10^(2) 東雲(しののめ).\n"
        "[Terms](https://shop.example/a/b%20c.html) [Picture: Logo]\n"
    ) in text
    assert 'pictures (heading "Prices")' in text
    assert "It was read as cp932." in text


def test_exports_named_as_office_files_keep_their_cells_apart(files):
    assert "| 500 | 800 |\n" in files.text("rows.xls", b"<tr><td>500<td>800")
    assert "a. First\n" in files.text("letter.doc", "<html><ol type=a><li>First".encode("utf-16"))
    word_xml = b'<?xml version="1.0"?><w:wordDocument xmlns:w="w"><w:t>500</w:t><w:t>800</w:t>'
    assert "Word XML document" in files.refusal("letter.doc", word_xml)


def test_an_xml_spreadsheet_is_read_as_a_workbook(files):
    text = files.text("sales.xls", SPREADSHEET.encode("cp932"))

    assert "[Sheet: 売上]" in text
    assert "| 00042 | ~~00500~~ | 2024/1/2 |\n" in text
    assert "|  | 髙橋 | TRUE |\n" in text
    assert "[Note at B2: Ask first]" in text
    assert "[Sheet: Costs] (hidden)" in text

    cut = files.text("cut.xls", SPREADSHEET.partition("</Table>")[0].encode("cp932"))
    assert "髙橋" in cut
    assert "damaged or cut short" in cut


CASES = {
    "links": (
        '<a href="../x?a=1">Up</a> <a href="#top">Top</a> <a href="javascript:go()">Go</a> '
        '<a href="mailto:a@b.example">a@b.example</a> <a href="//[bad">Bad</a> <a href=/m title=Menu></a>',
        "[Up](https://shop.example/x?a=1) Top Go a@b.example [Bad](//[bad) [Menu](https://shop.example/m)",
    ),
    "a link around blocks": (
        "<a href=/c><div>Name</div><div>More</div></a>",
        "[Name](https://shop.example/c)\nMore",
    ),
    "struck by style": (
        "<style>.old{text-decoration:line-through}</style><b class=old>1</b>2<del><s>3</s></del>4"
        '<span style="TEXT-DECORATION-LINE: line-through">5</span>',
        "~~1~~2~~3~~4~~5~~",
    ),
    "hidden": (
        "<style>.tab.on{display:block} .tab{display:none} @media print{p{display:none}} ..x{display:none}"
        "p::after{display:none}</style><div class=tab>a<p>b</div><div class='tab on'>c</div>"
        "<p>d<span hidden>e</span><!-- f --><script>g</script><template>h</template>",
        "[Hidden: a]\n[Hidden: b]\nc\nd[Hidden: e]",
    ),
    "boxes side by side": (
        '<div style="display:flex"><b>1</b><b>2</b></div>3<span style="float:right">4</span>'
        "<button>5</button><button>6</button>",
        "1 2\n3 4 5 6",
    ),
    "lists": (
        "<ol start=7><li>x<li value=10><p>y<p>z<ol type=I reversed><li>a<li hidden>h<li>b</ol></ol>"
        '<ol style="list-style-type:katakana-iroha"><li>i<li>r</ol><ul><li>u</ul>',
        "7. x\n10. y\n    z\n    II. a\n    - [Hidden: h]\n    I. b\nイ. i\nロ. r\n- u",
    ),
    "forms": (
        "<input value=Wren><input placeholder=Phone><input type=password value=s3><input type=hidden value=t>"
        "<p><input type=checkbox checked>Yes<input type=radio>No"
        "<p><select><option>A<option selected>B</select><textarea>1\n2</textarea>",
        "[Field: Wren] [Empty field, with the hint: Phone] [Field: ••••]\n☒ Yes ☐ No\n"
        "[Selected: B. Not selected: A] [Field: 1<br>2]",
    ),
    "spans": (
        "<table><caption>Sales</caption><tfoot><tr><td colspan=2>Sum<td>9</tfoot>"
        "<tr><th rowspan=2>K<th colspan=2>V<tr><td>1<br>2<td>a|b<tr hidden><td>h<td><td>3</table>End",
        "Sales\n| K | V |  |\n|---|---|---|\n| [merged with above] | 1<br>2 | a\\|b |\n"
        "| [Hidden: h] |  | [Hidden: 3] |\n| Sum |  | 9 |\n\nEnd",
    ),
    "layout tables": (
        "<table><tr><td><table role=presentation><tr><td>Tea<td>500<td>800</table>"
        "<td><h3>Side</h3><table><tr><td>a<td>b</table></table>",
        "Tea | 500 | 800\n### Side\n| a | b |\n|---|---|",
    ),
    "a table in a cell": (
        "<table><tr><th>A<th>B<tr><td>x<td><table><tr><td>1<td>2</table></table>",
        "| A | B |\n|---|---|\n| x | 1 \\| 2 |",
    ),
    "spaces": (
        "<p>a\n b&nbsp;c&shy;d<pre>\ne  f\n\n g</pre><blockquote>h<blockquote>i",
        "a b cd\n```\ne  f\n\n g\n```\n> h\n> > i",
    ),
    "formulas": ("H<sub>2</sub>O <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "H_(2)O (1)/(2)"),
    "broken markup": ("<p>a<b>b<p>c</i></div> < d</html> e", "ab\nc < d e"),
    "xhtml": ('<?xml version="1.0"?><html><head><script src="a.js"/></head><body>Text</body></html>', "Text"),
    "deep nesting": ("<div>" * 3000 + "deep" + "</div>" * 3000 + "after", "deep\nafter"),
}


@pytest.mark.parametrize(("source", "expected"), CASES.values(), ids=CASES)
def test_markup_reads_as_a_browser_shows_it(source, expected):
    assert shown(source) == expected


def test_each_heading_locates_what_follows_it():
    assert list(html.markdown("Intro<h2><a href=/t>Terms</a></h2>Pay<iframe src=f.html></iframe>", URL)) == [
        Part(None, "Intro\n"),
        LeftOut("frames", terms := Locator("heading", "Terms")),
        Part(terms, "## [Terms](https://shop.example/t)\nPay [Frame: https://shop.example/a/f.html]\n"),
    ]


def test_a_page_that_a_script_or_a_redirect_fills_says_so():
    (note,) = html.markdown("<div id=root></div><script src=app.js></script>")
    assert "may need JavaScript" in note.text
    assert not any(isinstance(each, Note) for each in html.markdown(f"{'Text. ' * 50}<script></script>"))
    moved = '<meta http-equiv=Refresh content="0; URL=/new">'
    assert shown(moved) == "[The page leads on to https://shop.example/new]"


def test_vast_spans_cost_no_more_than_their_markup():
    pieces = list(html.markdown("<table>" + "<tr><td colspan=1000 rowspan=60000>a" * 500))

    assert markdown_of(pieces) == "\n".join("a" * 500)
    assert LeftOut("the columns of a table with vast merged cells") in pieces


@pytest.mark.parametrize(
    ("text", "saved", "header", "meta"),
    [
        ("髙橋さん", "cp932", "Windows-31J", "utf-8"),
        ("髙橋さん", "cp932", "utf-8", None),
        ("髙橋さん", "cp932", "ISO-8859-1", "x-sjis"),
        ("髙橋さん", "cp932", "no-such-charset", None),
        ("髙橋さん", "utf-8", "ISO-8859-1", "Shift_JIS"),
        ("髙橋さん", "utf-16", "ISO-8859-1", "Shift_JIS"),
        ("山田さん", "iso2022_jp", "utf-8", "ISO-2022-JP"),
        ("It’s 5 €", "cp1252", "ISO-8859-1", None),
        ("Łódź", "cp1250", None, "windows-1250"),
        ("Łódź", "cp1250", "windows-1250", "utf-16"),
    ],
)
def test_a_declared_charset_is_used_unless_the_bytes_contradict_it(text, saved, header, meta):
    page = f"{f'<meta charset={meta}>' if meta else ''}<p>{text}"

    assert markdown_of(html.read(File("page", page.encode(saved), header))) == text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            r"<style>b::before{content:'\25B2'} b:after{content:'K!'} i:after{content:'\f00c'}</style>"
            "<b>5</b><i></i>",
            "▲5K!",
        ),
        ('500<span style="margin-left:1em">800</span><b style="padding-left:0px">0</b>', "500 8000"),
        ("x<sup>a<sup>2</sup></sup>", "x^(a^(2))"),
        ('<p style="max-height:0;overflow:hidden">Preview', "[Hidden: Preview]"),
        (
            "<table><tr><th>A<th>B<tr><td hidden>9<td>1<td>2</table>",
            "| A | B |  |\n|---|---|---|\n| 1 | 2 | [Hidden: 9] |",
        ),
    ],
)
def test_styles_that_change_what_a_figure_says_are_followed(source, text):
    assert shown(source) == text
