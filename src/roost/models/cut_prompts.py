"""Notices a server that cut a request to fit its window and said nothing, as Ollama does.

The only sign is a count of input that is too low. A false alarm would cost the session its older turns,
so the count must be lower than any tokenizer could make it, and no cache may explain it.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from roost.engine.turns import TOKEN_BYTES, Reply, Text, ToolUse, Turn, parts_of, text_of
from roost.models.call import ModelError, Request
from roost.protocol.messages import TokenUsage

LEAST_WINDOW = 1000  # half of Ollama's smallest. A lower count is a placeholder, or leaves out the cache
CACHE_BLOCK_TOKENS = 256  # how far short of the end of the last request a cache may stop

# Words, with no credit for spaces and punctuation, of which one token can hold very many.
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # Japanese, Chinese and Korean
_ASCII_SIGNS = r"\x00-/:-@\[-`{-\x7f"
# A word goes on through more than `\w`, which leaves out accents and the vowels of Hindi and Thai.
_WORD = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\W_{_UNSPACED}][^\s{_ASCII_SIGNS}{_UNSPACED}]{{0,15}}")


class PromptCut(ModelError):
    read_tokens: int  # the server's window holds at least this many
    is_certain: bool  # if not, the same request must be sent again to tell


@dataclass(slots=True)
class CutCheck:
    """Judges the counts that one model gives in one call.

    Some servers count only what their cache did not hold. Sent the same request again, such a server gives
    another count, while one that cuts gives the same.
    """

    _doubted: int | None = None
    _has_cut: bool = False

    async def check(self, request: Request, usage: TokenUsage) -> None:
        """Raises `PromptCut` if the server may not have read all of the request."""
        doubted, self._doubted = self._doubted, None
        read = usage.total - usage.output_tokens
        if usage.estimated or read < LEAST_WINDOW or doubted not in (None, read):
            return
        preamble = (request.system_prompt or "", *(tool.description for tool in request.tools))
        estimate = sum(turn.tokens for turn in request.turns) + sum(map(len, preamble)) // TOKEN_BYTES
        if read * 2 < estimate and (cut := await asyncio.to_thread(_find_cut, request, usage)):
            cut.is_certain = self._has_cut = self._has_cut or cut.is_certain or doubted == read
            self._doubted = None if cut.is_certain else read
            raise cut


def _find_cut(request: Request, usage: TokenUsage) -> PromptCut | None:
    turns, read = request.turns, usage.total - usage.output_tokens
    # A gateway that counts for itself may leave out tools and calls, but seldom arrives at a window's size.
    is_window = _is_size_of_a_window(read)
    described = (tool.description for tool in request.tools if is_window)
    fixed = _fewest_tokens((request.system_prompt or "", *described))
    # A cache holds the reply that the server wrote, or else the request before it.
    answered = max((at + 1 for at, turn in enumerate(turns) if isinstance(turn, Reply)), default=0)
    old, new = (_fewest_tokens(_texts(each, is_window)) for each in (turns[:answered], turns[answered:]))
    if read >= fixed + old + new:
        return None
    most_new = sum(turn.tokens for turn in turns[max(answered - 1, 0) :]) + CACHE_BLOCK_TOKENS
    if new <= read <= most_new and not (usage.cache_read_tokens or is_window):
        return None  # the usual count of a server that leaves out its cache, so not worth a second request
    cut = PromptCut(
        "context_overflow",
        f"The model's server read only {read} tokens of a request of over {fixed + old + new}, and cut the "
        "rest without an error. Raise the server's context length (OLLAMA_CONTEXT_LENGTH in Ollama), or "
        "lower the agent's context_window to match it.",
        # Ollama may keep only half of its window. If the preamble fills all of it, no trimming helps.
        "trim" if fixed < 2 * read else "none",
    )
    cut.read_tokens, cut.is_certain = read, is_window and read < new
    return cut


def _is_size_of_a_window(tokens: int) -> bool:
    """A power of two, and the few tokens that Ollama keeps from the start."""
    return tokens - (1 << (tokens.bit_length() - 1)) <= 4


def _texts(turns: Iterable[Turn], with_calls: bool) -> Iterator[str]:
    """Without thinking and images, which a server may rightly drop."""
    kinds = (Text, ToolUse) if with_calls else (Text,)
    return (text_of(part) for turn in turns for part in parts_of(turn) if isinstance(part, kinds))


def _fewest_tokens(texts: Iterable[str]) -> int:
    # One match at a time, since a single call over a long text would hold the GIL.
    return sum(1 for text in texts for _ in _WORD.finditer(text)) * 3 // 4
