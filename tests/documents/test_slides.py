"""PowerPoint and OpenDocument files, and the charts, SmartArt and equations that Office files share."""

import io
import zipfile

import pytest
from lxml import etree

from roost.tools.documents.formats.shared import equations

TRANSITIONAL = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"
PREFIXES = {
    "p": ("presentationml", "main"),
    "a": ("drawingml", "main"),
    "c": ("drawingml", "chart"),
    "d": ("drawingml", "diagram"),
    "m": ("officeDocument", "math"),
    "r": ("officeDocument", "relationships"),
}


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


class Deck:
    def __init__(self, schemas=TRANSITIONAL):
        self.schemas, self.parts, self.slides = schemas, {}, []
        self.relate("", ("officeDocument", "presentation.xml"))

    def relate(self, part, *related):
        """Each relationship's id is its position, from r1."""
        kinds = self.schemas.format(*PREFIXES["r"])
        listed = "".join(
            f'<Relationship Id="r{n}" Type="{kinds}/{kind}" Target="{target}" '
            f'TargetMode="{"External" if ":" in target else "Internal"}"/>'
            for n, (kind, target) in enumerate(related, 1)
        )
        self.parts[f"_rels/{part}.rels"] = f"<Relationships>{listed}</Relationships>"

    def part(self, kind, root, content, *related, attributes=""):
        name = f"{kind}{99 - len(self.parts)}.xml" if kind != "presentation" else "presentation.xml"
        spaces = " ".join(f'xmlns:{key}="{self.schemas.format(*at)}"' for key, at in PREFIXES.items())
        self.parts[name] = f'<{root} {spaces} xmlns:x="urn:extension" {attributes}>{content}</{root}>'
        self.relate(name, *related)
        return kind, name

    def slide(self, shapes, *related, after="", attributes=""):
        self.slides.append(self.part("slide", "p:sld", tree(shapes) + after, *related, attributes=attributes))
        return self.slides[-1]

    def data(self, *related, after=""):
        listed = "".join(f'<p:sldId id="{n}" r:id="r{n}"/>' for n in range(1, len(self.slides) + 1))
        content = f'<p:sldIdLst>{listed}</p:sldIdLst><p:sldSz cx="1000" cy="1000"/>{after}'
        self.part("presentation", "p:presentation", content, *self.slides, *related)
        return zipped(self.parts)


def tree(shapes):
    return f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>"


def run(text, look="", inside=""):
    return f"<a:r><a:rPr {look}>{inside}</a:rPr><a:t>{text}</a:t></a:r>"


def paragraph(content, level=0, bullet=""):
    return f'<a:p><a:pPr lvl="{level}">{bullet}</a:pPr>{content if "<" in content else run(content)}</a:p>'


def place(x, y, width=100, height=50, inside=""):
    return f'<a:xfrm><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/>{inside}</a:xfrm>'


def shape(text="", at=None, about="", role=None, look="", body="", tag="sp", inside=""):
    placeholder = "" if role is None else f"<p:ph {role}/>"
    return (
        f"<p:{tag}><p:nvSpPr><p:cNvPr {about}/><p:nvPr>{placeholder}{inside}</p:nvPr></p:nvSpPr>"
        f"<p:spPr>{place(*at) if at else ''}{look}</p:spPr>"
        f"<p:txBody>{body}{text if text.startswith('<a:p>') else paragraph(text)}</p:txBody></p:{tag}>"
    )


def frame(content):
    return f"<p:graphicFrame><a:graphic><a:graphicData>{content}</a:graphicData></a:graphic></p:graphicFrame>"


def connector(start, end, heads=""):
    ends = f'<p:cNvCxnSpPr><a:stCxn id="{start}"/><a:endCxn id="{end}"/></p:cNvCxnSpPr>'
    return f"<p:cxnSp><p:nvCxnSpPr>{ends}</p:nvCxnSpPr><p:spPr><a:ln>{heads}</a:ln></p:spPr></p:cxnSp>"


