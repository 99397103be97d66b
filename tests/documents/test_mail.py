"""Mail is read as a mail program shows it: who wrote to whom and when, what is attached, and the body."""

from base64 import b64encode
from datetime import UTC, datetime

import pytest
from asn1crypto.cms import ContentInfo
from compressed_rtf import compress

from roost.tools.documents.formats.mail import headers
from roost.tools.documents.formats.mail.charsets import Decoder
from support.outlook_files import Ansi, msg, winmail

SENT = datetime(2026, 4, 1, 0, 30, tzinfo=UTC)
FILES_LEFT_OUT = "[Left out of this text: the contents of attached files.]"


def word(data, charset):
    return f"=?{charset}?B?{b64encode(data).decode()}?="


def part(kind, body, *fields):
    lines = [
        each if isinstance(each, bytes) else each.encode() for each in (*fields, f"Content-Type: {kind}")
    ]
    return b"\r\n".join([*lines, b"", body if isinstance(body, bytes) else body.encode()])


def in_base64(kind, data, *fields):
    return part(kind, b64encode(data), "Content-Transfer-Encoding: base64", *fields)


def multipart(subtype, parts, *fields):
    boundary = subtype.encode()
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, each) for each in parts) + b"--%s--\r\n" % boundary
    return part(f"multipart/{subtype}; boundary={subtype}", body, *fields)


def mailbox(*messages):
    return b"".join(b"From a@example.com Wed Apr  1 09:30:00 2026\n%s\n\n" % each for each in messages)


def jis(text):
    return text.encode("iso2022_jp")


def test_a_mail_in_iso_2022_jp_gives_its_headers_body_and_the_names_of_its_attachments(files):
    body = jis("お世話になります。\r\n") + b"\x1b$B-!-j|b\x1b(I6E\x1b(B"
    data = multipart(
        "mixed",
        [
            part("text/plain; charset=ISO-2022-JP", body),
            in_base64(f'application/pdf; name="{word(jis("見積書.pdf"), "ISO-2022-JP")}"', bytes(1200)),
            in_base64(
                "text/csv",
                b"a,b",
                "Content-Disposition: attachment;\r\n filename*0*=UTF-8''%E6%98%8E%E7;"
                "\r\n filename*1*=%B4%B0.csv",
            ),
        ],
        f"Subject: {word(jis('お見積'), 'ISO-2022-JP')}\r\n {word(jis('の件'), 'ISO-2022-JP')}",
        "Date: Wed, 1 Apr 2026 09:30:00 +0900 (JST)",
        f"From: {word(jis('山田 太郎'), 'ISO-2022-JP')} <yamada@example.jp>",
        "To: =?utf-8?Q?Okafor=2C_Wren?= <wren@example.com>,\r\n sato@example.jp",
        "Cc: mori@example.jp",
        "Received: from somewhere",
    )
    assert files.text("見積.eml", data).splitlines() == [
        "[Its text was read as iso2022_jp.]",
        FILES_LEFT_OUT,
        "From: 山田 太郎 <yamada@example.jp>",
        'To: "Okafor, Wren" <wren@example.com>, sato@example.jp',
        "Cc: mori@example.jp",
        "Date: Wed 2026-04-01 09:30 +0900",
        "Subject: お見積の件",
        "Attachments:",
        "- 見積書.pdf (1,200 bytes)",
        "- 明細.csv (3 bytes)",
        "",
        "お世話になります。",
        "①㈱髙ｶﾅ",
    ]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (word("請求書".encode()[:4], "UTF-8") + " " + word("請求書".encode()[4:], "utf-8"), "請求書"),
        (word(jis("請求書")[:6], "iso-2022-jp") + word(jis("請求書")[6:], "iso-2022-jp"), "請求書"),
        (word("㈱髙橋".encode("cp932"), "Shift_JIS"), "㈱髙橋"),
        (word("請求書の件".encode("cp932"), "iso-2022-jp"), "請求書の件"),
        (word("請求書".encode(), "Shift_JIS"), "請求書"),
        (word("請求書".encode(), "no-such-charset"), "請求書"),
        (word("Béatrice".encode(), "iso-8859-1"), "Béatrice"),
        (word("毛".encode("gbk"), "gb2312"), "毛"),
        (word(b"\x0e6E\x0f" + jis("字"), "iso-2022-jp"), "ｶﾅ字"),
        ("Re: =?iso-8859-1?q?It=92s_=A312?= now", "Re: It’s £12 now"),
        ("=?utf-8*en?b?YQ?=", "a"),
    ],
)
def test_encoded_words_are_read_despite_the_usual_faults(value, shown):
    assert headers.words(value, Decoder()) == shown


