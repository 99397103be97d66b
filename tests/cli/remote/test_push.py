from pathlib import Path

import pytest

from support.bundles import bundle, zipped
from support.client import ok
from support.functions import compiled_guest


def folder(name, files):
    for path, content in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def pushed(run, *arguments):
    (outcome,) = run(*arguments, "--json").json
    return outcome["action"], outcome["version"]


def test_a_skill_gets_a_version_only_when_its_files_change(roost, run, name, terminal):
    instructions = f"---\r\nname: {name}\r\ndescription: 経費\r\n---\r\nSteps".encode("cp932")
    files = {"skill.md": instructions, "data/か\u3099.csv": "1", ".git/HEAD": "x", "__MACOSX/a": "x"}
    push = ("skills", "push", folder("[red]", files))

    assert pushed(run, *push) == ("create", 1)
    folder("[red]", {".env": "SECRET=1"})
    assert pushed(run, *push) == ("none", 1)
    assert pushed(run, *push, "--force") == ("update", 2)
    folder("[red]", {"data/か\u3099.csv": "2"})
    shown = terminal(*push)

    assert shown.finish() == 0
    assert "100%" in shown.raw.decode()
    assert shown.text.splitlines() == [
        "Warning: [red]/skill.md was read as cp932. If that is wrong, save it as UTF-8.",
        f"{name}: pushed as version 3",
    ]
    (skill,) = [each for each in run("skills", "list", "--json").json if each["name"] == name]
    manifest = ok(roost.get(f"/v1/skills/{skill['id']}/versions/3"))["manifest"]
    assert [file["path"] for file in manifest] == ["SKILL.md", "data/が.csv"]

    Path("[red]/link").symlink_to("data")
    assert '"link" is a link' in run(*push, code=2).err


def test_a_skill_is_the_same_from_a_zip_a_tar_or_a_folder(run, name):
    instructions = (
        f"---\nname: {name}\ndescription: 経費\nargument-hint: [file] [month]\ntag: a\ntag: b\n---\n"
    )
    files = {"経費/SKILL.md": instructions, "経費/表.csv": "1"}
    changed = zipped(files | {"経費/表.csv": "2"})
    folder(".", files | {"a.zip": zipped(files, encoding="cp932"), "a.tgz": bundle(files)})
    folder(".", {"b.skill": changed, "cut.zip": changed[:-30]})

    assert pushed(run, "skills", "push", "a.zip") == ("create", 1)
    assert pushed(run, "skills", "push", "a.tgz") == ("none", 1)
    assert pushed(run, "skills", "push", "経費") == ("none", 1)
    assert pushed(run, "skills", "push", "b.skill") == ("update", 2)
    assert "cut.zip: The zip is cut short" in run("skills", "push", "cut.zip", code=2).err


@pytest.mark.slow
def test_a_function_gets_a_version_only_when_what_is_packed_changes(run, name):
    manifest = f'{{"name": "{name}", "description": "A guest", "other": {{"name": 1}}}}'
    files = {"subako-package.json": manifest, "module.wasm": compiled_guest(), "assets/a.txt": "a"}
    push = ("functions", "push", folder("guest", files))

    assert pushed(run, *push) == ("create", 1)
    folder("guest", {"src/guest.c": "not packed"})
    assert pushed(run, *push) == ("none", 1)
    folder("guest", {"subako-package.json": manifest.replace("A guest", "Another")})
    assert pushed(run, *push) == ("update", 2)
    Path("guest.zip").write_bytes(zipped(files))
    assert pushed(run, "functions", "push", "guest.zip") == ("update", 3)
    assert pushed(run, "functions", "push", "guest.zip") == ("none", 3)
    folder("guest", {"module.wasm": "not WebAssembly"})
    assert "guest: module.wasm" in run(*push, code=2).err


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("SKILL.md", "\n---\nname: a\nx: ]\ndescription: 'b\n---\n", ":5: The frontmatter"),
        (
            "SKILL.md",
            "---\nname: a\ndescription: b\nname: c\n---\nname: d",
            ':4: "name" is already given on line 2',
        ),
        (
            "SKILL.md",
            "---\nname: a\ndescription:\n---\n",
            ":3: The frontmatter of SKILL.md needs a description",
        ),
        ("subako-package.json", '{\n"name": "a"\n"description": "b"}', ":3: This is not JSON"),
        ("subako-package.json", '{"description": "{",\n"name": "A b"}', ":2: name:"),
        (
            "subako-package.json",
            '{"name": "a",\n"description": "b",\n"name": "c"}',
            ':3: "name" is already given',
        ),
    ],
)
def test_a_mistake_is_reported_with_its_line(run, file, text, said):
    kind = "skills" if file == "SKILL.md" else "functions"

    assert f"bad/{file}{said}" in run(kind, "push", folder("bad", {file: text}), code=2).err


def test_one_unreadable_folder_keeps_the_others_from_being_pushed(roost, run, name):
    good = folder("good", {"SKILL.md": f"---\nname: {name}\ndescription: b\n---\n"})

    assert "empty has no SKILL.md" in run("skills", "push", good, folder("empty", {"a": ""}), code=2).err
    assert ok(roost.get("/v1/skills", params={"search": name}))["items"] == []
