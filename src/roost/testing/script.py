"""The parts that a scripted reply is made of, in no provider's format."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from roost.testing.gate import Gate


@dataclass(frozen=True, slots=True)
class Cut:
    """Ends the stream early: by dropping the connection or, if `clean`, by ending the HTTP body properly."""

    clean: bool = False


@dataclass(frozen=True, slots=True)
class StreamError:
    """Ends a 200 stream with an error event.

    `kind` is "overloaded", "rate_limit" or "server", each sent under the format's own name for it.
    Any other word is sent as it is.
    """

    kind: str = "overloaded"
    message: str | None = None


@dataclass(frozen=True, slots=True)
class Raw:
    """One server-sent event, with a mapping or a string as its data. Bytes are sent with no framing.

    A reply that has `Raw` parts and no text, thinking or call gets none of the format's own events.
    """

    data: Mapping[str, Any] | str | bytes
    event: str | None = None


@dataclass(frozen=True, slots=True)
class Repeat:
    """Sends `event` again and again until the client leaves. By default it is a keep-alive comment."""

    event: Raw = Raw(b": keep-alive\n\n")
    every_secs: float = 0.02


Interruption = Gate | Cut | StreamError | Raw | Repeat
Chunk = str | Interruption


@dataclass(init=False, slots=True)
class Text:
    """A block of text, streamed one chunk at a time. `Text()` is an empty block."""

    chunks: tuple[Chunk, ...]

    def __init__(self, *chunks: Chunk) -> None:
        self.chunks = chunks


@dataclass(init=False, slots=True)
class Thinking:
    """A block of thinking, signed or encrypted where the format does that."""

    chunks: tuple[Chunk, ...]

    def __init__(self, *chunks: Chunk) -> None:
        self.chunks = chunks


class ProgressUpdate(Thinking):
    """Claude's note before a call: the only thinking that has text under `display: "updates"`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class RedactedThinking:
    """Thinking with no readable text. `openai_chat` has no such thing, and sends nothing."""

    chunks: tuple[()] = ()


@dataclass(init=False, slots=True)
class Call:
    """A tool call. Its arguments are a mapping, or pieces of JSON text that need not be valid.

    Without `id`, each serving of the call gets a fresh one.
    """

    name: str
    chunks: tuple[Chunk, ...]
    id: str | None

    def __init__(self, name: str, *arguments: Mapping[str, Any] | Chunk, id: str | None = None) -> None:
        self.name = name
        self.chunks = tuple(
            json.dumps(dict(piece), ensure_ascii=False) if isinstance(piece, Mapping) else piece
            for piece in arguments or ({},)
        )
        self.id = id


@dataclass(frozen=True, slots=True)
class Stop:
    """Why the reply ends, if not because the model finished. "tool_use" claims a call, made or not.

    A refusal's `category` and `explanation` are Anthropic's `stop_details`. In the OpenAI formats, one
    with an `explanation` is the model's own `refusal`, and one without is the content filter's.
    """

    reason: Literal["max_tokens", "refusal", "tool_use"]
    category: str | None = None
    explanation: str | None = None


UsageStyle = Literal[
    "openai",
    "deepseek",
    "gemini",
    "groq",
    "llama.cpp",
    "moonshot",
    "openrouter_byok",
    "perplexity",
    "xai",
    "none",
]


@dataclass(frozen=True, slots=True)
class Usage:
    """The token counts to report. `input` excludes cached tokens, and `output` includes `thinking`.

    `cost` is in US dollars. `style` names a server whose way of reporting them `openai_chat` imitates.
    """

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    thinking: int = 0
    cost: float | None = None
    style: UsageStyle = "openai"

    @property
    def cost_field(self) -> dict[str, float]:
        """As OpenRouter and LiteLLM add it to `usage`, in any format."""
        return {} if self.cost is None else {"cost": self.cost}


Block = Text | Thinking | RedactedThinking | Call
Part = str | Block | Interruption | Stop | Usage


@dataclass(frozen=True, slots=True)
class Reply:
    steps: tuple[Block | Interruption, ...]
    stop: Stop | None
    usage: Usage | None

    @classmethod
    def of(cls, parts: Iterable[Part]) -> "Reply":
        steps: list[Block | Interruption] = []
        stop = usage = None
        for part in parts:
            match part:
                case str():
                    steps.append(Text(part))
                case Stop():
                    stop = part
                case Usage():
                    usage = part
                case Text() | Thinking() | RedactedThinking() | Call():
                    for chunk in part.chunks:
                        if not isinstance(chunk, Chunk):
                            raise TypeError(f"{chunk!r} cannot stand inside {type(part).__name__}.")
                    steps.append(part)
                case Gate() | Cut() | StreamError() | Raw() | Repeat():
                    steps.append(part)
                case _:
                    raise TypeError(f"{part!r} cannot be part of a reply.")
        return cls(tuple(steps), stop, usage)

    @property
    def blocks(self) -> list[Block]:
        return [step for step in self.steps if isinstance(step, Block)]

    @property
    def is_raw(self) -> bool:
        return not self.blocks and any(isinstance(step, Raw) for step in self.steps)


def text_of(block: Block) -> str:
    return "".join(chunk for chunk in block.chunks if isinstance(chunk, str))