def test_the_html_is_shown_rather_than_a_stub_and_a_forwarded_mail_is_set_apart(files):
    page = '<title>Template</title><p>Now <s>500</s>800</p><p><img src="cid:logo" alt="Acme"></p>'
    related = multipart(
        "related",
        [
            in_base64("text/html; charset=utf-8", page.encode()),
            in_base64("image/png; name=logo.png", bytes(9), "Content-ID: <logo>"),
        ],
    )
    forwarded = part("text/plain", "Our price.", "From: b@example.com", "Subject: Price")
    data = multipart(
        "mixed",
        [
            multipart("alternative", [part("text/plain", "View this in a browser."), related]),
            part("message/rfc822", forwarded),
            in_base64("message/rfc822; name=again.eml", forwarded),
        ],
        "From: =?utf-8?q?boss=40example.com?= <other@example.net>",
        "Subject: =?utf-8?q?Fwd=0ACc:_forged?=",
    )
    inner = ["From: b@example.com", "Subject: Price", "", "Our price."]
    assert files.text("a.eml", data).splitlines() == [
        "[Left out of this text: pictures.]",
        'From: "boss@example.com" <other@example.net>',
        "Subject: Fwd Cc: forged",
        "Attachments:",
        "- Price (attached message 1, below)",
        "- again.eml (attached message 2, below)",
        "Pictures in the body:",
        "- logo.png (9 bytes)",
        "",
        "Now ~~500~~800",
        "[Picture: Acme]",
        *["", "[Attached message 1]", *inner, "[End of attached message 1]"],
        *["", "[Attached message 2]", *inner, "[End of attached message 2]"],
    ]


def test_a_mailbox_gives_each_message_with_its_raw_headers_and_flowed_lines(files):
    data = mailbox(
        part("text/plain; charset=Shift_JIS", "本文".encode("cp932"), "Subject: 予定表".encode("cp932")),
        part(
            "text/plain; format=flowed; delsp=yes",
            "> 長い \n> 引用\nOne  \nline\n-- \n>From me",
            "Subject: 件",
        ),
        multipart("mixed", [part("text/plain", "Half of it")], "Subject: Cut")[:-13],
    )
    assert files.text("Inbox.mbox", data).splitlines() == [
        "[Its text was read as cp932.]",
        '[Left out of this text: the end of the file, which is missing (heading "Message 3").]',
        *["[Message 1 of 3]", "Subject: 予定表", "", "本文", ""],
        *["[Message 2 of 3]", "Subject: 件", "", "> 長い引用", "One line", "-- ", "From me", ""],
        *["[Message 3 of 3]", "Subject: Cut", "", "Half of it", ""],
        "[The message ends here, before its last part is complete.]",
    ]


def test_an_invitation_and_a_delivery_report_are_spelled_out(files):
    calendar = (
        "BEGIN:VCALENDAR\nMETHOD:REQUEST\nBEGIN:VEVENT\nSUMMARY:Budget\\, 2026\nLOCATION:会議\n 室A\n"
        "DTSTART;TZID=Tokyo Standard Time:20260402T100000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY\n"
        "ORGANIZER;CN=Mori:mailto:mori@example.jp\nATTENDEE;PARTSTAT=DECLINED:mailto:a@example.jp\n"
        "END:VEVENT\nEND:VCALENDAR\n"
    )
    status = "Reporting-MTA: dns; example.jp\n\nFinal-Recipient: rfc822; x@example.jp\nAction: failed\n"
    data = mailbox(
        multipart("alternative", [part("text/plain", "Please come."), part("text/calendar", calendar)]),
        multipart(
            "report", [part("message/delivery-status", status), part("text/rfc822-headers", "Subject: Hi")]
        ),
    )
    assert files.text("a.mbox", data).splitlines() == [
        *["[Message 1 of 2]", "Please come.", ""],
        "[Invitation]",
        "Title: Budget, 2026",
        "Start: Thu 2026-04-02 10:00 +0900",
        "End: Thu 2026-04-02 11:00 +0900",
        "Repeats: FREQ=WEEKLY",
        "Location: 会議室A",
        "Organizer: Mori <mori@example.jp>",
        "Attendees: a@example.jp (declined)",
        *["", "[Message 2 of 2]", "Attachments:", "- Hi (attached message 1, below)", ""],
        *[
            "[Report]",
            "Reporting-MTA: dns; example.jp",
            "Final-Recipient: rfc822; x@example.jp",
            "Action: failed",
        ],
        *["", "[Attached message 1]", "Subject: Hi", "[End of attached message 1]"],
    ]


