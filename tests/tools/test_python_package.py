"""The platform package `python`, as a model uses it."""

import re
import sys
import time

import pytest
from pydantic_monty import Monty, MontyError

from roost.features.functions.platform import python
from roost.protocol.volume import ENTRY_BYTES
from support.client import PATIENCE, text_of
from support.package_session import CSVS, ENCODINGS, PackageSession
from support.volume import memory


@pytest.fixture
def chat(roost, model):
    return PackageSession(roost, model)


def test_a_column_is_totalled_into_a_file_that_excel_can_open(chat):
    chat.put("売上.csv", "品名,金額\r\nりんご,120\r\nみかん,80\r\n".encode("cp932"))
    code = """
import csv
with open("売上.csv", newline="") as file:
    total = sum(int(row["金額"]) for row in csv.DictReader(file))
with open("/volume/tmp/total.csv", "w", newline="", encoding="utf-8-sig") as file:
    csv.writer(file).writerows([["合計"], [total]])
print("合計"); total
"""
    assert chat.says("run", code=code) == "合計\n200"
    assert chat.get("total.csv") == "合計\r\n200\r\n".encode("utf-8-sig")


def test_a_csv_reads_the_same_however_it_was_saved_and_is_added_to_in_kind(chat):
    text = CSVS["ascii at first"]
    for encoding in ENCODINGS:
        chat.put(encoding, text.encode(encoding))
    code = f"""
from pathlib import Path
texts = set()
for name in {ENCODINGS}:
    texts.add(Path(name).read_text())
    for encoding in (None, "utf-8", "utf-8-sig", "shift_jis"):
        texts.add(open(name, encoding=encoding).read())
    open(name, "a").write("3,末")
print(len(texts), texts.pop())
"""
    assert chat.says("run", code=code) == f"1 {text}"
    for encoding in ENCODINGS:
        assert chat.get(encoding) == f"{text}3,末".encode(encoding)


def test_encodings_errors_and_line_endings_work_as_in_python(chat):
    chat.put("de.csv", "Müller;é\n".encode("latin-1"))
    chat.put("dos.txt", b"a\r\nb\r\n")
    code = """
from pathlib import Path
try:
    open("de.csv", encoding="utf-8").read()
except UnicodeDecodeError:
    print(open("de.csv", encoding="latin-1").read(), open("de.csv", errors="ignore").read(), sep="", end="")
file = open("dos.txt", newline="")
print([file.read(), file.seek(0), file.read(), Path("dos.txt").read_text()])
open("de.csv", "a", encoding="latin-1", errors="replace").write("円")
open("again", "w", encoding="cp932").write("円")
Path("again").write_text("😀")
open("long", "w", encoding="utf-16").write("円" * 600_000)
"""
    assert chat.says("run", code=code).splitlines() == [
        "Müller;é",
        "Mller;",
        str(["a\r\nb\r\n", 0, "a\r\nb\r\n", "a\nb\n"]),
        "600000",
    ]
    assert chat.get("de.csv") == "Müller;é\n?".encode("latin-1")
    assert chat.get("again") == "😀".encode()
    assert chat.get("long") == ("円" * 600_000).encode("utf-16")


def test_rows_written_to_two_files_by_turns_keep_their_order(chat):
    code = """
a, b = open("a", "w", encoding="cp932"), open("b", "w")
for n in range(300):
    (a if n % 100 else b).write(f"{n}{'行' * 500}")
"""
    chat.says("run", code=code)
    assert chat.get("a") == "".join(f"{n}{'行' * 500}" for n in range(300) if n % 100).encode("cp932")
    assert chat.get("b") == "".join(f"{n}{'行' * 500}" for n in (0, 100, 200)).encode()


def test_folders_work_as_in_python(chat):
    code = """
import os
from pathlib import Path
os.makedirs("a/b")
for n in range(40):
    Path(f"a/b/{n}.txt").write_text("é")
os.rename("a/b/0.txt", "a/first.txt")
os.remove("a/b/1.txt")
print(sorted(os.listdir("a")), len(list(Path("/volume").rglob("*.txt"))), os.stat("a/first.txt").st_size)
print([(top, len(files)) for top, _, files in os.walk("a")], os.path.exists("/etc"), os.getenv("PATH"))
for wrong in (lambda: os.rmdir("a"), lambda: os.remove("a"), lambda: os.mkdir("a"), lambda: open("c/d", "w")):
    try:
        wrong()
    except OSError as error:
        print(type(error).__name__)
"""
    assert chat.says("run", code=code).splitlines() == [
        "['b', 'first.txt'] 39 2",
        "[('a', 1), ('a/b', 38)] False None",
        *("OSError", "IsADirectoryError", "FileExistsError", "FileNotFoundError"),
    ]


@pytest.mark.slow
def test_an_error_gives_the_line_what_was_printed_and_what_to_do(chat):
    chat.put("in/sales.csv", b"")
    assert chat.refuses("run", code="print('so far')\n1 / 0") == (
        "so far\nLine 2: 1 / 0\nZeroDivisionError: division by zero"
    )
    assert "Did you mean /volume/tmp/in/sales.csv?" in chat.refuses("run", code="open('sales.csv')")
    assert "Line 1: x = = 1\nSyntaxError" in chat.refuses("run", code="x = = 1")
    assert "ends too soon" in chat.refuses("run", code="x = (")
    assert re.search("No module named 'pandas'\n.* csv ", chat.refuses("run", code="import pandas"))
    assert chat.says("run", code="x = 1") == "[The code ran and printed nothing.]"


