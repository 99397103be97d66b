"""A folder works however it was saved and packed, and a bad bundle is refused with its cause."""

import gzip
import hashlib
import json
import random
import tarfile
import unicodedata
import zipfile

import pytest

from support.bundles import SKILL_MD, bundle, entry, plain_tar, zipped
from support.client import error, ok
from support.stored import blob_folders, staging
from support.tenants import other_workspace

MIB = 1024 * 1024
SKILL = {"SKILL.md": SKILL_MD}
DEEP = "docs/" + "long-" * 12 + "/" + "name-" * 12 + "ガイド.md"
FOLDER = SKILL | {DEEP: "guide"}
MANIFEST = {"abi": 1, "name": "sums", "description": ""}
FUNCTION = {"subako-package.json": json.dumps(MANIFEST), "module.wasm": b"\0asm\1\0\0\0"}


def saved(content):
    return bundle(FOLDER | {"SKILL.md": content})


def renamed(rename):
    return {rename(path): content for path, content in FOLDER.items()}


def with_frontmatter(lines):
    return bundle({"SKILL.md": f"---\nname: a\n{lines}\n---\n"})


def declaring(name, size, **fields):
    """A header that promises more than follows it."""
    return gzip.compress(entry(name, size=size, **fields).tobuf(tarfile.GNU_FORMAT) + bytes(2048))


def repeated(name, **fields):
    return gzip.compress(entry(name, **fields).tobuf(tarfile.GNU_FORMAT) * 1000) * 170


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


AS_PEOPLE_MAKE_IT = {
    "clean": bundle(FOLDER),
    "BOM": saved(SKILL_MD.encode("utf-8-sig")),
    "CRLF": saved(SKILL_MD.replace("\n", "\r\n")),
    "UTF-16": saved(SKILL_MD.replace("\n", "\r\n").encode("utf-16")),
    "CP932": saved(SKILL_MD.encode("cp932")),
    "blank lines and trailing blanks": saved("\n" + SKILL_MD.replace("\n", "  \n")),
    "no-break spaces": saved(SKILL_MD.replace(" ", "\xa0")),
    "lower case": bundle(renamed(lambda path: path.replace("SKILL", "skill"))),
    "NFD": bundle(renamed(lambda path: unicodedata.normalize("NFD", path))),
    "from inside": bundle(renamed(lambda path: f"./{path}"), entry(".", type=tarfile.DIRTYPE)),
    "from outside": bundle(renamed(lambda path: f"skills/expenses/{path}")),
    "macOS": bundle(
        renamed(lambda path: f"x/{path}")
        | dict.fromkeys(["._x", "x/._SKILL.md", "x/.DS_Store", "x/Icon\r", "__MACOSX/x/a"], b"\0\5")
    ),
    "GNU": bundle(FOLDER, format=tarfile.GNU_FORMAT),
    "ustar": bundle(FOLDER, format=tarfile.USTAR_FORMAT),
    "joined gzips": gzip.compress(plain_tar(FOLDER)[:700]) + gzip.compress(plain_tar(FOLDER)[700:]),
    "padded gzip": bundle(FOLDER) + bytes(100_000),
    "zip": zipped(FOLDER),
    "zip of the folder": zipped(
        {"/": "", "x/": ""} | renamed(lambda path: f"x/{path}"), method=zipfile.ZIP_STORED
    ),
    "zip from Japanese Windows": zipped(
        {"表\\": "", "表\\Thumbs.db": "", "desktop.ini": ""}
        | renamed(lambda path: f"表/{path}".replace("/", "\\")),
        encoding="cp932",
    ),
    "zip from macOS": zipped(
        renamed(lambda path: unicodedata.normalize("NFD", f"経費/{path}"))
        | dict.fromkeys(["__MACOSX/", "__MACOSX/経費/._SKILL.md", "経費/.DS_Store"], ""),
        encoding="utf-8",
    ),
    "zip of a repository": zipped(
        renamed(lambda path: f"x-main/skills/expenses/{path}")
        | {f"x-main/{path}": "" for path in ("README.ja.md", "LICENSE", ".github/workflows/ci.yml")}
    ),
}


@pytest.mark.parametrize("made", AS_PEOPLE_MAKE_IT)
def test_a_folder_gives_the_same_skill_however_it_was_saved_and_packed(roost, made):
    version = ok(roost.post("/v1/skills", content=AS_PEOPLE_MAKE_IT[made]), 201)

    assert version["frontmatter"] == {"name": "expenses", "description": "経費の精算。Use for receipts."}
    assert [file["path"] for file in version["manifest"]] == ["SKILL.md", DEEP]
    assert version["manifest"][1] == {"path": DEEP, "size": 5, "sha256": hashlib.sha256(b"guide").hexdigest()}


