"""A Word file is read as a person sees it."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
MICROSOFT = "http://schemas.microsoft.com/office/word"
NAMESPACES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "r": f"{SCHEMAS}/officeDocument/2006/relationships",
    "m": f"{SCHEMAS}/officeDocument/2006/math",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
    "a": f"{SCHEMAS}/drawingml/2006/main",
    "c": f"{SCHEMAS}/drawingml/2006/chart",
    "pic": f"{SCHEMAS}/drawingml/2006/picture",
    "wp": f"{SCHEMAS}/drawingml/2006/wordprocessingDrawing",
    "wps": f"{MICROSOFT}/2010/wordprocessingShape",
    "w14": f"{MICROSOFT}/2010/wordml",
    "w15": f"{MICROSOFT}/2012/wordml",
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
}
STRICT = {
    "w": "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "r": "http://purl.oclc.org/ooxml/officeDocument/relationships",
}
STRIKE, HIDDEN = "<w:strike/>", "<w:vanish/>"
UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'


def xml(root, content, namespaces=NAMESPACES):
    declared = " ".join(f'xmlns:{prefix}="{url}"' for prefix, url in namespaces.items())
    return f"<{root} {declared}>{content}</{root}>"


def relationships(targets):
    """An id is its relationship's kind, and then any digits."""
    listed = "".join(
        f'<Relationship Id="{key}" Type="{NAMESPACES["r"]}/{key.rstrip("0123456789")}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for key, target in targets.items()
    )
    return f"<Relationships>{listed}</Relationships>"


def word(*blocks, strict=False, related=(), members=(), **parts):
    """`parts` are the contents of side parts, by their ids. `related` and `members` are taken as they are."""
    namespaces = NAMESPACES | STRICT if strict else NAMESPACES
    found = {
        "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
        "word/document.xml": xml("w:document", f"<w:body>{''.join(blocks)}</w:body>", namespaces),
        "word/_rels/document.xml.rels": relationships({key: f"{key}.xml" for key in parts} | dict(related)),
        **{f"word/{key}.xml": xml(f"w:{key}", content, namespaces) for key, content in parts.items()},
        **dict(members),
    }
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in found.items():
            archive.writestr(name, content)
    return data.getvalue()


def lines(files, *blocks, **parts):
    return files.text("a.docx", word(*blocks, **parts)).splitlines()


def setting(name, value):
    return f'<w:{name} w:val="{value}"/>'


def run(content, look=""):
    content = content if content.startswith("<") else f'<w:t xml:space="preserve">{content}</w:t>'
    return f"<w:r><w:rPr>{look}</w:rPr>{content}</w:r>"


def p(*content, look=""):
    runs = "".join(each if each.startswith("<") else run(each) for each in content)
    return f"<w:p><w:pPr>{look}</w:pPr>{runs}</w:p>"


def inside(name, *content, attributes=""):
    return f"<w:{name} {attributes}>{''.join(content)}</w:{name}>"


def style(key, look="", paragraph="", more=""):
    content = more + inside("pPr", paragraph) + inside("rPr", look)
    return inside("style", content, attributes=f'w:styleId="{key}"')


def control(settings, content):
    return inside("sdt", inside("sdtPr", settings), inside("sdtContent", content))


def field_character(kind, form=""):
    return run(f'<w:fldChar w:fldCharType="{kind}"><w:ffData>{form}</w:ffData></w:fldChar>')


def code(text):
    return run(inside("instrText", text))


def field(instruction, result=None, form=""):
    shown = "" if result is None else field_character("separate") + run(result)
    instruction = instruction if instruction.startswith("<") else code(instruction)
    return field_character("begin", form) + instruction + shown + field_character("end")


def level(depth, template, number_format="decimal", start=1, more=""):
    settings = setting("start", start) + setting("numFmt", number_format) + setting("lvlText", template)
    return inside("lvl", settings, more, attributes=f'w:ilvl="{depth}"')


def definition(key, *levels):
    return inside("abstractNum", *levels, attributes=f'w:abstractNumId="{key}"') + numbered_list(key, key)


def numbered_list(key, of, overrides=""):
    return inside("num", setting("abstractNumId", of), overrides, attributes=f'w:numId="{key}"')