def points(*values):
    return "".join(f'<c:pt idx="{n}"><c:v>{each}</c:v></c:pt>' for n, each in enumerate(values) if each != "")


def numbers(code, *values):
    cache = f'<c:formatCode>{code}</c:formatCode><c:ptCount val="4000000000"/>{points(*values)}'
    return f"<c:numRef><c:numCache>{cache}</c:numCache></c:numRef>"


def series(name, categories, values):
    return f"<c:ser><c:tx><c:v>{name}</c:v></c:tx><c:cat>{categories}</c:cat><c:val>{values}</c:val></c:ser>"


def title(text):
    return f"<c:title><c:tx><c:rich>{paragraph(text)}</c:rich></c:tx></c:title>"


def lines(*each):
    return "\n".join(each) + "\n"


def test_a_deck_is_read_as_its_slides(files):
    assert lines("[Slide 1 of 1]", "# Spring plan", "- Open 14 shops") in files.text("deck.pptx") + "\n"


@pytest.mark.parametrize(("name", "schemas"), [("a.pptx", TRANSITIONAL), ("strict.ppsx", STRICT)])
def test_slides_come_in_the_order_of_the_show_with_their_notes_and_comments(files, name, schemas):
    deck = Deck(schemas)
    notes = shape("Pause here", role='type="body"') + shape("7", role='type="sldNum"')
    old = '<p:cm authorId="0"><p:text>Too low?</p:text></p:cm>'
    reply = (
        f'<x:replyLst><x:reply authorId="B"><x:txBody>{paragraph("Done")}</x:txBody></x:reply></x:replyLst>'
    )
    modern = f'<x:cm authorId="A" status="resolved">{reply}<x:txBody>{paragraph("Fix it")}</x:txBody></x:cm>'
    deck.slide(
        shape("First"),
        deck.part("notesSlide", "p:notes", tree(notes)),
        deck.part("comments", "p:cmLst", old),
    )
    deck.slide(shape("Spare"), deck.part("comments", "x:cmLst", modern), attributes='show="0"')
    section = '<x:section name="Annex"><x:sldIdLst><x:sldId id="2"/></x:sldIdLst></x:section>'
    data = deck.data(
        deck.part("commentAuthors", "p:cmAuthorLst", '<p:cmAuthor id="0" name="Sales"/>'),
        deck.part("authors", "x:authorLst", '<x:author id="A" name="Legal"/>'),
        after=f"<p:extLst><p:ext><x:sectionLst>{section}</x:sectionLst></p:ext></p:extLst>",
    )

    text = files.text(name, data)

    assert text.strip().splitlines() == [
        *("[Slide 1 of 2]", "First", "[Notes]", "Pause here", "[Comment by Sales: Too low?]"),
        *("[Slide 2 of 2, hidden]", "[Section: Annex]", "Spare"),
        *("[Comment by Legal, resolved: Fix it]", "[Reply: Done]"),
    ]