def test_frontmatter_becomes_json_and_a_description_may_hold_a_colon(roost):
    lines = (
        "description: Use when: asked\n  twice\nsince: 2024-01-02\nmetadata: {1: [true, 2.5, no, '3', .nan]}"
    )

    assert ok(roost.post("/v1/skills", content=with_frontmatter(lines)))["frontmatter"] == {
        "name": "a",
        "description": "Use when: asked twice",
        "since": "2024-01-02",
        "metadata": {"1": [True, 2.5, "no", "3", ".nan"]},
    }


def test_a_key_that_roost_does_not_use_does_not_bar_a_skill(roost):
    content = with_frontmatter("argument-hint: [file] [month]\ndescription: b\ntags: [c, d]")

    assert ok(roost.post("/v1/skills", content=content), 201)["frontmatter"] == {
        "name": "a",
        "argument-hint": "[file] [month]",
        "description": "b",
        "tags": ["c", "d"],
    }


def test_a_zip_is_stored_as_its_tar_is_with_its_executable_bits_and_inner_skills(roost):
    files = SKILL | {"examples/SKILL.md": "An example."}
    as_zip = zipped(files | {"run": ""}, modes={"run": 0o104755, "SKILL.md": 0o100644})

    def downloaded(content):
        version = ok(roost.post("/v1/skills", content=content), 201)
        assert [file["path"] for file in version["manifest"]] == [*files, "run"]
        return roost.get(ok(roost.get(f"/v1/skills/{version['skill_id']}/versions/1/bundle"))["url"]).content

    assert downloaded(as_zip) == downloaded(bundle(files, entry("run", mode=0o755)))


@pytest.mark.slow
def test_a_skill_may_reach_every_limit_at_once(roost):
    files = SKILL | {f"f/{number}": "" for number in range(998)}
    files["noise"] = random.Random(0).randbytes(10 * MIB - len(SKILL_MD.encode()))

    assert len(ok(roost.post("/v1/skills", content=bundle(files)), 201)["manifest"]) == 1000


def bad_skills():
    yield 400, "is empty", b""
    yield 400, "a zip or a gzipped tar, but this is neither", b"7z\xbc\xaf\x27\x1c"
    yield 400, "not gzipped", plain_tar(SKILL)
    yield 400, "not a whole tar", gzip.compress(SKILL_MD.encode())
    yield 400, "cut short", bundle(SKILL)[:-20]
    yield 400, "does not unpack", flipped(bundle(SKILL), -6)
    yield 400, "not a whole tar", gzip.compress(flipped(plain_tar(SKILL | {"a": "a"}), 1024))
    yield 400, "not a whole tar", declaring("a", MIB)
    yield 400, "not a whole tar", declaring("a", -512)
    yield 400, "after the end", gzip.compress(plain_tar(SKILL) * 2)
    yield 400, "expands", bundle(SKILL) + gzip.compress(bytes(MIB)) * 4000
    yield 400, "expands", bundle(SKILL | {"._a": bytes(9 * MIB)})
    yield 400, "expands", gzip.compress(b"") * 100_000
    yield 400, "tar header of more than", declaring("a", 2**32, type=tarfile.XHDTYPE)
    yield 400, "tar header of more than", declaring("a", 2**32, type=tarfile.GNUTYPE_LONGNAME)
    yield 400, "sparse", bundle(SKILL, entry("a", pax_headers={"GNU.sparse.size": str(2**40)}))
    yield 400, "sparse", declaring("a", 0, type=tarfile.GNUTYPE_SPARSE)
    yield 400, '"a" is a link', bundle(SKILL, entry("a", type=tarfile.SYMTYPE, linkname="SKILL.md"))
    yield 400, '"a" is a link', bundle(SKILL, entry("a", type=tarfile.LNKTYPE, linkname="SKILL.md"))
    yield 400, "neither a file nor a folder", bundle(SKILL, entry("a", type=tarfile.FIFOTYPE))
    yield 400, 'has ".."', bundle(SKILL | {"a/../../b": ""})
    yield 400, "is absolute", bundle(SKILL | {"/a": ""})
    yield 400, "not UTF-8", bundle(SKILL | {"\udc8co": ""})
    yield 400, "more than 255 bytes", bundle(SKILL | {"あ" * 86: ""})
    yield 400, "longer than 1024 bytes", bundle(SKILL | {("a" * 31 + "/") * 32 + "a": ""})
    yield 400, '"SKILL.md" twice', bundle(SKILL | {"./SKILL.md": ""})
    yield 400, "both a file and a folder", bundle(SKILL | {"a/b": "", "a": ""})
    yield 400, '2 skills: "a/", "b/"', bundle({"a/SKILL.md": SKILL_MD, "b/SKILL.md": SKILL_MD})
    yield 400, "no SKILL.md", bundle({})
    yield 400, "must begin with YAML frontmatter", bundle({"SKILL.md": "# Steps"})
    yield 400, "needs a description", with_frontmatter("description:")
    yield 400, "not valid YAML, on line 4", with_frontmatter('b: c: d\ndescription: "a\nc: d')
    yield 400, "alias", with_frontmatter("b: &b text\ndescription: *b")
    yield 400, "character", with_frontmatter('description: "a\\0"')
    yield 413, '"a" is larger than', declaring("a", 2**40)
    yield 413, "more than 1000 files", bundle(SKILL | {str(number): "" for number in range(1000)})
    yield 413, "more than 2000 folders", bundle({f"{number}/" + "a/" * 63 + "a": "" for number in range(32)})
    yield 400, "more than 64 folders deep", bundle(SKILL | {"a/" * 65 + "a": ""})
    yield 413, "come to more than", bundle(SKILL | {"a": bytes(5 * MIB), "b": bytes(5 * MIB)})
    yield 413, "larger than the limit", bytes(13 * MIB)