def item(text, key, depth=0, look=""):
    return p(text, look=inside("numPr", setting("ilvl", depth), setting("numId", key)) + look)


def cell(content, settings=""):
    return inside("tc", inside("tcPr", settings), content if content.startswith("<") else p(content))


def row(*cells, settings=""):
    return inside(
        "tr", inside("trPr", settings), *(each if each[:1] == "<" else cell(each) for each in cells)
    )


def drawing(content, about=""):
    graphic = f"<a:graphic><a:graphicData>{content}</a:graphicData></a:graphic>"
    return f"<w:drawing><wp:anchor><wp:docPr {about}/>{graphic}</wp:anchor></w:drawing>"


def test_struck_text_is_marked_and_does_not_run_into_what_replaces_it(files):
    assert files.text("strike.docx").splitlines() == [
        "The fee is ~~500~~800 dollars.",
        "Notice is ~~30~~60 days.",
    ]


def test_a_name_with_furigana_keeps_both(files):
    assert files.text("ruby.docx").splitlines() == ["担当は東雲(しののめ)さんです。"]


def test_a_ticked_box_differs_from_an_empty_one(files):
    assert files.text("boxes.docx").splitlines() == ["☒ Vegetarian", "☐ Parking"]


def test_a_merge_field_gives_its_value(files):
    assert files.text("field.docx").splitlines() == ["The buyer is Acme Mills."]


def test_clauses_keep_the_numbers_that_word_gives_them(files):
    assert files.text("clauses.docx").splitlines() == [
        "Article 7 Delivery is monthly.",
        "Article 8 Payment is due on receipt.",
        "Article 9 Either side may end this.",
    ]


