"""Calling one tool outside any session: on a scratch volume, with no credentials, and unmetered."""

import asyncio
import base64

from roost.features.functions.package import Call, Clock, Package
from roost.features.functions.source import DEFAULT_TIMEOUT_SECS, run_with_timeout
from roost.features.volumes.volumes import Change, Volume, Volumes
from roost.protocol.errors import InvalidRequest
from roost.protocol.function_trials import NewTrial, Trial, TrialImage, TrialText
from roost.security.guard import Guard
from roost.settings import Settings
from roost.tools import images
from roost.tools.checks import arguments
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure
from roost.tools.network_policy import NetworkPolicy
from roost.tools.results import MAX_IMAGES
from roost.tools.source import Output


async def run(
    package: Package, asked: NewTrial, checker: Checker, settings: Settings, volumes: Volumes, guard: Guard
) -> Trial:
    tool = next((each for each in package.manifest.functions if each.name == asked.tool), None)
    if tool is None:
        raise InvalidRequest(f'tool: the package {package.manifest.name} has no tool "{asked.tool}".')
    if refusal := await arguments.refusal(checker, tool.input_schema, asked.arguments):
        return Trial(content=[TrialText(text=refusal)], is_error=True, log="", duration_ms=0)
    async with volumes.scratch() as volume:
        await asyncio.to_thread(_write_files, volume, asked.files)
        call = Call(
            tool=asked.tool,
            arguments=asked.arguments,
            volume=volume,
            change=Change(settings.max_volume_bytes),
            clock=Clock(asked.timeout_secs or DEFAULT_TIMEOUT_SECS),
            network_policy=NetworkPolicy(guard, asked.network),
            room=settings.max_tool_result_chars,
        )
        try:
            output = await run_with_timeout(package, call)
        except Failure as failure:
            output = Output([str(failure)], is_error=True)
        duration_ms = call.clock.elapsed_ms
    content = await asyncio.to_thread(_content, output, call.room)
    return Trial(content=content, is_error=output.is_error, log=str(call.log), duration_ms=duration_ms)


def _write_files(volume: Volume, files: dict[str, str]) -> None:
    for path, text in files.items():
        try:
            area, rest = volume.locate(path)
            with area.write(rest) as file:
                file.write(text.encode(errors="replace"))
        except InvalidRequest as error:
            raise InvalidRequest(f"files: {path[:200]}: {error}") from None


def _content(output: Output, room: int) -> list[TrialText | TrialImage]:
    content: list[TrialText | TrialImage] = []
    seen = 0
    for piece in output.pieces:
        if isinstance(piece, bytes):
            if (seen := seen + 1) <= MAX_IMAGES:
                content.append(_image(piece))
        elif piece:
            content.append(TrialText(text=piece[:room].encode(errors="replace").decode()))
            if (room := room - len(piece)) < 0:
                return [*content, TrialText(text="[The rest of the result is left out.]")]
    return content


def _image(data: bytes) -> TrialText | TrialImage:
    try:
        data = images.fit(data)
    except Failure as failure:
        return TrialText(text=f"[An image was left out. {failure}]")
    return TrialImage(media_type=images.media_type(data), data=base64.b64encode(data).decode())
