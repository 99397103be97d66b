"""Short real exchanges with a model, each of which shows whether one thing that agents rely on works."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Literal, NamedTuple

from roost.engine.tools import Tool
from roost.engine.turns import Image, Reply, Result, Results, Text, ToolUse, Turn, UserTurn
from roost.models import quirks
from roost.models.call import Answer, Request, UsageWatcher, Watcher
from roost.protocol.config import Model

MAX_OUTPUT_TOKENS = 4096  # room for a model that thinks first
CACHED_LINES = 450  # about 5,500 tokens. Some Claude models cache nothing under 4,096
_TOKENS_IN_A_LINE = 16  # at most

Send = Callable[[Request, Watcher], Awaitable[Answer]]

_WEATHER = Tool(
    server="doctor",
    tool="get_weather",
    model_name="get_weather",
    description="Get the weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    policy="allow",
)


class Outcome(NamedTuple):
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str


class _Counter(UsageWatcher):
    pieces = 0

    def text(self, index: int, text: str) -> None:
        self.pieces += bool(text)


@dataclass(frozen=True, slots=True)
class Probes:
    """Each method raises `ModelError` if the provider fails a request."""

    send: Send
    model: Model
    cache_key: str = field(default_factory=lambda: secrets.token_hex(16))

    async def stream(self) -> Outcome:
        watcher = _Counter()
        answer = await self.send(self._request(_said("Count from 1 to 20, in words.")), watcher)
        if not _text_of(answer):
            return Outcome("failed", "The reply had no text.")
        if watcher.pieces == 1:
            return Outcome("warning", "The reply came in one piece, so people will not see it being written.")
        if not watcher.tokens.total:
            return Outcome("warning", "The reply came with no token counts, so its usage would be estimated.")
        return Outcome("ok", f"The reply came in {watcher.pieces} pieces, with its token counts.")

    async def tool(self) -> Outcome:
        asked = replace(self._request(_said("What is the weather in Tokyo?")), tools=[_WEATHER])
        answer = await self.send(asked, UsageWatcher())
        if not (calls := [part for part in answer.parts if isinstance(part, ToolUse)]):
            return Outcome(
                "failed", "The model made no call. Its server may need a setting to read tool calls."
            )
        weather = (Text("It is 23 degrees and sunny."),)
        results = Results(2, tuple(Result(call.provider_id, weather, is_error=False) for call in calls))
        turns: list[Turn] = [*asked.turns, Reply(1, answer.parts), results]
        if not _text_of(await self.send(replace(asked, turns=turns), UsageWatcher())):
            return Outcome("warning", "The model made a call, but wrote no answer from its result.")
        return Outcome("ok", "The model made a call, and answered after its result.")

    async def image(self) -> Outcome:
        if self.model.image_input == "unsupported":
            return Outcome("skipped", "The agent is set to send none.")
        question = UserTurn(
            0, (Text("What colour is this? Answer in one English word."), Image("image/png", "red"))
        )
        answer = await self.send(
            replace(self._request(question), images={"red": _red_square()}), UsageWatcher()
        )
        if quirks.IMAGES in answer.refused:
            return Outcome("warning", 'The provider refuses images. Set `image_input` to "unsupported".')
        if "red" not in _text_of(answer).lower():
            return Outcome("warning", "The provider took an image, but the model did not name its colour.")
        return Outcome("ok", "The model named its colour.")

    async def cache(self) -> Outcome:
        count = min(CACHED_LINES, self.model.context_window // 2 // _TOKENS_IN_A_LINE)
        prompt = "\n".join(
            [self.cache_key, *(f"Locker {at} holds {at * 7} blue pens." for at in range(count))]
        )
        for question in ("Say OK.", "Say OK again."):
            watcher = UsageWatcher()
            await self.send(replace(self._request(_said(question)), system_prompt=prompt), watcher)
        if not (read := watcher.tokens.cache_read_tokens):
            return Outcome(
                "warning", "A repeated prompt was not reported as cached, so long sessions may cost more."
            )
        return Outcome("ok", f"{read:,} tokens of a repeated prompt were read from the cache.")

    def _request(self, turn: UserTurn) -> Request:
        max_tokens = min(self.model.max_tokens, MAX_OUTPUT_TOKENS, self.model.context_window // 4)
        return Request(self.model, None, (), [turn], {}, max_tokens, self.cache_key)


def _said(text: str) -> UserTurn:
    return UserTurn(0, (Text(text),))


def _text_of(answer: Answer) -> str:
    return "".join(part.text for part in answer.parts if isinstance(part, Text)).strip()


def _red_square() -> bytes:
    from PIL import Image as Pillow  # slow to load

    Pillow.new("RGB", (224, 224), "red").save(png := BytesIO(), "PNG")
    return png.getvalue()
