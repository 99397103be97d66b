"""What one of the doctor's checks finds."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from roost.settings import MIB

LOW_SPACE = 1024 * MIB
NO_SPACE = 64 * MIB

Status = Literal["ok", "repaired", "warning", "failed", "skipped"]


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    message: str
    details: Sequence[str] = ()


def space(directory: Path) -> Finding:
    free = shutil.disk_usage(directory).free
    if free < LOW_SPACE:
        return Finding("failed" if free < NO_SPACE else "warning", f"Only {free // MIB} MiB are free.")
    return Finding("ok", f"{free / (1024 * MIB):.1f} GiB are free.")