def test_signed_mail_is_read_and_encrypted_mail_is_named_as_such(files):
    content = {"content_type": "data", "content": part("text/plain", "Wrapped.")}
    wrapper = {"version": "v1", "digest_algorithms": [], "encap_content_info": content, "signer_infos": []}
    signed = ContentInfo({"content_type": "signed_data", "content": wrapper}).dump()
    enveloped = bytes.fromhex("300b06092a864886f70d010703")
    data = mailbox(
        multipart("signed", [part("text/plain", "Clear."), in_base64("application/pkcs7-signature", b"x")]),
        in_base64("application/pkcs7-mime; name=smime.p7m", signed),
        in_base64("application/pkcs7-mime; name=smime.p7m", enveloped),
        multipart("encrypted", [part("application/pgp-encrypted", "Version: 1")]),
    )
    security = "Security: Digitally signed. The signature was not checked"
    locked = "[This message is encrypted, and only its recipient's key opens it. Ask for a decrypted copy.]"
    assert files.text("a.mbox", data).splitlines() == [
        "[Left out of this text: the encrypted body and any attachments in it "
        '(heading "Message 3", heading "Message 4").]',
        *["[Message 1 of 4]", security, "", "Clear.", ""],
        *["[Message 2 of 4]", security, "", "Wrapped.", ""],
        *["[Message 3 of 4]", locked, "", "[Message 4 of 4]", locked],
    ]


def test_winmail_dat_gives_the_body_and_the_files_that_are_inside_it(files):
    packed = winmail(
        {
            0x1009: compress(rb"{\rtf1 Now {\strike 500}800}"),
            "attachments": [{0x3707: "見積.xlsx", 0x3701: b"abc"}],
        }
    )
    parts = [in_base64("application/ms-tnef; name=winmail.dat", each) for each in (packed, packed[:40])]
    listed, body = ["Attachments:", "- 見積.xlsx (3 bytes)"], ["", "Now ~~500~~800"]

    assert files.text("winmail.dat", packed).splitlines() == [FILES_LEFT_OUT, *listed, *body]
    data = multipart("mixed", [part("text/plain", "Now 500800"), *parts], "X-MS-TNEF-Correlator: <1>")
    assert files.text("a.eml", data).splitlines() == [
        FILES_LEFT_OUT,
        *listed,
        "- winmail.dat (40 bytes)",
        *body,
    ]


def test_the_winmail_dat_of_another_mail_does_not_replace_the_body(files):
    packed = in_base64("application/ms-tnef", winmail({0x1000: "Theirs.", "attachments": []}))
    assert files.text("a.eml", multipart("mixed", [part("text/plain", "Mine."), packed])).splitlines() == [
        *["Attachments:", "- winmail.dat (attached message 1, below)", "", "Mine.", ""],
        *["[Attached message 1]", "Theirs.", "[End of attached message 1]"],
    ]


def test_a_web_page_saved_as_one_file_is_read_as_a_page(files):
    page = '<meta charset="shift_jis"><h1>規程</h1><p><a href="next">次</a></p>'.encode("cp932")
    parts = [
        in_base64("text/html", page, "Content-Location: https://example.jp/rules/"),
        part("text/css", "p { color: red }"),
        part("text/html", "<p>Page footer</p>", "Content-Location: file:///C:/a_files/header.htm"),
    ]
    assert files.text("a.mht", multipart("related", parts, "From: <Saved by Blink>")).splitlines() == [
        "[Its text was read as cp932.]",
        "# 規程",
        "[次](https://example.jp/rules/next)",
        "",
        "[Part of the page: header.htm]",
        "Page footer",
    ]