def test_formatting_that_changes_the_meaning_is_marked_also_when_a_style_sets_it(files):
    def ruby(base, reading):
        return run(inside("ruby", inside("rt", run(reading)), inside("rubyBase", run(base))))

    old, white = setting("rStyle", "Old"), setting("color", "FFFFFF")
    styles = style("Old", STRIKE) + style("Older", more=setting("basedOn", "Old")) + style("Secret", HIDDEN)
    styles += style("Circle", more=setting("basedOn", "Circle"))
    assert lines(
        files,
        p(run("5", old), run("00 ", STRIKE), "800"),
        p("gone", run(" kept", setting("strike", 0)), run(" too", old), look=setting("pStyle", "Older")),
        p("Pay 5", run("00", setting("rStyle", "Secret")), look=setting("pStyle", "Circle")),
        p(run("unseen", white), run(" on black", white + '<w:shd w:fill="000000"/>')),
        p(
            "10",
            run("2", UP),
            " H",
            run("2", DOWN),
            "O 2",
            run("n+1", UP),
            " 5",
            run("3", setting("position", 8)),
        ),
        p("1", run("<w:tab/>"), "2", run("<w:br/>"), "3", run("<w:noBreakHyphen/>"), "4"),
        p(ruby("東", "しの"), ruby("雲", "のめ"), "様"),
        p(run("10 "), run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"),
        p(
            "<m:oMath><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath>"
        ),
        styles=styles,
    ) == [
        "~~500~~ 800",
        "~~gone~~ kept too",
        "Pay 5[Hidden: 00]",
        "[White text: unseen] on black",
        "10^2 H_(2)O 2^(n+1) 5^3",
        "1\t2<br>3-4",
        "東雲(しののめ)様",
        "10 μg",
        "[Equation: x^2]",
    ]


def test_a_form_gives_what_was_filled_in_and_marks_what_was_not(files):
    def symbol(font, char):
        return run(f'<w:sym w:font="{font}" w:char="{char}"/>')

    def box(state):
        return field("FORMCHECKBOX", form=inside("checkBox", state))

    choices = inside(
        "ddList", setting("result", 1), setting("listEntry", "Red"), setting("listEntry", "Blue")
    )
    bound = '<w:dataBinding w:xpath="/n:order[1]/n:buyer[2]" w:storeItemID="{A}"/><w:text/>'
    assert lines(
        files,
        p(box(setting("default", 0) + "<w:checked/>"), box(setting("default", 1) + setting("checked", 0))),
        p(box(setting("default", 1)), field("FORMDROPDOWN", form=choices), " ", field("FORMTEXT", "Wren")),
        p(symbol("Wingdings", "F0FE"), symbol("Wingdings", "F0A8"), symbol("Wingdings 2", "0052")),
        p(run("þ", '<w:rFonts w:ascii="Wingdings"/>'), symbol("Rare", "F041")),
        p(control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', symbol("Rare", "F041"))),
        p("Name: ", control("<w:showingPlcHdr/>", run("Click here"))),
        control("", p(inside("smartTag", inside("customXml", run("Osaka"))))),
        p("Buyer: ", control(bound, run("Old name"))),
        related={"customXml": "item.xml"},
        members={
            "word/item.xml": "<order><buyer>First</buyer><buyer>Acme</buyer></order>",
            "word/_rels/item.xml.rels": relationships({"customXmlProps": "about.xml"}),
            "word/about.xml": '<d:datastoreItem xmlns:d="urn:d" d:itemID="{A}"/>',
        },
    ) == [
        "[Left out of this text: symbols that only their own font can show.]",
        "☒☐",
        "☒Blue Wren",
        "☑☐☑",
        "☑[Symbol]",
        "☒",
        "Name: [Placeholder: Click here]",
        "Osaka",
        "Buyer: Acme",
    ]


def test_a_field_gives_what_word_shows_and_never_its_code(files):
    condition = code("IF ") + field("MERGEFIELD Sex", "F") + code(' = "F" "Ms" "Mr"')
    assert lines(
        files,
        p("Dear ", field(condition, "Ms"), field('XE "index"'), " Ito"),
        p(
            field_character("begin"),
            code("TOC"),
            field_character("separate"),
            "One ",
            field("PAGEREF a", "3"),
        ),
        p("Two", field_character("end")),
        p(field(r'HYPERLINK "https://a.example/" \l "top"', "here"), " and on"),
        p(inside("hyperlink", run("the "), run("terms"), attributes='r:id="hyperlink"')),
        p(field(r"EQ \* jc2 \o\ad(\s\up 9(しののめ),東雲)"), field(r"eq \o\ac(○,印)")),
        p(field(r'SYMBOL 254 \f "Wingdings"'), field("MACROBUTTON NoMacro Your name")),
        p("Dated ", '<w:fldSimple w:instr="DATE"/>'),
        p("Before", field_character("begin"), code("REF lost")),
        p("After"),
        related={"hyperlink": "https://b.example/terms"},
    ) == [
        "[Left out of this text: the values of fields that were saved without one.]",
        "Dear Ms Ito",
        "One 3",
        "Two",
        "[here](https://a.example/#top) and on",
        "[the terms](https://b.example/terms)",
        "東雲(しののめ)(印)",
        "☑Your name",
        "Dated [Field: DATE]",
        "Before",
        "After",
    ]


def test_lists_count_through_levels_restarts_overrides_and_styles(files):
    legal, never = "<w:isLgl/>" + setting("pStyle", "Sub"), setting("lvlRestart", 0)
    numbering = definition(
        1,
        level(0, "%1.", "upperRoman"),
        level(1, "%1.%2", more=legal),
        level(2, "(%3)", "lowerLetter", more=never),
    )
    numbering += numbered_list(2, 1)
    numbering += numbered_list(
        3, 1, inside("lvlOverride", setting("startOverride", 9), attributes='w:ilvl="0"')
    )
    numbering += numbered_list(4, 1, inside("lvlOverride", level(0, "Part %1"), attributes='w:ilvl="0"'))
    numbering += definition(5, setting("numStyleLink", "Linked"))
    numbering += definition(6, level(0, "\uf0b7", "bullet"), level(1, "※", "bullet"))
    in_list = inside("numPr", setting("numId", 1))
    assert lines(
        files,
        *(item("a", 1), item("b", 1, 1), item("c", 1, 2), p("d", look=setting("pStyle", "Sub"))),
        item(inside("del", run("old")), 1, look=inside("rPr", "<w:del/>")),
        *(item("e", 2), item("f", 1, 1), item("g", 1, 2), item("h", 0, look=setting("pStyle", "Sub"))),
        *(item("i", 3), item("j", 3), item("k", 4), item("l", 5), item("m", 6), item("n", 6, 1)),
        numbering=numbering,
        styles=style("Sub", paragraph=in_list) + style("Linked", paragraph=in_list),
    ) == [
        *("I. a", "  1.1 b", "    (a) c", "  1.2 d", "[Deleted: old]", "II. e", "  2.1 f", "    (b) g", "h"),
        *("IX. i", "X. j", "Part 11 k", "XII. l", "- m", "  ※ n"),
    ]


def test_list_numbers_are_written_in_their_own_format(files):
    cases = [
        ("japaneseCounting", 121, "百二十一"),
        ("japaneseLegal", 23, "弐拾参"),
        ("ideographDigital", 10, "一〇"),
        ("decimalFullWidth", 12, "１２"),
        ("decimalEnclosedCircle", 20, "⑳"),
        ("decimalEnclosedCircle", 21, "21"),
        ("aiueoFullWidth", 6, "カ"),
        ("iroha", 3, "ﾊ"),
        ("ideographTraditional", 2, "乙"),
        ("chineseCountingThousand", 110, "一百一十"),
        ("upperLetter", 28, "BB"),
        ("upperLetter", 2_000_000_000, "2000000000"),
        ("lowerRoman", 49, "xlix"),
        ("decimalZero", 7, "07"),
        ("ordinal", 112, "112th"),
        ("ordinalText", 42, "Forty-second"),
        ("hebrew1", 3, "3"),
    ]
    numbering = (definition(key, level(0, "第%1条", *case[:2])) for key, case in enumerate(cases, 1))
    assert lines(files, *(item("", key + 1) for key in range(len(cases))), numbering="".join(numbering)) == [
        "[Left out of this text: the letters of some lists, which are numbered in digits here.]",
        *(f"第{shown}条" for _, _, shown in cases),
    ]


def test_a_heading_says_where_a_line_or_a_picture_is(files):
    data = word(
        item("総則", 1, look=setting("pStyle", "1")),
        p("Terms", look=setting("outlineLvl", 1)),
        p(run(drawing("<pic:pic/>", 'descr="A map"'))),
        styles=style("1", more=setting("name", "heading 1")),
        numbering=definition(1, level(0, "第%1章")),
    )
    left_out = '[Left out of this text: pictures (heading "Terms").]'
    assert files.text("a.docx", data).splitlines() == [
        left_out,
        "# 第1章 総則",
        "## Terms",
        "[Picture: A map]",
    ]
    assert '[Line 3 is in heading "Terms".]' in files.text("a.docx", data, offset=3)


def test_a_table_keeps_its_columns_past_merged_nested_and_deleted_cells(files):
    nested = inside("tbl", row("x", "y"), row("1", "2"))
    assert lines(
        files,
        inside(
            "tbl",
            row(cell("Item", setting("gridSpan", 2)), "Total"),
            row(cell("Fruit", setting("vMerge", "restart")), "a|b", cell(p("3") + p("4"))),
            control("", row(cell("", "<w:vMerge/>"), control("<w:showingPlcHdr/>", cell("Kind")), "5")),
            row(cell(nested), "6", settings=setting("gridBefore", 1)),
            row(cell("Stale", "<w:vMerge/>"), cell(item("", 1)), "7"),
            row("Old", "", "8", settings="<w:del/>"),
        ),
        p(),
        inside("tbl", inside("tblGrid", "<w:gridCol/>" * 2), row("Next")),
        p("End"),
        numbering=definition(1, level(0, "%1")),
    ) == [
        "| Item |  | Total |",
        "|---|---|---|",
        r"| Fruit | a\|b | 3<br>4 |",
        "| [merged with above] | [Placeholder: Kind] | 5 |",
        r"|  | \| x \| y \|<br>\| 1 \| 2 \| | 6 |",
        "| [merged with above] [Hidden: Stale] | 1 | 7 |",
        "| [Deleted: Old] |  | [Deleted: 8] |",
        "",
        "| Next |  |",
        "|---|---|",
        "End",
    ]


def test_a_vast_span_does_not_make_a_vast_row(files):
    first, _ = lines(files, inside("tbl", row(cell("a", setting("gridSpan", 2_000_000_000)), "b")))
    assert first == "| a |" + "  |" * 255 + " b |"


def test_tracked_changes_and_comments_are_marked(files):
    def comment(key, text):
        paragraph = f'<w:p w14:paraId="{key}">{run(text)}</w:p>'
        return inside("comment", paragraph, attributes=f'w:id="{key}" w:author="Legal"')

    change = inside("del", run(inside("delText", "500"))) + inside("ins", run("800"))
    commented = f'<w:commentRangeStart w:id="4"/>{change}<w:commentRangeEnd w:id="4"/>'
    assert lines(
        files,
        p("Pay ", commented, run('<w:commentReference w:id="4"/>'), " now"),
        p(inside("moveFrom", run("Soon")), " or ", inside("moveTo", run("Soon"))),
        p(
            inside("ins", inside("del", run("Never"))),
            run(" Once", inside("rPrChange", inside("rPr", STRIKE))),
        ),
        comments=comment(4, "Too much?") + comment(5, "Agreed."),
        commentsExtended='<w15:commentEx w15:paraId="4" w15:done="1"/>'
        '<w15:commentEx w15:paraId="5" w15:paraIdParent="4"/>',
    ) == [
        "Pay [Deleted: 500][Inserted: 800][Comment 1] now",
        '[Comment 1 by Legal, on "[Deleted: 500][Inserted: 800]", resolved: Too much?]',
        "[Moved away: Soon] or [Moved here: Soon]",
        "[Deleted: Never] Once",
        "[Comment 2 by Legal, a reply: Agreed.]",
    ]


def test_notes_headers_and_watermarks_are_read_where_they_show(files):
    def note(kind, key, text):
        return inside(kind, p(run(f"<w:{kind}Ref/>"), text), attributes=f'w:id="{key}"')

    def reference(kind, key):
        return run(f'<w:{kind}Reference w:id="{key}"/>', UP)

    watermark = (
        '<w:pict><v:shape id="PowerPlusWaterMarkObject1"><v:textpath string="DRAFT"/></v:shape></w:pict>'
    )
    first = '<w:headerReference w:type="default" r:id="header1"/><w:footerReference r:id="footer1"/>'
    first += (
        '<w:headerReference w:type="first" r:id="header2"/><w:headerReference w:type="even" r:id="header3"/>'
    )
    second = "<w:titlePg/>" + inside(
        "footnotePr", setting("numFmt", "chicago"), setting("numRestart", "eachSect")
    )
    assert lines(
        files,
        inside("tbl", row(cell(p("100", reference("footnote", 7)))), row("200")),
        p("See", reference("endnote", 1), look=inside("sectPr", first)),
        p("Annex", reference("footnote", 2)),
        inside("sectPr", second),
        header1=p("社外秘", run(watermark)),
        header2=p("Cover"),
        header3=p("Never shown"),
        footer1=p(field("PAGE", "2")),
        footnotes=note("footnote", 2, " Signed.") + note("footnote", 7, " Before tax."),
        endnotes=note("endnote", 1, " The source."),
    ) == [
        *("[Header:", "社外秘", "[Watermark: DRAFT]", "]", "[Footer: [Page number]]"),
        *("| 100[Footnote 1] |", "|---|", "| 200 |", "[Footnote 1: Before tax.]"),
        *("See[Endnote i]", "[Endnote i: The source.]"),
        *("[Header of the first page: Cover]", "Annex[Footnote *]", "[Footnote *: Signed.]"),
    ]


def test_a_text_box_is_read_once_and_what_has_no_text_is_named(files):
    content = inside("txbxContent", p("Call first"))
    box = drawing(f"<wps:wsp><wps:txbx>{content}</wps:txbx></wps:wsp>")
    both = (
        f'<mc:AlternateContent><mc:Choice Requires="wps">{box}'
        f"</mc:Choice><mc:Fallback><w:pict><v:rect><v:textbox>{content}</v:textbox></v:rect></w:pict>"
        "</mc:Fallback></mc:AlternateContent>"
    )
    circle = drawing('<wps:wsp><wps:spPr><a:prstGeom prst="ellipse"/></wps:spPr></wps:wsp>')
    sheet = '<w:object><v:shape><v:imagedata/></v:shape><o:OLEObject ProgID="Excel.Sheet.12"/></w:object>'
    points = '<c:val><c:numLit><c:ptCount val="1"/><c:pt idx="0"><c:v>4821</c:v></c:pt></c:numLit></c:val>'
    chart = f"<c:chart><c:plotArea><c:barChart><c:ser>{points}</c:ser></c:barChart></c:plotArea></c:chart>"
    found = lines(
        files,
        p("Note", run(both)),
        p(run(circle), "男・女"),
        p(run(sheet)),
        p(run(drawing('<c:chart r:id="chart"/>'))),
        related={"chart": "chart.xml", "vbaProject": "vbaProject.bin"},
        members={"word/chart.xml": xml("c:chartSpace", chart), "word/vbaProject.bin": "code"},
    )
    assert found[:5] == [
        "[Left out of this text: macros; shapes, and what they point at or enclose; "
        "the contents of embedded objects.]",
        "Note",
        "[Text box: Call first]",
        "[Shape: ellipse]男・女",
        "[Embedded object: Excel.Sheet.12]",
    ]
    assert found[5].startswith("[Chart")
    assert "4821" in found[-1]


def test_files_that_word_merges_into_the_text_are_read_in_place(files):
    assert lines(
        files,
        p("Before"),
        *(f'<w:altChunk r:id="aFChunk{key}"/>' for key in (1, 2, 3, 4)),
        p("After"),
        related={"aFChunk1": "a.html", "aFChunk2": "b.docx", "aFChunk3": "c.txt", "aFChunk4": "missing.rtf"},
        members={"word/a.html": "<p>A page</p>", "word/b.docx": word(p("A letter")), "word/c.txt": "A note"},
    ) == [
        "[Left out of this text: files inserted into the text (damaged).]",
        *("Before", "A page", "A letter", "A note", "After"),
    ]


def test_a_template_in_the_strict_format_reads_the_same(files):
    link = inside("hyperlink", run("terms"), attributes='r:id="hyperlink"')
    data = word(
        item(run("5", setting("strike", "true")) + run("8 ", setting("strike", "false")) + link, 1),
        numbering=definition(1, level(0, "%1.", start=3)),
        related={"hyperlink": "https://a.example/"},
        strict=True,
    )
    assert files.text("a.dotx", data).splitlines() == ["3. ~~5~~8 [terms](https://a.example/)"]


def test_a_damaged_side_part_is_named_and_the_text_is_still_read(files):
    section = inside("sectPr", '<w:headerReference r:id="header"/>')
    assert lines(files, item("Text", 1), section, numbering="<broken", header="<broken") == [
        "[Left out of this text: list numbers (damaged); page headers or footers (damaged).]",
        "Text",
    ]


def test_a_body_that_breaks_off_gives_what_came_before(files):
    *notes, text = lines(files, p("Text"), " " * 100_000, "<w:p><broken")  # XML is parsed in large steps
    assert text == "Text"
    assert notes[0].startswith("[It was read only in part. It is damaged")
    assert notes[1] == "[Left out of this text: all that comes after line 1.]"


def test_what_is_said_by_colour_a_box_or_capitals_is_kept(files):
    def cell(fill):
        return inside("tc", inside("tcPr", f'<w:shd w:fill="{fill}"/>'), p())

    assert lines(
        files,
        p(run("120", setting("color", "FF0000")), run(" in 30 days", setting("highlight", "yellow"))),
        p(run("男", setting("bdr", "single")), "・", run("女", setting("bdr", "none"))),
        p(run("as is", "<w:caps/>"), run(" in navy", setting("color", "1F3864"))),
        inside("tbl", inside("tr", cell("0070C0"), cell("auto"), cell("FFFFFF"))),
    ) == [
        "[Red: 120] [Highlighted: in 30 days]",
        "[Boxed: 男]・女",
        "AS IS in navy",
        "| [Fill #0070C0] |  |  |",
        "|---|---|---|",
    ]
