"""What a fallback lacks for the next reply, compared with the agent's first model."""

from roost.engine.context import compaction, window
from roost.engine.state import State
from roost.engine.turns import Image, Results, Turn, parts_of
from roost.protocol.config import Config

MOST_WINDOWS = 8  # a conversation that fills more of a fallback's windows would take too many summaries


def is_smaller(fallback: Config, first: Config) -> bool:
    return fallback.model.context_window < first.model.context_window


def needs_summary(state: State, fallback: Config, first: Config) -> bool:
    return is_smaller(fallback, first) and compaction.is_due(state, fallback)


def is_beyond_summaries(state: State, fallback: Config, first: Config) -> bool:
    """Whether summaries are not worth starting: there is too much, or what they must leave does not fit."""
    if not is_smaller(fallback, first):
        return False
    state = state._replace(unread=state.unread[:1])  # later messages can be left to later replies
    size = fallback.model.context_window
    kept = window.preamble_tokens(state, fallback) + window.tokens(_unanswered(state))
    is_hopeless = kept > size or window.input_tokens(state, fallback) > size * MOST_WINDOWS
    return is_hopeless and not window.fits(state, fallback)


def misses_images(state: State, fallback: Config, first: Config) -> bool:
    """Only images that no reply has seen count. What mattered in older ones is in the replies to them."""
    if fallback.model.image_input == "supported" or first.model.image_input != "supported":
        return False
    return any(isinstance(part, Image) for turn in _unanswered(state) for part in parts_of(turn))


def _unanswered(state: State) -> list[Turn]:
    return [*(turn for turn in state.history[-1:] if isinstance(turn, Results)), *state.unread]
