"""A PDF reads as a person sees it. Most tests put one case on each page of a file."""

import hashlib
import re
from io import BytesIO

from PIL import Image

from support.attached_files import AttachedFiles, sample
from support.client import text_of

JAPANESE = (
    "<</Type/Font/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/{}/DescendantFonts[<</Type/Font"
    "/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6"
    "/Ascent 880/Descent -120/FontBBox[0 -120 1000 880]>>"
    "/CIDSystemInfo<</Registry(Adobe)/Ordering({})/Supplement 2>>>>]>>"
)
RESOURCES = (
    "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    "/Mapped<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 5 0 R>>"
    f"/J{JAPANESE.format('UniJIS-UCS2-H', 'Japan1')}/Unmapped{JAPANESE.format('Identity-H', 'Identity')}>>"
    "/XObject<</Picture 3 0 R>>/Properties<</Off 4 0 R/On 6 0 R>>>>"
)
LOOK_ALIKES = "begincmap 3 beginbfchar <41> <2F49> <42> <2ED1> <43> <FB01> endbfchar endcmap"
SCAN = "q 600 0 0 800 0 0 cm /Picture Do Q "
IS_SCAN = "[This page is a scan or a picture.]"


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"


def pdf(*pages, catalog="", extra=(), trailer=""):
    """A page is its content, or that and more entries. The objects in `extra` are numbered from 7."""
    first = 7 + len(extra)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/OCProperties<</OCGs[4 0 R 6 0 R]/D<</OFF[4 0 R]>>>>{catalog}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 600 800]/Resources{RESOURCES}>>",
        stream("z", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
        "<</Type/OCG/Name(Draft)>>",
        stream(LOOK_ALIKES),
        "<</Type/OCG/Name(Final)>>",
        *extra,
    ]
    for page in pages:
        content, entries = (page, "") if isinstance(page, str) else page
        objects += [f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R{entries}>>", stream(content)]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def at(x, y, text, size=10, font="F"):
    if not text.isascii():
        return f"BT /J {size} Tf {x} {y} Td <{text.encode('utf-16-be').hex()}> Tj ET "
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def down(x, y, text, size=10):
    return "".join(at(x, y - size * index, each, size) for index, each in enumerate(text))


def line(x0, y0, x1, y1):
    return f"{x0} {y0} m {x1} {y1} l S "


def annotations(*entries):
    return f"/Annots[{''.join(f'<<{each}>>' for each in entries)}]"


def pages(text):
    return [each.strip() for each in re.split(r"\[Page \d+ of \d+\]", text)[1:]]


def test_a_filled_form_has_each_value_beside_its_label(files):
    assert files.text("form.pdf").strip() == "[Page 1 of 1]\nClaimant: Wren Okafor\nAmount: 48210"


def test_choices_and_boxes_read_as_they_are_shown(files):
    box = "/FT/Btn/AP<</N<</Yes 3 0 R>>>>"
    fields = [
        "/T(city)/FT/Ch/Ff 131072/Opt[[(13)(Tokyo)][(27)(Osaka)]]/V(27)/Rect[100 694 200 730]",
        f"/T(a){box}/V/Yes/AS/Yes/Rect[50 678 60 688]",
        f"/T(b){box}/V/Off/AS/Off/Rect[150 678 160 688]",
        "/T(pin)/FT/Tx/Ff 8192/V(1234)/Rect[100 655 200 671]",
        "/T(fax)/FT/Tx/Rect[100 635 200 651]",
        "/T(f1)/TU(Remarks)/FT/Tx/V(One\\rTwo)/Rect[50 560 200 620]",
        "/T(score)/FT/Tx/F 2/V(unseen)/Rect[50 500 200 520]",
    ]
    references = " ".join(f"{7 + index} 0 R" for index in range(len(fields)))
    labels = at(50, 700, "City:") + at(64, 680, "Car") + at(164, 680, "Train")
    labels += at(50, 660, "PIN:") + at(50, 640, "Fax:")
    data = pdf(
        (labels, f"/Annots[{references}]"),
        catalog=f"/AcroForm<</Fields[{references}]>>",
        extra=[f"<</Subtype/Widget{each}>>" for each in fields],
    )

    text = files.text("a.pdf", data)

    assert pages(text) == [
        "City: Osaka\n☑ Car | ☐ Train\nPIN: ****\nFax: [Empty field]\n[Remarks] One<br>Two"
    ]
    assert "hidden fields and comments (page 1)" in text


def test_a_field_is_read_though_the_list_of_fields_was_lost(files):
    field = annotations("/Subtype/Widget/T(name)/FT/Tx/V(Wren)/Rect[100 695 200 711]")
    assert pages(files.text("a.pdf", pdf((at(50, 700, "Name:"), field)))) == ["Name: Wren"]


def test_vertical_columns_are_read_from_the_right(files):
    lines = files.text("vertical4.pdf").splitlines()
    assert [each[:3] for each in lines[1:]] == ["第一に", "第二に", "第三に", "第四に"]
    assert lines[-1] == "第四に費用は各部署が負担する。"


def test_text_is_read_in_the_order_in_which_it_is_seen(files):
    left = [f"the left column goes on with line {word}" for word in ("one", "two", "six")]
    right = [each.replace("left", "right") for each in left]
    sides = [
        [at(x, 700 - 12 * n, each) for n, each in enumerate(side)] for x, side in ((50, left), (320, right))
    ]
    title = at(150, 730, "A title that spans both of the columns", 14)
    cases = {
        at(50, 680, "Third") + at(78, 700, "second") + at(50, 700, "First"): "First second\nThird",
        "".join(sides[1] + sides[0]) + title: "\n".join(
            ["A title that spans both of the columns", *left, *right]
        ),
        "".join(a + b for a, b in zip(*sides, strict=True)): "\n".join(left + right),
        down(480, 700, "次の行です")
        + down(500, 700, "最初の行です")
        + at(290, 30, "7"): "最初の行です\n次の行です\n7",
        ("0 1 -1 0 600 0 cm " + at(50, 480, "Below") + at(50, 500, "Above"), "/Rotate 90"): "Above\nBelow",
        (
            "-1 0 0 -1 600 800 cm " + at(50, 480, "Below") + at(50, 500, "Above"),
            "/Rotate 180",
        ): "Above\nBelow",
        "q .7 .7 -.7 .7 0 0 cm "
        + at(400, 100, "DRAFT", 60)
        + "Q "
        + at(50, 400, "Terms apply"): "Terms apply\nDRAFT",
        "": "[This page is blank.]",
    }
    assert pages(files.text("a.pdf", pdf(*cases))) == list(cases.values())


def test_cells_stay_apart_and_in_their_columns(files):
    rows = [("Item", "Debit", "Credit"), ("Rent", "500", ""), ("Sale", "", "800")]
    by_column = "".join(
        at(50 + 100 * x, 700 - 20 * y, row[x]) for x in range(3) for y, row in enumerate(rows)
    )
    table = "| Item | Debit | Credit |\n|---|---|---|\n| Rent | 500 |  |\n| Sale |  | 800 |"
    walls = "".join(line(x, 670, x, 715) for x in (45, 100, 150)) + line(45, 695, 150, 695)
    tight = at(83, 700, "500") + at(100.3, 700, "800") + at(50, 685, "Two") + at(50, 674, "lines")
    cases = {
        by_column: table,
        walls + tight + at(105, 680, "9"): "| 500 | 800 |\n|---|---|\n| Two<br>lines | 9 |",
        "BT /F 10 Tf 50 700 Td [(500) -9000 (800)] TJ ET": "500 | 800",
        at(50, 700, "東京") + at(75, 700, "大阪"): "東京 大阪",
    }
    assert pages(files.text("a.pdf", pdf(*cases))) == list(cases.values())


def test_characters_read_as_they_look(files):
    twice = "".join(at(50 + shift, 700 - 12 * n, f"Bold {n}") for shift in (0, 0.3) for n in range(7))
    cases = {
        twice: "\n".join(f"Bold {n}" for n in range(7)),
        at(50, 700, "AB Cle", font="Mapped"): "月長 file",
        at(50, 700, "an agree-") + at(50, 688, "ment"): "an agree-\nment",
        at(50, 700, "10") + at(61.2, 704, "2", 6) + at(68, 700, "m"): "10² m",
        at(50, 700, "H") + at(57.3, 698, "2", 6) + at(60.7, 700, "O"): "H₂O",
        at(70, 710, "しののめ", 5) + at(50, 700, "私は東雲です"): "私は東雲です\n[Furigana: 東雲 (しののめ)]",
        at(50, 700, "2") + at(58, 700, "歳です"): "2歳です",
        at(50, 700, "500 800") + line(50, 703, 67, 703) + line(69, 698, 86, 698): "~~500~~ 800",
        at(50, 700, "Crossed") + line(0, 703, 600, 703): "Crossed",
    }
    assert pages(files.text("a.pdf", pdf(*cases))) == list(cases.values())


def test_marks_comments_stamps_and_links_are_read(files):
    over_500 = "/Rect[50 697 67 709]/QuadPoints[50 709 67 709 50 697 67 697]"
    cases = {
        f"/Subtype/StrikeOut{over_500}": "~~500~~ 800",
        f"/Subtype/Highlight{over_500}/T(HR)/Contents(Low)": '500 800\n[Highlight by HR on "500": Low]',
        f"/Subtype/Link{over_500}/A<</S/URI/URI(https://example.com/a)>>": "[500](https://example.com/a) 800",
        "/Subtype/FreeText/Rect[50 600 150 620]/Contents(Paid)": "500 800\n[Text box: Paid]",
        "/Subtype/Stamp/Rect[300 600 400 620]/AP<</N 7 0 R>>": "500 800\n[Stamp: APPROVED]",
        "/Subtype/Ink/Rect[0 0 50 50]/InkList[[0 0 50 50]]": "500 800",
    }
    stamp = stream(at(5, 5, "APPROVED"), f"/Subtype/Form/BBox[0 0 100 20]/Resources{RESOURCES}")

    text = files.text(
        "a.pdf", pdf(*((at(50, 700, "500 800"), annotations(each)) for each in cases), extra=[stamp])
    )

    assert pages(text) == list(cases.values())
    assert text.startswith("[Left out of this text: handwriting and drawn marks (page 6).]")


def test_text_that_nobody_sees_is_left_out_and_named(files):
    seen, unseen = at(50, 700, "Seen"), at(50, 600, "Unseen")
    cases = {
        f"{seen} 3 Tr {unseen}": "Seen",
        f"{seen} 1 g {unseen}": "Seen",
        f"/OC /On BDC {seen} EMC /OC /Off BDC {at(50, 700, 'Unseen')} EMC": "Seen",
        f"{seen} {unseen} 1 g 40 590 100 30 re f": "Seen",
        f"{seen} 0 0 10 10 re W n {unseen}": "Seen",
        at(50, 700, "Pay 500 now") + "69 697 18 12 re f": "Pay [Blacked out] now",
        (f"{seen} 1 g {unseen} {line(0, 0, 0, 0)} 0 G 40 w {line(40, 603, 99, 603)}", "/Rotate 90"): "Seen",
        (seen + unseen, "/CropBox[20 650 500 800]"): "Seen",
        f"40 690 100 30 re f 1 g {seen}": "Seen",
        "/OC /On BDC BT /F 10 Tf 50 700 Td (i) Tj (n) Tj (k) Tj (e) Tj (d) Tj ET EMC": "inked",
        (f"20 w {line(40, 703, 99, 703)} 1 g {seen}", "/Rotate 270/CropBox[20 650 500 800]"): "Seen",
    }

    text = files.text("a.pdf", pdf(*cases))

    assert pages(text) == list(cases.values())
    assert f"hidden text ({', '.join(f'page {n}' for n in range(1, 8))})" in text
    assert "text beyond the page's edge (page 8)" in text


def test_pictures_drawings_embedded_files_and_xfa_are_named(files):
    words = at(50, 700, "The figures for the year follow")
    picture = "/Figure <</MCID 0>> BDC q 99 0 0 99 50 500 cm /Picture Do Q EMC "
    data = pdf(
        (words + picture + at(50, 400, "Below"), "/StructParents 0"),
        words + "50 50 m 99 200 150 200 200 50 c S",
        catalog="/Names<</EmbeddedFiles<</Names[(a)<</F(prices.xlsx)/EF<</F 5 0 R>>>>]>>>>"
        "/NeedsRendering true/AcroForm<</Fields[]/XFA 5 0 R>>/MarkInfo<</Marked true>>/StructTreeRoot 7 0 R",
        extra=[
            "<</Type/StructTreeRoot/K 8 0 R/ParentTree<</Nums[0[8 0 R]]>>>>",
            "<</S/Figure/P 7 0 R/Pg 9 0 R/K 0/Alt(Our shop)>>",
        ],
    )

    text = files.text("a.pdf", data)

    assert pages(text)[0] == "The figures for the year follow\n[Picture: Our shop]\nBelow"
    assert "the XFA form and its values; embedded files; pictures (page 1); drawings (page 2).]" in text
    assert "[Embedded file: prices.xlsx]" in text


def test_a_scan_is_shown_as_a_picture(files):
    result = files.result("scan.pdf")

    [image] = files.images(result)
    assert IS_SCAN in text_of(result)
    assert Image.open(BytesIO(image)).convert("L").getextrema()[0] < 100


def test_pages_whose_text_is_not_what_is_seen_are_shown_as_pictures(files):
    outlines = "".join(f"{x} 700 m {x} 710 {x + 4} 710 {x + 4} 700 c f " for x in range(50, 550, 5))
    unmapped = "BT /Unmapped 10 Tf 50 700 Td <002400250026002700280029> Tj ET"

    result = files.result(
        "a.pdf", pdf(SCAN + at(300, 20, "12"), f"{SCAN} 3 Tr {at(50, 700, 'T0tal')}", outlines, unmapped)
    )

    stamped, recognized, drawn, garbled = pages(text_of(result))
    assert stamped == f"{IS_SCAN}\n12"
    assert re.fullmatch(rf"{re.escape(IS_SCAN)}\n\[Its hidden text .* OCR.*\]\nT0tal", recognized)
    assert drawn == "[This page is a drawing, or its text is drawn as shapes.]"
    assert garbled.startswith("[This page's fonts do not say which characters they draw")
    assert len(files.images(result)) == 4


def test_glyph_numbers_are_not_passed_off_as_text(files):
    result = files.result("a.pdf", pdf(at(50, 700, "!#$%&#*+,-")))
    assert "#$" not in text_of(result)
    assert len(files.images(result)) == 1


def test_a_model_that_cannot_see_is_told_of_a_scan(roost, model):
    assert "cannot see images" in AttachedFiles(roost, model, image_input="unsupported").text("scan.pdf")


def test_any_page_can_be_asked_for_as_a_picture_with_its_fields_drawn(files):
    [image] = files.images(files.result("form.pdf", page=1))

    picture = Image.open(BytesIO(image)).convert("L")
    scale = picture.height / 842
    inside_the_field = [round(each * scale) for each in (143, 73, 257, 87)]
    assert 1500 < picture.height <= 2000
    assert picture.crop(inside_the_field).getextrema()[0] < 100
    assert "It has no page 2. Its last is page 1." in files.refusal("form.pdf", page=2)


def rc4(key, data):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    out, j = bytearray(), 0
    for i, byte in enumerate(data, 1):
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        out.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(out)


def encrypted(password):
    """With the standard handler's revision 2, and no right to copy or print."""
    padding = bytes.fromhex("28BF4E5E4E758A4164004E56FFFA01082E2E00B6D0683E802F0CA9FE6453697A")
    owner, rights = bytes(32), (-64).to_bytes(4, "little", signed=True)
    key = hashlib.md5((password + padding)[:32] + owner + rights + b"id").digest()[:5]
    content = at(50, 700, "Opened")
    hidden = rc4(hashlib.md5(key + bytes([9, 0, 0, 0, 0])).digest()[:10], content.encode())
    lock = f"<</Filter/Standard/V 1/R 2/P -64/O<{owner.hex()}>/U<{rc4(key, padding).hex()}>>>"
    return pdf(content, extra=[lock], trailer="/Encrypt 7 0 R/ID[(id)(id)]").replace(content.encode(), hidden)


def test_only_a_password_for_opening_locks_a_file(files):
    assert pages(files.text("a.pdf", encrypted(b""))) == ["Opened"]
    assert "locked by a password" in files.refusal("b.pdf", encrypted(b"secret"))


def test_damage_is_named_and_the_rest_is_read(files):
    data = pdf(at(50, 700, "One"), at(50, 700, "Two")).replace(b"[7 0 R", b"[99 0 R")

    text = files.text("a.pdf", data)

    assert pages(text) == ["[This page is damaged.]", "Two"]
    assert "damaged pages (page 1)" in text
    assert "cut short" in files.refusal("b.pdf", sample("form.pdf")[:300])


def test_a_wrapped_label_keeps_its_figures_in_their_columns_and_two_tables_stay_apart(files):
    ruled = "".join(line(x, 735, x, 760) for x in (40, 140, 240)) + at(50, 745, "No.") + at(150, 745, "7")
    cells = [(50, 700, "Item"), (200, 700, "Q1"), (300, 700, "Q2"), (50, 680, "Travel and")]
    cells += [(50, 668, "lodging"), (300, 674, "-20"), (50, 650, "Total"), (200, 650, "0"), (300, 650, "-20")]
    prose = [f"{side} column has its line {n} here" for side in ("the left", "the right") for n in "abc"]
    labels = "".join(at(50, 780 - 12 * n, "Label") for n in range(12))
    columns = "".join(at(50 + 200 * (n // 3), 600 - 12 * (n % 3), each) for n, each in enumerate(prose))

    table, page = pages(
        files.text("a.pdf", pdf(ruled + "".join(at(*each) for each in cells), labels + columns))
    )

    assert "\n\n| Item | Q1 | Q2 |\n" in table
    assert "\n|  |  | -20 |\n| lodging |  |  |\n| Total | 0 | -20 |" in table
    assert page.splitlines() == ["Label"] * 12 + prose


def test_figures_stay_under_their_year_after_a_subheading(files):
    cells = [(50, 700, "Assets"), (200, 700, "2025"), (300, 700, "2026"), (50, 680, "Current")]
    cells += [(50, 660, "Cash"), (300, 660, "20")]

    text = files.text("a.pdf", pdf("".join(at(*each) for each in cells)))

    assert "| Assets | 2025 | 2026 |\n|---|---|---|\n| Current |  |  |\n| Cash |  | 20 |" in text
