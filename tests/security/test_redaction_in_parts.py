"""A text that arrives in parts is redacted as if it had come whole."""

import base64
import json
from urllib.parse import quote

import pytest

from roost.security.redaction import Redactor

SECRET = "sk-live/4f9a+8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d3e"
OTHERS = ["4f9a+8b7c6d5e", "秘密の合い言葉です。", "c4d3e and what follows", "前のa1b2c3d4後ろ"]


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        quote(quote(SECRET, safe=""), safe=""),
        SECRET.replace("/", "&#x2F;"),
        f"{SECRET[:11]}\r\n{SECRET[11:]}",
        json.dumps(f"{SECRET[:5]}\r\n{SECRET[5:]}"),
        base64.b64encode(f"me:{SECRET}".encode()).decode(),
        f"{SECRET} and what follows",
        OTHERS[1],
        OTHERS[3],
        json.dumps(OTHERS[1]),
    ],
)
@pytest.mark.parametrize("step", [1, 7])
def test_wherever_the_parts_meet(spelling, step):
    redactor, text = Redactor([SECRET, *OTHERS]), f"before {spelling} after."
    shown = held = ""
    for start in range(0, len(text), step):
        more, held = redactor.settled(held + text[start : start + step])
        shown += more

    assert "[redacted]" in shown
    assert shown + redactor.text(held) == redactor.text(text)


def test_only_the_last_secret_waits_when_its_end_could_begin_another():
    assert Redactor([SECRET, *OTHERS]).settled(f"{SECRET}, {SECRET}") == ("[redacted], ", SECRET)


def test_ordinary_text_is_not_held_back():
    assert Redactor([SECRET]).settled("3 tasks done\n") == ("3 tasks done\n", "")