def test_text_keeps_its_marks_links_and_numbers(files):
    deck = Deck()
    numbered, lettered = (
        '<a:buAutoNum type="arabicPeriod" startAt="7"/>',
        '<a:buAutoNum type="alphaLcParenR"/>',
    )
    equation = "<x:m><m:oMath><m:rad><m:e><m:r><m:t>2</m:t></m:r></m:e></m:rad></m:oMath></x:m>"
    choices = f"<x:Choice>{equation}</x:Choice><x:Fallback>{run('root two')}</x:Fallback>"
    paragraphs = [
        paragraph(run("5", 'strike="sngStrike"') + run("00", 'strike="sngStrike"') + run("800")),
        paragraph(run("10") + run("2", 'baseline="30000"') + run(" CO") + run("2", 'baseline="-25%"')),
        paragraph(run("12") + "<a:br/>" + run("34", 'baseline="0" strike="noStrike"')),
        paragraph(run("Terms", inside='<a:hlinkClick r:id="r1"/>')),
        paragraph(run("Back", inside='<a:hlinkClick r:id="r2"/>')),
        paragraph(run("\uf0fe Yes", inside='<a:sym typeface="Wingdings"/>')),
        paragraph("No", bullet='<a:buFont typeface="Wingdings"/><a:buChar char="¨"/>'),
        paragraph(run("Clear", inside="<a:noFill/>")),
        paragraph(f"<x:AlternateContent>{choices}</x:AlternateContent>"),
        paragraph("Seven", 0, numbered),
        paragraph("Inner", 1, lettered),
        paragraph("", 0, numbered),
        paragraph("Eight", 0, numbered),
        paragraph("Anew", 1, lettered),
        paragraph("Circled", 0, '<a:buAutoNum type="circleNumDbPlain"/>'),
    ]
    deck.slide(shape("".join(paragraphs)), ("hyperlink", "https://example.com/terms"), deck.slide(""))

    assert files.text("a.pptx", deck.data()).strip().splitlines()[2:] == [
        *("~~500~~800", "10^2 CO_2", "12<br>34", "[Terms](https://example.com/terms)", "[Back](#slide-1)"),
        *("☑ Yes", "- ☐ No", "[Hidden: Clear]", "√2"),
        *("7. Seven", "  a) Inner", "8. Eight", "  a) Anew", "① Circled"),
    ]


def test_shapes_are_read_by_where_they_stand_and_unseen_ones_are_marked(files):
    deck = Deck()
    left, right = paragraph("Cheap") + paragraph("Slow"), paragraph("Dear") + paragraph("Fast")
    scale = '<a:chOff x="5000" y="5000"/><a:chExt cx="200" cy="50"/>'
    pair = shape("800", (5100, 5000)) + shape("Price", (5000, 5000))
    deck.slide(
        f"<p:grpSp><p:grpSpPr>{place(0, 800, 600, 50, scale)}</p:grpSpPr>{pair}</p:grpSp>"
        + shape(right, (500, 300, 400, 300))
        + shape("Air", (500, 200))
        + shape(left, (0, 300, 400, 300))
        + shape("Sea", (0, 200))
        + shape("Freight", (0, 900), role='type="title"')
    )
    vertical = '<a:bodyPr vert="eaVert"/>'
    deck.slide(shape("後", (0, 0), body=vertical) + shape("先", (200, 0), body=vertical))
    rectangle = '<a:prstGeom prst="rect"/><a:solidFill><a:srgbClr val="000000">{}</a:srgbClr></a:solidFill>'
    deck.slide(
        shape("Draft", (0, 0), 'hidden="1"')
        + shape("Parked", (1200, 0))
        + shape("Old price", (0, 100))
        + shape("New price", (0, 100), look=rectangle.format(""))
        + shape("Tinted", (0, 300))
        + shape("", (0, 300), look=rectangle.format('<a:alpha val="30000"/>'))
    )

    assert (
        lines(
            *("[Slide 1 of 3]", "# Freight", "Sea", "Cheap", "Slow", "Air", "Dear", "Fast", "Price | 800"),
            *("[Slide 2 of 3]", "先 | 後", "[Slide 3 of 3]", "New price", "Tinted"),
            *("[Hidden: Draft]", "[Off the slide: Parked]", "[Behind another shape: Old price]"),
        )
        in files.text("a.pptx", deck.data()) + "\n"
    )