def test_the_modules_that_the_model_is_told_of_are_all_that_there_are():
    def imports(session, name):
        try:
            session.feed_run(f"import {name}")
        except MontyError:
            return False
        return True

    with Monty() as pool, pool.checkout() as session:
        found = [name for name in sys.stdlib_module_names if name[0] != "_" and imports(session, name)]
    assert sorted(found) == python.MODULES.split()


@pytest.mark.slow
def test_what_the_model_is_told_is_missing_is_missing(chat):
    examples = {
        "yield": "def f(): yield 1",
        "del": "a = {1: 2}\ndel a[1]",
        **{
            name: f"class A:\n  {name}\n  def f(a): pass"
            for name in ("@property", "@staticmethod", "@classmethod")
        },
        "subclasses of built-in types or exceptions": "class A(Exception): pass",
        "input()": "input()",
        "exit()": "exit()",
        "print(file=f)": "print(1, file=open('a', 'w'))",
        "open modes x and +": "open('b', 'w+')",
        "encoding= outside open()": "from pathlib import Path\nPath('c').write_text('', encoding='utf-8')",
    }
    assert tuple(examples) == python.MISSING
    for result in chat.together(*(("run", {"code": code}) for code in examples.values())):
        assert result["is_error"]
        assert "This is a subset of Python" in text_of(result)


@pytest.mark.slow
def test_code_follows_no_symlink(chat, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    chat.put("inside.txt", b"a")
    (chat.tmp / "link.txt").symlink_to(tmp_path / "outside.txt")
    (chat.tmp / "door").symlink_to(tmp_path)
    attempts = [
        "open('link.txt').read()",
        "open('link.txt', 'a')",
        "open('door/outside.txt').read()",
        "open('door/new.txt', 'w')",
        "os.listdir('door')",
        "os.rename('inside.txt', 'door/new.txt')",
        f"open('../..{tmp_path}/outside.txt').read()",
    ]
    results = chat.together(*(("run", {"code": f"import os\n{code}"}) for code in attempts))
    assert all(re.search("Permission|NotFound|NotADirectory", text_of(result)) for result in results)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"outside.txt": "private"}


def test_code_that_loops_or_sleeps_is_stopped_and_leaves_the_old_file_whole(roost, model):
    chat = PackageSession(roost, model, timeout_secs=2)
    chat.put("a.txt", b"old")
    start = "import time\nprint('begun')\nopen('a.txt', 'w').write('new')\n"
    for result in chat.together(
        *(("run", {"code": start + end}) for end in ("while 1: pass", "time.sleep(99)"))
    ):
        assert text_of(result).startswith("begun\n[The code was stopped. It may run for at most 2 seconds.")
    assert chat.get("a.txt") == b"old"


def test_a_large_value_is_written_without_passing_whole_through_the_server(own_roost, model):
    chat = PackageSession(own_roost(), model)
    chat.says("run", code="1")
    before = memory(chat.roost, "VmHWM")

    chat.says("run", code="from pathlib import Path\nPath('large').write_text('x' * 100_000_000)")

    assert (chat.tmp / "large").stat().st_size == 100_000_000
    assert memory(chat.roost, "VmHWM") - before < 30_000_000


def test_stop_ends_the_interpreter(chat):
    chat.start(("run", {"code": "import os\nos.mkdir('begun')\nwhile True: pass"}))
    while "begun" not in chat.roost.get(f"{chat.session.path}/volume/tmp").text:
        assert not chat.session.events("tool_result")
    assert len(chat.children()) == 1
    chat.session.cancel()
    patience = time.monotonic() + PATIENCE
    while chat.children():  # not waited for by its id: Monty may reap it only at the next call
        assert time.monotonic() < patience


def test_memory_output_and_writes_are_bounded_even_if_the_code_catches_errors(own_roost, model):
    limits = {"memory_bytes": 50_000_000, "output_bytes": 200_000, "write_bytes": 100_000, "files": 10}
    roost = own_roost(
        max_volume_bytes=350_000 + 13 * ENTRY_BYTES, **{f"max_function_{k}": v for k, v in limits.items()}
    )
    chat = PackageSession(roost, model, window=400_000)

    def stubborn(step):
        code = f"import os\nn = 0\nwhile n := n + 1:\n  try: {step}\n  except BaseException: pass"
        return chat.refuses("run", code=code)

    assert "MemoryError" in chat.refuses("run", code="a = []\nwhile True: a.append(str(len(a)) * 99999)")
    assert "at most 10 files" in stubborn("os.mkdir(str(n))")
    assert "at most 100,000 bytes" in stubborn("open('big', 'a').write('x' * 9999)")
    assert chat.get("big") is None
    assert "at most 100,000 bytes" in chat.refuses("write", path="big", content="x" * 100_001)

    flood = stubborn("print(n, 'x' * 999)")
    assert "at most 200,000 characters" in flood
    assert "The whole result is in /volume/tmp/results/" in flood
    assert re.search(r"Its first [\d,]+ bytes are in", stubborn("print(n, 'x' * 999)"))
    assert "could not be saved. The Session Volume's quota has no room" in stubborn("print('x' * 999)")
    assert "quota" in chat.refuses("write", path="more", content="x")
    assert "Deleted" in chat.says("delete", path="results")


def test_the_middle_of_a_long_result_is_kept_where_the_model_can_find_it(roost, model):
    chat = PackageSession(roost, model, window=40_000)
    excerpt = chat.says("run", code="for n in range(50_000): print('行', n)")
    assert len(excerpt) < 20_300
    assert (excerpt[:4], excerpt[-7:]) == ("行 0\n", "行 49999")
    kept = re.search(r"The whole result is in (\S+)\.\]", excerpt)[1]
    assert chat.says("read", path=kept, offset=25_001, limit=1).startswith("行 25000\n")