def bad_zips():
    whole, two = zipped(SKILL), SKILL | {"a": "text" * 9}
    holding_a_zip = zipped(SKILL | {"form.docx": whole}, method=zipfile.ZIP_STORED)

    yield 400, "cut short", whole[:-30]
    yield 400, "cut short", holding_a_zip[: holding_a_zip.index(whole) + len(whole) + 9]
    yield 400, "does not unpack", flipped(whole, 50)
    yield 400, "does not unpack", zipped(two, file_size=99)
    yield 400, "does not unpack", zipped(SKILL | {"a": bytes(20 * MIB)}, file_size=9)
    yield 400, "does not unpack", zipped(two, compress_size=MIB)
    yield 400, "does not unpack", zipped(two, header_offset=2**63)
    yield 400, "locked with a password", zipped(two, flag_bits=1)
    yield 400, "other than Deflate", zipped(SKILL, method=zipfile.ZIP_BZIP2)
    yield 400, '"a" is a link', zipped(two, modes={"a": 0o120777})
    yield 400, 'has ".."', zipped(SKILL | {"a\\..\\..\\b": ""})
    yield 400, "is absolute", zipped(SKILL | {"\\a": ""})
    yield 400, '"a/b" twice', zipped(SKILL | {"a/b": "", "a\\b": ""})
    yield 400, "no SKILL.md", zipped({})
    yield 400, 'holds "a.skill". Upload that file', zipped({"a.skill": whole, "README.md": ""})
    yield 400, '6 skills: "0/", "1/", "2/", "3/", "4/", ….', zipped({f"x/{n}/SKILL.md": "" for n in range(6)})
    yield 400, '"run.py" outside the skill\'s folder, "a/"', zipped({"a/SKILL.md": SKILL_MD, "run.py": ""})
    yield 413, '"a" is larger than', zipped(two, file_size=2**40)
    yield 413, "come to more than", zipped(SKILL | {"a": bytes(5 * MIB), "b": bytes(5 * MIB)})
    yield 413, "more than 1000 files", zipped(SKILL | {str(number): "" for number in range(1000)})
    yield 413, "list of files is larger", zipped({f"{number:060000}": "" for number in range(70)})


def bad_functions():
    def declared(text):
        return bundle(FUNCTION | {"subako-package.json": text})

    yield 400, "no subako-package.json", bundle(SKILL)
    yield 400, "no module.wasm", bundle({"subako-package.json": json.dumps(MANIFEST)})
    yield 400, 'holds "表.md"', zipped(FUNCTION | {"表.md": ""}, encoding="cp932")
    yield 400, 'holds "README.md"', bundle(FUNCTION | {"README.md": ""})
    yield 400, "subako-package.json: Invalid JSON", declared("{")
    yield 400, "subako-package.json: abi", declared(json.dumps(MANIFEST | {"abi": 2}))
    yield 400, "subako-package.json: name", declared(json.dumps(MANIFEST | {"name": "Sums"}).encode("utf-16"))
    yield 400, "_start", declared(json.dumps(MANIFEST).encode("utf-8-sig"))
    yield 400, "add nothing", repeated("a", type=tarfile.DIRTYPE)
    yield 400, "add nothing", repeated("._a")
    yield 400, "headers in a row", repeated("a", type=tarfile.XHDTYPE)
    yield 400, "headers in a row", repeated("a", type=tarfile.GNUTYPE_LONGLINK)
    yield 413, "subako-package.json is larger", declared(" " * 256 * 1024 + "{}")
    yield 413, "is larger than", declaring("module.wasm", 64 * MIB + 1)


@pytest.mark.parametrize(
    ("route", "bad"), [("/v1/skills", bad_skills), ("/v1/skills", bad_zips), ("/v1/functions", bad_functions)]
)
def test_a_bad_bundle_is_refused_with_its_cause_and_leaves_nothing(roost, route, bad):
    client = other_workspace(roost)
    before = set(staging(roost))

    for status, cause, content in bad():
        assert cause in error(client.post(route, content=content), status)["message"]

    assert ok(client.get(route))["items"] == []
    assert set(staging(roost)) <= before
    assert client.workspace_id not in blob_folders(roost, "workspaces")