def test_a_slide_shows_the_text_of_its_layout_and_master_but_not_their_prompts(files):
    deck = Deck()
    number = '<a:fld type="slidenum"><a:t>‹#›</a:t></a:fld>'
    style = '<p:bodyStyle><a:lvl1pPr><a:buAutoNum type="romanUcPeriod"/></a:lvl1pPr></p:bodyStyle>'
    artwork = shape("Click to edit", (0, 500), role='type="body"') + shape(run("Confidential, p. ") + number)
    master = deck.part("slideMaster", "p:sldMaster", f"{tree(artwork)}<p:txStyles>{style}</p:txStyles>")
    layout = deck.part("slideLayout", "p:sldLayout", tree(shape("Prompt", role='idx="1"')), master)
    plain = deck.part(
        "slideLayout", "p:sldLayout", tree(shape("Annex")), master, attributes='showMasterSp="0"'
    )
    deck.slide(shape("Point", role='idx="1"') + shape("Above", (0, 100)), layout)
    deck.slide(shape("", role='idx="1"'), plain)
    deck.slide("", layout, attributes='showMasterSp="0"')

    assert files.text("a.pptx", deck.data()).strip().splitlines() == [
        *("[Slide 1 of 3]", "Above", "I. Point", "Confidential, p. 1"),
        *("[Slide 2 of 3]", "Annex", "[Slide 3 of 3]"),
    ]


def test_tables_and_diagrams_keep_their_structure(files):
    def cell(text, merge=""):
        return f"<a:tc {merge}><a:txBody>{paragraph(text)}</a:txBody></a:tc>"

    deck = Deck()
    rows = [cell("Tokyo", 'gridSpan="2"') + cell("Stale", 'hMerge="1"'), cell("a|b") + cell("2")]
    red = '<a:solidFill><a:srgbClr val="FF0000"/></a:solidFill>'
    late = f"<a:p><a:r><a:rPr>{red}</a:rPr><a:t>Late</a:t></a:r></a:p>"
    rows.append(f"<a:tc><a:txBody>{late}</a:txBody></a:tc><a:tc><a:txBody/><a:tcPr>{red}</a:tcPr></a:tc>")
    deck.slide(frame(f"<a:tbl>{''.join(f'<a:tr>{each}</a:tr>' for each in rows)}</a:tbl>"))
    steps = shape("Apply", (0, 0), 'id="1"') + shape("Approve", (400, 0), 'id="2"')
    deck.slide(
        steps
        + shape("", (200, 0), look='<a:prstGeom prst="rightArrow"/>')
        + connector(1, 2, '<a:tailEnd type="triangle"/>')
        + connector(1, 2, '<a:headEnd type="arrow"/>')
        + connector(1, 2)
    )
    people = "".join(
        f'<d:pt modelId="{each}"><d:t>{paragraph(each)}</d:t></d:pt>' for each in ("B", "A", "Head")
    )
    links = "".join(
        f'<d:cxn srcId="{above}" destId="{below}" srcOrd="{order}"/>'
        for above, below, order in [("0", "Head", 0), ("Head", "B", 1), ("Head", "A", 0), ("B", "Head", 0)]
    )
    root = '<d:pt modelId="0" type="doc"><d:prSet loTypeId="urn:layout/orgChart1"/></d:pt>'
    model = f"<d:ptLst>{root}{people}</d:ptLst><d:cxnLst>{links}</d:cxnLst>"
    deck.slide(frame('<d:relIds r:dm="r1"/>'), deck.part("diagramData", "d:dataModel", model))

    assert files.text("a.pptx", deck.data()).strip().splitlines() == [
        *("[Slide 1 of 3]", "", "| Tokyo [spans 2 columns] |  |", "|---|---|", "| a\\|b | 2 |"),
        "| [Red: Late] | [Fill #FF0000] |",
        *("[Slide 2 of 3]", "Apply | [Arrow: →] | Approve"),
        *("[Arrow: Apply → Approve]", "[Arrow: Approve → Apply]", "[Line: Apply — Approve]"),
        *("[Slide 3 of 3]", "[SmartArt: orgChart]", "- Head", "  - A", "  - B"),
    ]


