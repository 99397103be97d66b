"""Reads a function's bundle: a manifest, a module and its assets, and nothing else."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import StringConstraints, ValidationError

from roost.packages import archive
from roost.protocol.base import NoNul, Wire
from roost.protocol.config import Slug
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import FunctionAssets, TooLarge
from roost.tools.documents import zip_names

MANIFEST = "subako-package.json"
MODULE = "module.wasm"
ASSETS = "assets"
MAX_ASSETS = 10_000
_MAX_MANIFEST_BYTES = 256 * 1024


class DeclaredManifest(Wire):
    """An older manifest has no `abi`, and a `functions` array that is ignored."""

    abi: Literal[1] = 1
    name: Slug
    description: Annotated[str, StringConstraints(max_length=1024), NoNul]


@dataclass(frozen=True, slots=True)
class UnpackedFunction:
    """A function whose module has not listed its tools yet."""

    declared: DeclaredManifest
    module: archive.File
    assets: FunctionAssets | None
    directory: Path


def read(upload: Path, scratch: Path, packed: Path, max_bytes: int) -> UnpackedFunction:
    """Writes the archive to store to `packed`, and unpacks it in `scratch` so that the module can run."""
    files = archive.read(upload, scratch, zip_names.names, max_files=MAX_ASSETS + 2, max_bytes=max_bytes)
    for required in (MANIFEST, MODULE):
        if required not in files:
            raise InvalidRequest(f"The bundle has no {required} at its top.")
    for path in files:
        if path not in (MANIFEST, MODULE) and not path.startswith(f"{ASSETS}/"):
            raise InvalidRequest(
                f"The bundle holds {archive.quoted(path)}."
                f" It may hold only {MANIFEST}, {MODULE} and {ASSETS}/."
            )
    declared = _declared(files[MANIFEST])
    listed = archive.listing(files, under=f"{ASSETS}/")
    kept = archive.pack(files, packed)
    directory = scratch / "package"
    archive.lay_out(files, directory)
    assets = FunctionAssets(sha256=kept.sha256, bytes=kept.size, files=listed) if listed else None
    return UnpackedFunction(declared, replace(files[MODULE], source=directory / MODULE), assets, directory)


def _declared(file: archive.File) -> DeclaredManifest:
    if file.size > _MAX_MANIFEST_BYTES:
        raise TooLarge(f"{MANIFEST} is larger than {_MAX_MANIFEST_BYTES} bytes.")
    data = file.source.read_bytes()
    try:
        return DeclaredManifest.model_validate_json(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError:
        raise InvalidRequest(f"{MANIFEST} is not UTF-8 or UTF-16 text.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidRequest(": ".join(map(str, (MANIFEST, *first["loc"], first["msg"])))) from None
