"""Under a memory cap, how soon each flood is refused or cut, and how long another session's turns take."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from roost.settings import MIB
from roost.testing import ScriptedModel
from support.client import grant
from support.floods import FLOODS, MEMORY_CAP, Flood, cap_memory, peak_memory
from support.mcp_server import McpServer
from support.server import Server

ROUNDS = 5


def _timed(action: Callable[[], str], expected: str) -> float:
    started = time.perf_counter()
    assert expected in action()
    return (time.perf_counter() - started) * 1000


def _measure(server: Server) -> None:
    with (
        ScriptedModel() as model,
        ScriptedModel(respond=lambda _: ["Here."]) as other_model,
        McpServer() as mcp,
        ThreadPoolExecutor(1) as beside,
    ):
        flood, other = Flood(server, model, mcp), server.chat(other_model, mcp=[grant(mcp)])
        turn = partial(_timed, partial(other.ask, "Still there?"), "Here.")
        turn()  # loads the MCP client, which waits for its first use
        for send, cause in FLOODS.items():
            times, turns = [], []
            for _ in range(ROUNDS):
                flooding = beside.submit(_timed, partial(send, flood), cause)
                turns.append(turn())
                while not flooding.done():
                    turns.append(turn())
                times.append(flooding.result())
            print(
                f"{send.__name__}: {median(times):.0f} ms (at most {max(times):.0f}, {ROUNDS} rounds);"
                f" another session's slowest turn {max(turns):.0f} ms"
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        server = Server(data, fresh=True)
        try:
            cap_memory(server)
            _measure(server)
            print(f"Peak resident memory: {peak_memory(server) // MIB} MiB, capped at {MEMORY_CAP // MIB}")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
