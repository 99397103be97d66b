"""An uploaded package: a call to its module, and the blocks of the result."""

import asyncio
import base64
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import orjson

from roost.features.functions.package import Call
from roost.features.functions.wasm.modules import ModuleFiles, Modules
from roost.features.volumes.volumes import Volume
from roost.protocol.base import JsonObject
from roost.protocol.errors import RoostError
from roost.protocol.packages import FunctionManifest
from roost.protocol.volume import MAX_PATH_BYTES
from roost.tools.failure import Failure
from roost.tools.results import MAX_IMAGES
from roost.tools.source import Output

MAX_LINKED_BYTES = 32 * 1024 * 1024

_VOLUME = "volume:///"


@dataclass(frozen=True, slots=True)
class WasmPackage:
    manifest: FunctionManifest
    files: ModuleFiles
    modules: Modules

    async def call(self, call: Call) -> Output:
        params = {"name": call.tool, "arguments": call.arguments}
        result = await self.modules.request(self.files, call, "tools/call", params)
        with call.clock.paused():
            return await asyncio.to_thread(_output, result, call.volume)


def _output(result: JsonObject, volume: Volume) -> Output:
    blocks = result.get("content")
    if not isinstance(blocks, list):
        raise Failure("The function's result has no content.")
    pieces: list[str | bytes] = []
    links = 0
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                pieces.append(text)
            case {"type": "image", "data": str(data)}:
                pieces.append(_decoded(data))
            case {"type": "resource_link", "uri": str(uri)} if uri.startswith(_VOLUME) and links < MAX_IMAGES:
                links += 1
                pieces.append(_linked(uri, volume))
            case {"type": "resource_link", "uri": str(uri)}:
                pieces.append(f"[Link: {block.get('name') or uri} <{uri}>]")
            case _:
                pieces.append("[A block that is not text, an image or a link was left out.]")
    if not pieces and result.get("structuredContent") is not None:
        pieces.append(_json(result["structuredContent"]))
    return Output(pieces, result.get("isError") is True)


def _json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        raise Failure("The function's result is nested too deeply.") from None


def _decoded(data: str) -> str | bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        return "[An image was left out. It is not valid base64.]"


def _linked(uri: str, volume: Volume) -> str | bytes:
    if len(uri) > 3 * MAX_PATH_BYTES + len(_VOLUME):  # each byte may be percent-encoded
        return "[A link was left out. Its path is too long.]"
    path = f"/volume/{unquote(uri.removeprefix(_VOLUME))}"
    try:
        area, rest = volume.locate(path)
        with area.open(rest) as file:
            start = file.read(12)
            if not (start.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8")) or start[8:] == b"WEBP"):
                return f"[File: {path}]"
            data = start + file.read(MAX_LINKED_BYTES)
    except RoostError as error:
        return f"[The link to {path} was left out. {error}]"
    return data if len(data) <= MAX_LINKED_BYTES else f"[The image {path} is too large to show.]"
