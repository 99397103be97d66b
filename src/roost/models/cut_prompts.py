"""Notices a server that cut a request to fit its window and said nothing, as Ollama does.

The only sign is a count of input that is too low. A false alarm would cost the session its older turns,
so the count must be lower than any tokenizer could make it.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence

from roost.engine.turns import TOKEN_BYTES, Reply, Text, ToolUse, Turn, parts_of, text_of
from roost.models.call import ModelError, Request
from roost.protocol.messages import TokenUsage

LEAST_WINDOW = 1000  # half of Ollama's smallest. A lower count is a placeholder, or leaves out the cache
CACHE_BLOCK_TOKENS = 256  # how far short of the end of the last request a cache may stop

# Words, with no credit for spaces and punctuation, of which one token can hold very many.
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # Japanese, Chinese and Korean
_WORD = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\W_{_UNSPACED}]{{1,16}}")


class PromptCut(ModelError):
    read_tokens: int  # the server's window holds at least this many


async def check(request: Request, usage: TokenUsage) -> None:
    """Raises `PromptCut` if the server cannot have read all of the request."""
    read = usage.total - usage.output_tokens
    if usage.estimated or read < LEAST_WINDOW:
        return
    preamble = [request.system_prompt or "", *(tool.description for tool in request.tools)]
    estimate = sum(turn.tokens for turn in request.turns) + sum(map(len, preamble)) // TOKEN_BYTES
    if read * 2 < estimate and (cut := await asyncio.to_thread(_find_cut, preamble, request.turns, usage)):
        raise cut


def _find_cut(preamble: list[str], turns: Sequence[Turn], usage: TokenUsage) -> PromptCut | None:
    read = usage.total - usage.output_tokens
    last_reply = max((at for at, turn in enumerate(turns) if isinstance(turn, Reply)), default=0)
    fixed, old = _fewest_tokens(preamble), _fewest_tokens(_texts(turns[:last_reply]))
    new = _fewest_tokens(_texts(turns[last_reply:]))
    if read >= fixed + old + new:
        return None
    is_size_of_new = new <= read <= sum(turn.tokens for turn in turns[last_reply:]) + CACHE_BLOCK_TOKENS
    if is_size_of_new and not (usage.cache_read_tokens or _is_size_of_a_window(read)):
        return None  # some servers count only what their cache did not hold
    cut = PromptCut(
        "context_overflow",
        f"The model's server read only {read} tokens of a request of over {fixed + old + new}, and cut the "
        "rest without an error. Raise the server's context length (OLLAMA_CONTEXT_LENGTH in Ollama), or "
        "lower the agent's context_window to match it.",
        # Ollama may keep only half of its window. If the preamble fills all of it, no trimming helps.
        "trim" if fixed < 2 * read else "none",
    )
    cut.read_tokens = read
    return cut


def _is_size_of_a_window(tokens: int) -> bool:
    """A power of two, and the few tokens that Ollama keeps from the start."""
    return tokens - (1 << (tokens.bit_length() - 1)) <= 4


def _texts(turns: Iterable[Turn]) -> Iterator[str]:
    """Without thinking and images, which a server may rightly drop."""
    return (text_of(part) for turn in turns for part in parts_of(turn) if isinstance(part, Text | ToolUse))


def _fewest_tokens(texts: Iterable[str]) -> int:
    # One match at a time, since a single call over a long text would hold the GIL.
    return sum(1 for text in texts for _ in _WORD.finditer(text)) * 3 // 4
