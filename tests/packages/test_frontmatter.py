"""Frontmatter as published skills write it, which is often not valid YAML."""

import pytest

from roost.features.skills.frontmatter import parse
from roost.protocol.errors import InvalidRequest


def parsed(lines):
    return parse(f"---\n{lines}\n---\nSteps\n")


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("hint: [file] [--timeout <ms>]", {"hint": "[file] [--timeout <ms>]"}),
        ("hint: <file> [window: 3|5]", {"hint": "<file> [window: 3|5]"}),
        ('hint: "topic" [depth]\n# A comment\nn: 1', {"hint": '"topic" [depth]', "n": 1}),
        ("hint: [open", {"hint": "[open"}),
        ("hint: 'open", {"hint": "'open"}),
        ("globs: **/*.ts\nauthor: @me", {"globs": "**/*.ts", "author": "@me"}),
        ("version:1.0", {"version": "1.0"}),
        ("作成者: 経理: 東京", {"作成者": "経理: 東京"}),
        ("title: {{title}}", {"title": "{{title}}"}),
        ("metadata:\n\tteam:\tdocs\t\ntools:\n- Read", {"metadata": {"team": "docs"}, "tools": ["Read"]}),
        ("tag: x\ntag: y\nm: {k: 1, k: 2}", {"tag": ["x", "y"], "m": {"k": [1, 2]}}),
        ("x: &x [1, 1]\ny: [*x, *x]", {"x": [1, 1], "y": "[*x, *x]"}),
        ("x: " + "[" * 50, {"x": "[" * 50}),
        ("x: " + "[" * 500, {"x": "[" * 500}),
        ("x: \0", {"x": "\ufffd"}),
    ],
)
def test_another_key_is_kept_wherever_it_stands_and_however_it_is_written(lines, kept):
    for whole in (
        "{}\nname: a\ndescription: b",
        "name: a\n{}\ndescription: b",
        "name: a\ndescription: b\n{}",
    ):
        assert parsed(whole.format(lines)) == {"name": "a", "description": "b"} | kept


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" Use when: asked\n  twice", "Use when: asked twice"),
        ("\n  Checks claims.\n  Triggers on: receipts", "Checks claims. Triggers on: receipts"),
        (" Checks claims\nand receipts.", "Checks claims and receipts."),
        (" Posts to #general, or #2", "Posts to #general, or #2"),
        (" Posts # a comment", "Posts"),
        (" [Beta] Checks", "[Beta] Checks"),
        (" **Always** use", "**Always** use"),
        (" !Urgent mail", "!Urgent mail"),
        (" `git` help", "`git` help"),
        ("\tTabs\t", "Tabs"),
        (" |\n  One: #1\n  Two", "One: #1\nTwo"),
        (' "Smile \\ud83d\\ude00 #1"', "Smile 😀 #1"),
    ],
)
def test_a_description_is_read_whole(written, meant):
    for other in ("x: y", "x: [y] [z]"):
        assert parsed(f"name: a\ndescription:{written}\n{other}")["description"] == meant


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        ("name: 1099 # the form\ndescription: b", "1099"),
        ("name: a\nname: a\ndescription: b", "a"),
        ("name\uff1a経費\ndescription\uff1ab", "経費"),
        ("# About\n'name': a\ndescription: b\nx: ]", "a"),
        ("  name: a\n  description: b\n  x: ]", "a"),
        ('{"name": "a", "description": "b"}', "a"),
    ],
)
def test_a_name_is_found_however_it_is_written(lines, name):
    assert parsed(lines).items() >= {("name", name), ("description", "b")}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("name: a\ndescription: b\ndescription: c", "has a second description, on line 4"),
        ("name: a\nx: ]\nname: b\ndescription: c", "has a second name, on line 4"),
        ('x: ]\nname: a\ndescription: "Say "hi" first"', "not valid YAML, on line 4"),
        ("name: a\n  description: b", "not valid YAML, on line 3"),
        ("name: a\ndescription: [b, c]", "needs a description"),
        ("name: a\ndescription: null\nx: ]", "needs a description"),
        ("name: a\ndescription: " + "b" * 4097, "needs a description"),
        ('name: a\ndescription: "\\ud83d"', "character"),
        ("name: a\ndescription: b: \0", "character"),
        ("description: b\nx: ]", "needs a name"),
        ("", "needs a name"),
        ("Only words", 'expected "key: value"'),
    ],
)
def test_a_fault_in_the_name_or_the_description_is_refused_with_its_cause(lines, cause):
    with pytest.raises(InvalidRequest, match=cause):
        parsed(lines)