def test_a_chart_is_a_table_of_its_values_as_they_are_shown(files):
    deck = Deck()

    def chart(plot, heading="", data=""):
        content = f"{data}<c:chart>{heading}<c:plotArea>{plot}</c:plotArea></c:chart>"
        deck.slide(frame('<c:chart r:id="r1"/>'), deck.part("chart", "c:chartSpace", content))

    days = numbers("m/d/yyyy", 45383, 45384)
    sales = series("Sales", days, numbers("#,##0", "", 1200))
    chart(
        f'<c:barChart><c:grouping val="stacked"/>{sales}</c:barChart>'
        f"<c:lineChart>{series('Margin', days, numbers('0.0%', 0.075, '#N/A'))}</c:lineChart>"
        f"<c:valAx>{title('Yen')}</c:valAx>",
        title("April"),
    )
    quarters = f"<c:lvl>{points('Q3', 'Q4', 'Q1')}</c:lvl><c:lvl>{points(2024, '', 2025)}</c:lvl>"
    unsaved = series("Plan", "", "<c:numRef><c:f>Plan!B1:B3</c:f></c:numRef>")
    chart(f"<c:pie3DChart>{series('Shops', quarters, numbers('General', 1, 2, 3))}{unsaved}</c:pie3DChart>")
    names = '<x:strDim><x:lvl><x:pt idx="0">Cost</x:pt></x:lvl></x:strDim>'
    values = '<x:numDim><x:lvl formatCode="General"><x:pt idx="0">-5</x:pt></x:lvl></x:numDim>'
    chart(
        '<x:plotAreaRegion><x:series layoutId="waterfall"><x:dataId val="0"/></x:series></x:plotAreaRegion>',
        data=f'<x:chartData><x:data id="0">{names}{values}</x:data></x:chartData>',
    )

    text = files.text("a.pptx", deck.data())

    assert (
        lines(
            *("[Slide 1 of 3]", "[Chart (stacked column, line): April]", "Value axis: Yen"),
            *("|  | Sales (stacked column) | Margin (line) |", "|---|---|---|"),
            *("| 2024-04-01 |  | 7.5% |", "| 2024-04-02 | 1,200 | #N/A |"),
            *("[Slide 2 of 3]", "[Chart (pie)]", "Plan: drawn from Plan!B1:B3", "|  | Shops |", "|---|---|"),
            *("| 2024 / Q3 | 1 |", "| 2024 / Q4 | 2 |", "| 2025 / Q1 | 3 |"),
            *("[Slide 3 of 3]", "[Chart (waterfall)]", "|  | Series 1 |", "|---|---|", "| Cost | -5 |"),
        )
        in text + "\n"
    )
    assert "values of charts that were saved without them (slide 2)" in text


def test_what_is_not_text_or_is_damaged_is_named_and_the_rest_is_read(files):
    deck = Deck()
    embedded = '<p:oleObj progId="Excel.Sheet.12"/>'
    choices = f"<x:Choice>{embedded}</x:Choice><x:Fallback>{embedded}</x:Fallback>"
    deck.slide(
        frame(f"<x:AlternateContent>{choices}</x:AlternateContent>")
        + shape("", (0, 100), 'descr="Our shop"', tag="pic")
        + shape("", (0, 200), tag="pic", inside="<a:videoFile/>")
        + "<p:contentPart/>",
        after='<p:timing><p:cTn presetClass="entr"/></p:timing>',
    )
    deck.parts[deck.slide("")[1]] = "<p:sld"
    missing = [(kind, "missing.xml") for kind in ("chart", "slideLayout", "notesSlide", "comments")]
    deck.slide(frame('<c:chart r:id="r1"/>') + shape("Still here", (0, 500)), *missing)
    deck.slide("<p:grpSp>" * 1500 + "</p:grpSp>" * 1500)
    deck.slide(shape("Last"))

    text = files.text("a.pptm", deck.data(deck.part("vbaProject", "x:binary", "")))

    assert (
        lines(
            *("[Slide 1 of 5]", "[Embedded object: Excel.Sheet.12]", "[Picture: Our shop]", "[Video]"),
            *("[Slide 2 of 5, damaged]", "[Slide 3 of 5]", "[Drawing]", "Still here"),
            *("[Slide 4 of 5]", "[Slide 5 of 5]", "Last"),
        )
        in text + "\n"
    )
    for what in ("embedded objects", "pictures", "videos", "ink drawings", "animations"):
        assert f"{what} (slide 1)" in text
    for what in ("charts", "slide layouts", "notes", "comments"):
        assert f"damaged {what} (slide 3)" in text
    for what in ("damaged slides (slide 2)", "nested too deeply (slide 4)", "macros"):
        assert what in text