def test_an_outlook_message_comes_out_as_the_same_mail_does_from_an_eml_file(files):
    outlook = {
        0x001A: "IPM.Note",
        0x0037: "お見積",
        0x0039: SENT,
        0x0C1A: "山田",
        0x0C1F: "/O=ACME/CN=YAMADA",
        0x5D01: "yamada@example.jp",
        0x1000: "Stub",
        0x1013: b"<p>" + jis("本文") + b"</p>",
        0x3FDE: 50220,
        "recipients": [
            {0x0C15: 1, 0x3001: "Okafor, Wren", 0x3003: "wren@example.com"},
            {0x0C15: 2, 0x3001: "佐藤", 0x3003: "/O=ACME/CN=SATO"},
        ],
        "attachments": [
            {0x3707: "見積書.pdf", 0x3704: "MITSUM~1.PDF", 0x3701: bytes(1200)},
            {"message": {0x0037: "Price", 0x1000: "Our price."}},
        ],
    }
    parts = [
        part("text/html; charset=iso-2022-jp", outlook[0x1013]),
        in_base64("application/pdf; name=見積書.pdf", bytes(1200)),
        part("message/rfc822", part("text/plain", "Our price.", "Subject: Price")),
    ]
    people = ["From: 山田 <yamada@example.jp>", 'To: "Okafor, Wren" <wren@example.com>', "Cc: 佐藤"]
    mail = multipart("mixed", parts, *people, "Date: 1 Apr 2026 00:30 +0000", "Subject: お見積")

    text = files.text("a.msg", msg(outlook))
    assert text == files.text("a.eml", mail)
    assert text.splitlines()[2:] == [
        *[*people, "Date: Wed 2026-04-01 00:30 UTC", "Subject: お見積"],
        *[
            "Attachments:",
            "- 見積書.pdf (1,200 bytes)",
            "- Price (attached message 1, below)",
            "",
            "本文",
            "",
        ],
        *["[Attached message 1]", "Subject: Price", "", "Our price.", "[End of attached message 1]"],
    ]


def test_an_older_outlook_message_is_read_in_its_code_page_with_the_html_inside_its_rtf(files):
    rtf = (
        rb"{\rtf1\ansi\ansicpg932\fromhtml1{\fonttbl{\f0\fcharset128 MS Gothic;}}{\*\htmltag64 <p>}"
        rb"\htmlrtf {\b RTF only\htmlrtf0 \'95\'5c{\*\htmltag84 <s>}500"
        rb"{\*\htmltag92 </s>}800\htmlrtf }\htmlrtf0}"
    )
    item = {
        0x3FDE: 50220,
        0x0037: Ansi("㈱の件".encode("cp932")),
        0x007D: Ansi(b"Date: Wed, 1 Apr 2026 09:30:00 +0900\r\nTo: a@example.jp\r\n\r\n"),
        0x0039: SENT,
        0x0042: Ansi("部長".encode("cp932")),
        0x0C1A: Ansi("秘書".encode("cp932")),
        0x1009: compress(rtf),
    }
    assert files.text("a.msg", msg(item)).splitlines() == [
        "[Its text was read as cp932.]",
        *[
            "From: 部長",
            "Sender: 秘書",
            "To: a@example.jp",
            "Date: Wed 2026-04-01 09:30 +0900",
            "Subject: ㈱の件",
        ],
        *["", "表~~500~~800"],
    ]


def test_an_outlook_appointment_keeps_its_day_and_a_damaged_body_is_named(files):
    item = {
        0x001A: "IPM.Appointment",
        0x0037: "棚卸",
        0x62002_820D: datetime(2026, 3, 31, 15, tzinfo=UTC),
        0x62002_820E: datetime(2026, 4, 2, 15, tzinfo=UTC),
        0x62002_8215: 1,
        0x62002_8208: "倉庫",
        0x1009: b"damaged",
        0x1000: "Bring gloves.",
    }
    assert files.text("a.msg", msg(item)).splitlines() == [
        "[Left out of this text: the formatted body, which is damaged.]",
        *["Subject: 棚卸", "", "[Event]", "Start: Wed 2026-04-01 (all day)", "End: Thu 2026-04-02 (all day)"],
        *["Location: 倉庫", "", "Bring gloves."],
    ]
