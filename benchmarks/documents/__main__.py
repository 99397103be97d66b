"""Times are of CPU. Roost's is that of a whole turn with a `files.read` call, and of its child."""

import argparse
import json
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from statistics import median

import psutil

from benchmarks.compare.peers import installed
from benchmarks.documents import peer
from roost.testing import ScriptedModel
from support.client import text_of
from support.package_session import PackageSession
from support.server import Server

PEER = ["markitdown[pdf,pptx,xlsx]==0.1.10", "reportlab", "xlsxwriter"]
FILES = {"100.pdf": 100, "1000.pdf": 1000, "50000.xlsx": 50_000, "500000.xlsx": 500_000, "100.pptx": 100}
SEARCHED = {"40.pdf": 40, "1700.xlsx": 1700, "35.pptx": 35}  # about 90 KB each
COPIES = 100
SEARCH_SECS = 20
POLL_SECS = 0.02


def _searched(chat: PackageSession, pattern: str) -> tuple[float, str]:
    """The seconds from the call to its result, by the times in the log, and that result."""
    chat.together(("search", {"pattern": pattern}))
    call, result = chat.session.events("tool_call", "tool_result")[-2:]
    began, ended = (datetime.fromisoformat(event["created_at"]) for event in (call, result))
    return (ended - began).total_seconds(), text_of(result)


def _cpu_secs(server: Server) -> float:
    """With that of the children that have ended."""
    return sum(psutil.Process(server.process.pid).cpu_times()[:4])


@contextmanager
def _peak_memory(server: Server) -> Iterator[list[int]]:
    """Samples what the server's children hold, plus what the server holds more than at the start."""
    process, done, samples = psutil.Process(server.process.pid), threading.Event(), [0]
    before = process.memory_info().rss

    def sample() -> None:
        while not done.wait(POLL_SECS):
            with suppress(psutil.Error):
                samples.append(
                    sum(each.memory_info().rss for each in (process, *process.children())) - before
                )

    (thread := threading.Thread(target=sample)).start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _roost(server: Server, model: ScriptedModel, path: Path) -> tuple[float, int]:
    chat = PackageSession(server, model, timeout_secs=300)
    chat.says("list")  # the first call of a server starts the process that checks schemas
    chat.put(path.name, path.read_bytes())
    before = _cpu_secs(server)
    with _peak_memory(server) as samples:
        chat.says("read", path=path.name, limit=1)
    secs = _cpu_secs(server) - before
    assert re.search(rf":\d+ .*{peer.LAST_WORDS}", chat.says("search", pattern=peer.LAST_WORDS))
    server.delete(chat.session.path).raise_for_status()  # which empties the cache
    return secs, max(samples)


def _search(server: Server, model: ScriptedModel, paths: list[Path]) -> None:
    chat = PackageSession(server, model, timeout_secs=SEARCH_SECS)
    for path in paths:
        for copy in range(COPIES):  # readers ignore what follows a file's end, and the cache does not
            chat.put(f"{copy}-{path.name}", path.read_bytes() + b"\n" * copy)
    size = COPIES * sum(path.stat().st_size for path in paths)
    print(f"\nA search of {COPIES * len(paths)} documents, {size / 1e6:.0f} MB")
    for what, pattern in (("First", "needle"), ("Second", "haystack"), ("By an expression", r"PO-\d{7}")):
        secs, said = 0.0, ""
        while not said.startswith("No line matches."):  # one that runs out of time gets further when repeated
            more, said = _searched(chat, pattern)
            secs += more
        print(f"{what}: {secs:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("--venv", type=Path, default=Path(".venv/peers/markitdown"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--files", nargs="*", choices=FILES, default=list(FILES))
    parser.add_argument("--no-search", action="store_true")
    options = parser.parse_args()
    command = [installed(options.venv.resolve(), PEER), "-P", peer.__file__]

    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:

        def made(name: str, count: int) -> Path:
            subprocess.run([*command, "make", path := Path(home, name), str(count)], check=True)
            return path

        server = Server(Path(home, "data"), fresh=True)
        try:
            print(f"{'File':14}{'MB':>6}{'Roost s':>9}{'MB':>6}{'markitdown s':>14}{'MB':>6}  Times as fast")
            for name in options.files:
                path, rounds = made(name, FILES[name]), []
                for _ in range(options.rounds):
                    theirs = json.loads(subprocess.check_output([*command, "read", path]))
                    rounds.append((*_roost(server, model, path), *theirs))
                secs, memory, their_secs, their_memory = map(median, zip(*rounds, strict=True))
                ratios = [each[2] / each[0] for each in rounds]
                print(
                    f"{name:14}{path.stat().st_size / 1e6:6.1f}{secs:9.2f}{memory / 1e6:6.0f}"
                    f"{their_secs:14.2f}{their_memory / 1e6:6.0f}"
                    f"  {median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})",
                    flush=True,
                )
            if not options.no_search:
                _search(server, model, [made(*each) for each in SEARCHED.items()])
        finally:
            server.stop()


if __name__ == "__main__":
    main()