def math(kind, settings="", **parts):
    content = "".join(
        f"<{name}>{each if '<' in each else sign(each)}</{name}>" for name, each in parts.items()
    )
    return f"<{kind}><{kind}Pr>{settings}</{kind}Pr>{content}</{kind}>"


def sign(text):
    return f"<r><t>{text}</t></r>"


@pytest.mark.parametrize(
    ("content", "written"),
    [
        (sign("x=") + math("f", num="a+b", den="2a"), "x=(a+b)/(2a)"),
        (sign("3") + math("f", num="1", den="2"), "3 (1/2)"),
        (math("sSup", e="10", sup="2") + sign("5"), "10^2 5"),
        (math("sSubSup", e="x", sub="i", sup="n+1"), "x_i^(n+1)"),
        (math("f", num="(a)+(b)", den=math("f", num="1", den="2")), "((a)+(b))/(1/2)"),
        (math("rad", deg="3", e="x") + sign("+") + math("rad", e="x+1"), "root(3, x)+√(x+1)"),
        (math("nary", '<chr val="∑"/>', sub="i=1", sup="n", e="i"), "∑_(i=1)^n i"),
        (
            math("func", fName="sin", e="x") + math("d", '<begChr val="["/><endChr val=""/>', e="y"),
            "sin(x) [y",
        ),
        (f"<m><mr><e>{sign(1)}</e><e>{sign(2)}</e></mr><mr><e>{sign(3)}</e></mr></m>", "[1, 2; 3]"),
        (f"<del>{sign(500)}</del><ins>{sign(800)}</ins>", "800"),
    ],
)
def test_an_equation_keeps_its_terms_apart(content, written):
    assert equations.text(etree.fromstring(f"<oMath>{content}</oMath>")) == written


def open_document(kind, body, styles="", masters="", manifest=""):
    def part(content):
        drawing = "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"
        return f'<o:document xmlns:o="urn:any" xmlns="urn:any" xmlns:d="{drawing}">{content}</o:document>'

    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": part(manifest),
            "content.xml": part(f"<body><{kind}>{body}</{kind}></body>"),
            "styles.xml": part(f"<styles>{styles}</styles><master-styles>{masters}</master-styles>"),
        }
    )


def style(family, name, properties):
    return f'<style o:family="{family}" o:name="{name}"><properties {properties}/></style>'


