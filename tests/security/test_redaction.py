"""The spellings of a secret that are found, and the text that is left alone."""

import base64
import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest

from roost.security.redaction import MARK, Redactor

SECRETS = ['k9/Zq+2Fx "7\\&<w%2F~Lm4==', "ghp_" + "aB3dE6gH9" * 12, "пароль-секрет", '!"#$%&/()=']
SPELLINGS = {
    "plain": lambda text: text,
    "JSON": json.dumps,
    "URL": lambda text: quote(text, safe=""),
}
RARER_SPELLINGS = {
    "JSON in JSON": lambda text: json.dumps(json.dumps(text)),
    "PHP's JSON": lambda text: json.dumps(text).replace("/", "\\/"),
    ".NET's JSON": lambda text: re.sub(r"[^\w ]", lambda found: f"\\u{ord(found[0]):04X}", text),
    "a path": quote,
    "a form": quote_plus,
    "a URL in a URL": lambda text: quote(quote(text)),
    "lowercase URL": lambda text: re.sub("%..", lambda found: found[0].lower(), quote(text)),
    "HTML": html.escape,
}
BASE64 = [
    base64.b64encode,
    base64.urlsafe_b64encode,
    base64.encodebytes,
    lambda data: quote(base64.b64encode(data)).encode(),
]


def test_a_secret_is_found_in_each_spelling():
    for secret in SECRETS:
        for name, spell in (SPELLINGS | (RARER_SPELLINGS if secret in SECRETS[:2] else {})).items():
            left = Redactor(SECRETS).text(f"before {spell(secret)} after")
            assert re.fullmatch(r'before ["\\]*\[redacted\][=%253Dd"\\u0]* after', left), (name, left)


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_found_anywhere_inside_base64(secret):
    for encode in BASE64:
        for lead in range(60):
            encoded = encode(b"x" * lead + secret.encode() + b"tail").decode()
            assert Redactor([secret]).text(encoded).count(MARK) == 1, encoded


def test_a_secret_that_contains_another_goes_whole():
    assert (
        Redactor(["token-123", "token-123-and-more"]).text("token-123-and-more, token-123")
        == f"{MARK}, {MARK}"
    )


def test_other_text_is_left_alone():
    text = "eu-western, k9/Zq, ghp_aB3dE6gH9aB3dE6gH9aB3dE6gH9, 日本語 \ud83d, v2, true"
    assert Redactor([*SECRETS, "eu-west", "v2", "true"]).text(text) == text


def test_a_short_secret_is_found_only_as_a_whole_word():
    redactor = Redactor(["4821", "a/b&c"])
    for text in (
        "4821",
        "pin=4821&",
        "暗証番号は4821です",
        "pin%3D4821",
        r"pin:\n4821",
        "a%2Fb%26c",
        "NDgyMQ==",
    ):
        assert redactor.text(text).count(MARK) == 1, text
    assert not redactor.finds("14821 48210 id_4821 4821b")


def test_a_short_secret_is_held_back_until_its_word_has_ended():
    redactor = Redactor(["4821"])
    assert redactor.settled("4821, pin 48") == (f"{MARK}, pin ", "48")
    assert redactor.settled("pin 4821") == ("pin ", "4821")
    assert redactor.settled("pin 48210") == ("pin 48210", "")


def test_a_short_secret_changes_no_keyword_of_a_schema():
    schema = {"type": "string", "minLength": 100, "description": "A string"}
    assert Redactor(["string", "type", "100"]).definition(schema) == schema | {"description": f"A {MARK}"}


def test_json_keeps_its_shape():
    value = {"12345678": [12345678, "id 12345678", 1, None]}
    assert Redactor(["12345678"]).json(value) == {MARK: [MARK, f"id {MARK}", 1, None]}
