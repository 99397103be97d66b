"""The raw figures of every round, and the file that keeps them."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.compare.figures import Round

DOCS = Path(__file__).parents[2] / "docs"
FILE = "performance.json"


@dataclass(frozen=True)
class Result:
    """Of one workload."""

    size: int
    full_size: bool
    rounds: dict[str, list[Round]]  # by server
    taken: str


def circumstances() -> str:
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    return f"{datetime.now(UTC):%Y-%m-%d}, {machine}, Python {platform.python_version()}"


def load(folder: Path) -> dict[str, Result]:
    saved = json.loads((folder / FILE).read_text()) if (folder / FILE).exists() else {}
    return {name: Result(**fields) for name, fields in saved.items()}


def save(folder: Path, results: dict[str, Result]) -> None:
    """The figures of other workloads stay."""
    exact = json.dumps({name: asdict(result) for name, result in (load(folder) | results).items()})
    text = json.dumps(json.loads(exact, parse_float=lambda number: round(float(number), 4)), indent=1)
    a_line_a_round = re.sub(r"\{[^{}]*\}", lambda innermost: " ".join(innermost[0].split()), text)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FILE).write_text(a_line_a_round + "\n")