def test_an_open_document_text_is_read_with_its_numbers_marks_and_notes(files):
    level = 'o:level="1" o:num-format="1" o:num-prefix="第" o:num-suffix="条" o:start-value="7"'
    styles = (
        style("text", "struck", 'o:text-line-through-style="solid"')
        + style("text", "raised", 'o:text-position="super 58%"')
        + style("paragraph", "hidden", 'o:display="none"')
        + f'<list-style o:name="law"><list-level-style-number {level}/></list-style>'
    )
    clause = '<list o:style-name="law" o:continue-numbering="true"><list-item><p>{}</p></list-item></list>'
    note = "<note><note-citation>1</note-citation><note-body><p>Net</p></note-body></note>"
    cells = '<table-cell o:number-columns-repeated="2"><p>x</p></table-cell><covered-table-cell/>'
    body = (
        "<tracked-changes><changed-region><deletion><p>Gone</p></deletion></changed-region></tracked-changes>"
        f'<h o:outline-level="2">Terms</h>{clause.format("Price")}'
        f'<p><span o:style-name="struck">500</span>800<s/>m<span o:style-name="raised">2</span>{note}</p>'
        f'{clause.format("Term")}<p o:style-name="hidden">Draft</p>'
        "<p><ruby><ruby-base>東雲</ruby-base><ruby-text>しののめ</ruby-text></ruby>"
        "<d:frame><d:image/><desc>Seal</desc></d:frame></p>"
        f'<table><table-row o:number-rows-repeated="999999999">{cells}</table-row></table>'
    )
    masters = '<master-page o:name="Standard"><footer><p>Confidential</p></footer></master-page>'

    text = files.text("a.odt", open_document("text", body, styles, masters))

    assert (
        lines(
            *("## Terms", "第7条 Price", "~~500~~800 m^2[^1]", "[^1]: Net", "第8条 Term", "[Hidden: Draft]"),
            *("東雲(しののめ)", "[Picture: Seal]", "", "| x | x |  |", "|---|---|---|"),
        )
        in text
    )
    assert "[Footer: Confidential]" in text
    assert "Gone" not in text
    for what in ("deleted with tracked changes", 'pictures (heading "Terms")', "after the first 64"):
        assert what in text


def test_an_open_document_presentation_is_read_as_its_slides(files):
    def box(text, attributes=""):
        return f"<d:frame {attributes}><d:text-box><p>{text}</p></d:text-box></d:frame>"

    shapes = box("Below", 'o:y="9cm"') + box("Above", 'o:y="1in"') + box("Plan", 'o:class="title"')
    notes = box("Pause") + box("1", 'o:class="page-number"')
    pages = (
        f'<d:page o:master-page-name="M">{shapes}<notes><d:page-thumbnail/>{notes}</notes></d:page>'
        f'<d:page o:style-name="off">{box("Spare")}</d:page>'
    )
    prompt = box("Click", 'o:class="title"')
    master = f'<master-page o:name="M">{prompt}{box("Acme")}</master-page>'
    data = open_document("presentation", pages, style("drawing-page", "off", 'o:visibility="hidden"'), master)

    assert files.text("a.odp", data).strip().splitlines() == [
        *("[Slide 1 of 2]", "# Plan", "Above", "Below", "Acme", "[Notes]", "Pause"),
        *("[Slide 2 of 2, hidden]", "Spare"),
    ]


def test_an_open_document_with_a_password_is_refused_as_locked(files):
    data = open_document("text", "", manifest="<file-entry><encryption-data/></file-entry>")

    assert "locked by a password" in files.refusal("a.odt", data)


def test_an_open_document_shows_its_colours_and_merged_rows(files):
    styles = (
        style("text", "red", 'o:color="#ff0000"')
        + style("text", "lit", 'o:background-color="#ffff00"')
        + style("text", "white", 'o:color="#ffffff"')
        + style("table-cell", "bar", 'o:background-color="#0070c0"')
    )
    body = (
        '<p><span o:style-name="white">unseen</span></p>'
        '<p><span o:style-name="red">new</span> <span o:style-name="lit">check</span></p><table><table-row>'
        '<table-cell o:number-rows-spanned="2"><p><span o:style-name="white">Design</span></p>'
        '</table-cell><table-cell o:style-name="bar"/>'
        "</table-row><table-row><covered-table-cell/><table-cell/></table-row></table>"
    )
    assert files.text("a.odt", open_document("text", body, styles)).strip().splitlines() == [
        *("[White text: unseen]", "[Red: new] [Highlighted: check]", ""),
        *("| Design | [Fill #0070C0] |", "|---|---|", "| [merged with above] |  |"),
    ]
