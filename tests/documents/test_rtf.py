"""An RTF file is read as Word shows it."""

HEAD = (
    r"{\rtf1\ansi\ansicpg932\deff0{\fonttbl{\f0\fcharset128 MS Mincho;}{\f1\fcharset0 Arial;}"
    r"{\f2\fcharset2{\*\panose 05}Wingdings;}}{\stylesheet{\s1\outlinelevel0 heading 1;}}{\info{\title Old}}"
    r"{\colortbl;\red255\green0\blue0;\red255\green255\blue255;}"
)


def rtf(*paragraphs):
    return (HEAD + "\r\n".join(rf"\pard\plain {each}\par" for each in paragraphs) + "}").encode()


def test_an_rtf_file_named_doc_is_read_as_word_shows_it(files):
    data = rtf(
        r"\outlinelevel0 Terms{\header Confidential\par}",
        r"\'90\'bf\'8b\'81 \'95\\\'8e\'a6 \'83e{\f1  B\'e9atrice} \u-10179?\u-8704?"
        r"{\uc2\u26481\'93\'8c}{\f2\'fe}",
        r"{\strike 500}800, 10{\super 2} {\v secret} {\deleted old}{\revised new} a{\b b}c",
        r"{\listtext Article 7\tab}Pay{\super\chftn}{\*\footnote{\super\chftn} By May.}",
        r'{\field{\*\fldinst {HYPERLINK "https://example.com/"}}{\fldrslt Site}} '
        r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt }}"
        r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres0}}}{\fldrslt }}",
        r"{\*\shppict{\pict\bin3 }}}}}{\nonshppict{\pict 00}}"
        r"{\shp{\*\shpinst{\shptxt Draft\par}}{\shprslt Draft}}",
        r"\u-3913? {\cf1 red} {\highlight1 lit} {\chbrdr\brdrs yes} {\caps as is} {\cf2 unseen}",
        r"\cbpat1\cf2 on red",
        r"Sure?{\*\atnauthor Mori}{\*\annotation Yes.}",
        r"\trowd\cellx2000\cellx3000\intbl Item\cell Price\cell\row"
        r"\trowd\cellx1000\cellx2000\cellx3000\intbl a\par b\cell c\cell 12\cell\row"
        r"\trowd\clvmrg\cellx1000\clcbpat1\cellx2000\clcbpat2\cellx3000\intbl\cell\cell\cell\row\pard End",
    )
    assert files.text("terms.doc", data).splitlines() == [
        '[Left out of this text: pictures (heading "Terms").]',
        "# Terms",
        "[Header: Confidential]",
        "請求 表示 テ Béatrice 😀東☑",
        "~~500~~800, 10^2 [Hidden: secret] [Deleted: old][Inserted: new] abc",
        "Article 7\tPay[Footnote 1]",
        "[Footnote 1: By May.]",
        "[Site](https://example.com/) ☒☐",
        "[Picture]",
        "[Text box: Draft]",
        "• [Red: red] [Highlighted: lit] [Boxed: yes] AS IS [White text: unseen]",
        "on red",
        "Sure?[Comment 1]",
        "[Comment 1 by Mori: Yes.]",
        "| Item |  | Price |",
        "|---|---|---|",
        "| a<br>b | c | 12 |",
        "| [merged with above] | [Fill #FF0000] |  |",
        "End",
    ]


def test_an_rtf_file_that_was_cut_short_gives_what_it_has(files):
    assert files.text("a.rtf", rtf("One", r"{\b Two and three}")[:-16]).splitlines() == [
        "[Left out of this text: the end of the file, which is missing.]",
        "One",
        "Two",
    ]


def test_a_list_without_written_labels_is_named_and_a_raised_digit_stays_apart(files):
    assert files.text("a.rtf", rtf(r"\ls1 10\up6 3\up0  yen")).splitlines() == [
        "[Left out of this text: the numbers and bullets of lists.]",
        "10^3 yen",
    ]


def test_groups_without_end_are_refused(files):
    assert "nested too deeply" in files.refusal("a.rtf", rtf("{" * 100_000))
