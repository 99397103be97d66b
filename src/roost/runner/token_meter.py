"""Counts the tokens of one model request, and estimates those that the provider does not report."""

from collections.abc import Callable

from roost.engine.turns import TOKEN_BYTES, utf8_bytes
from roost.models.call import UsageWatcher, Watcher
from roost.protocol.messages import TokenUsage


class TokenMeter:
    """A `Watcher` that measures the reply, and passes each piece on to another watcher."""

    def __init__(self, estimate_input: Callable[[], int], watcher: Watcher | None) -> None:
        self._estimate_input = estimate_input
        self._watcher = watcher or UsageWatcher()
        self._reported = TokenUsage()
        self._written_bytes = 0

    def text(self, index: int, text: str) -> None:
        self._written_bytes += utf8_bytes(text)
        self._watcher.text(index, text)

    def thinking(self, index: int, text: str) -> None:
        self._written_bytes += utf8_bytes(text)
        self._watcher.thinking(index, text)

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        self._written_bytes += utf8_bytes(arguments or name)
        self._watcher.tool_call(index, name, arguments)

    def usage(self, usage: TokenUsage) -> None:
        self._reported = usage
        self._watcher.usage(usage)

    @property
    def has_counted(self) -> bool:
        """Whether any text or any count has arrived."""
        return bool(self._written_bytes or self._reported.total)

    def tokens(self, is_whole: bool) -> TokenUsage:
        """`is_whole` says that the provider wrote the reply to its end, so its counts are final."""
        reported, estimates = self._reported, {}
        if reported.total == reported.output_tokens:
            estimates["input_tokens"] = self._estimate_input()
        # Anthropic's stream opens with a small count of output, and gives the real one only at its end.
        written = -(-self._written_bytes // TOKEN_BYTES)
        if written > reported.output_tokens and not (is_whole and reported.output_tokens):
            estimates["output_tokens"] = written
        return reported.model_copy(update={**estimates, "estimated": True}) if estimates else reported
