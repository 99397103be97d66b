"""Keeping a request within the model's context window, so that no session is ever too long to go on."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from roost.engine import model_view, reminders
from roost.engine.changes import run_id
from roost.engine.context import backlog
from roost.engine.private_rows import InputCut, Row
from roost.engine.state import State
from roost.engine.turns import (
    IMAGE_CHARS,
    TOKEN_BYTES,
    Content,
    Reply,
    ReplyPart,
    Results,
    Text,
    ToolUse,
    Turn,
    UserTurn,
    parts_of,
    text_of,
)
from roost.protocol.config import Config, Model
from roost.protocol.events import ContextTrimmed

MAX_BYTES = 16 * 1024 * 1024  # of a request's turns as JSON, whatever the window and the provider's count
SHORTEST_EXCERPT = 200
GAP = Text("[Earlier parts of this conversation were left out to fit your context window.]")
MESSAGE_ID_PREFIX = "message_"

AnyTurn = TypeVar("AnyTurn", bound=Turn)


def is_full(state: State, model: Model) -> bool:
    """Whether to trim before sending, since some servers cut a long request silently rather than refuse it.

    The estimate of unread text is on the high side, so it counts only where it is twice the window.
    """
    return max(state.tokens, tokens(state.unread) // 2) > _most_input(model) or is_too_large(state)


def fits(state: State, config: Config) -> bool:
    """Whether the next request leaves room for a reply, even by the high estimate."""
    return input_tokens(state, config) <= _most_input(config.model) and not is_too_large(state)


def is_too_large(state: State) -> bool:
    return sent_bytes(state) > MAX_BYTES


def sent_bytes(state: State) -> int:
    return state.history_bytes + _bytes(state.summary + state.unread)


def batch(state: State, config: Config) -> list[Row]:
    """Defers the unread messages that would take a request past half of its window."""
    if len(state.unread) < 2:
        return []
    room, byte_room = (config.model.context_window - preamble_tokens(state, config)) // 2, backlog.MAX_BYTES
    for count, message in enumerate(state.unread):
        room -= message.whole_size // TOKEN_BYTES or message.tokens
        byte_room -= message.whole_size or message.size
        if room < 0 or byte_room < 0:
            return backlog.keep_first(state, max(count, 1))
    return []


def input_tokens(state: State, config: Config) -> int:
    """What the provider has counted, and an estimate of the rest."""
    uncounted: list[Turn] = [*state.unread]
    for turn in reversed(state.history):
        if state.tokens and isinstance(turn, Reply):
            break
        uncounted.append(turn)
    return tokens(uncounted) + (state.tokens or preamble_tokens(state, config) + tokens(state.summary))


def preamble_tokens(state: State, config: Config) -> int:
    preamble = (
        model_view.system_prompt(state, config) or "",
        *(tool.model_dump_json(exclude={"instructions"}) for tool in model_view.tools(state)),
    )
    return tokens([UserTurn(0, tuple(map(Text, preamble)))])


def sent(state: State) -> tuple[Turn, ...]:
    return (*state.summary, *state.history, *state.unread)


def max_tokens(state: State, config: Config) -> int:
    """The most output that still fits."""
    room = config.model.context_window - input_tokens(state, config)
    return max(min(config.model.max_tokens, room), _least_output(config.model))


def shrink(state: State, model: Model) -> list[Row]:
    """Trims. If that would cut one of several unread messages, defers the later half of them instead."""
    event = _trim(state, model)
    left = trimmed(state, event).unread if event else state.unread
    cut = tuple(
        message.seq for message, short in zip(state.unread, left, strict=True) if short is not message
    )
    if (cut or not event) and (deferring := backlog.keep_first(state, len(state.unread) // 2)):
        return deferring
    if not event:
        return []
    # Some models take no tools at all, so an agent that has none gets no tool to read the rest.
    return [event, InputCut(seqs=cut)] if cut and model_view.tools(state) and not state.replay else [event]


def with_reading_notes(state: State, record: InputCut) -> State:
    def noted(message: UserTurn) -> UserTurn:
        note = Text(
            "[This message was too long to show whole. To read the rest, call builtin__results__read "
            f'with call_id "{MESSAGE_ID_PREFIX}{message.seq}".]'
        )
        return message if note in message.parts else UserTurn(message.seq, (*message.parts, note))

    unread = (noted(message) if message.seq in record.seqs else message for message in state.unread)
    return state._replace(unread=tuple(unread), has_kept_results=True)


def _trim(state: State, model: Model) -> ContextTrimmed | None:
    """Halve the conversation by its oldest turns. If what is left cannot fit, cut its long texts too.

    Returns None when there is no more to take away.
    """
    whole = _size(state)
    budget = min(whole // 2, model.context_window * 2)
    start = oldest_to_keep(state, budget - _chars(state.summary), _chars)
    through_seq = state.history[start - 1].seq if start else 0
    event = ContextTrimmed(run_id=run_id(state), through_seq=through_seq, max_chars=whole)
    rest = trimmed(state, event)
    if _size(rest) < whole and tokens(sent(rest)) <= _most_input(model):
        return event
    while (size := _size(trimmed(state, event))) > budget and event.max_chars > SHORTEST_EXCERPT:
        event = event.model_copy(update={"max_chars": max(event.max_chars * 3 // 4, SHORTEST_EXCERPT)})
    return event if size < whole else None


def drop_unanswered(state: State, model: Model) -> list[Row]:
    """The last resort, when what the model has yet to answer is refused even with every text cut short.

    It would be refused with every later message too, so the results go. Only a replay, which defers
    nothing, can still have several unread messages here, and keeps the newest.
    """
    turns, budget = (*state.history, *state.unread), _most_input(model) // 2
    if not state.unread or tokens(turns) <= budget:
        return []
    start = len(turns) - 1
    size = tokens([turns[start]])
    while start > len(state.history) and (size := size + tokens([turns[start - 1]])) <= budget:
        start -= 1
    if not start:
        return []
    event = ContextTrimmed(run_id=run_id(state), through_seq=turns[start - 1].seq, max_chars=_size(state))
    return [event] if _size(trimmed(state, event)) < _size(state) else []


def trimmed(state: State, event: ContextTrimmed) -> State:
    if any(message.seq == event.through_seq for message in state.unread):
        gone = tuple(message for message in state.unread if message.seq <= event.through_seq)
        state = state._replace(history=(*state.history, *gone), unread=state.unread[len(gone) :])
    count = count_through(state, event.through_seq)
    kept = (UserTurn(event.seq, (GAP,)), *after(state, count)) if count else state.history
    return state._replace(
        summary=tuple(cut_turn(message, event.max_chars) for message in state.summary),
        history=tuple(cut_turn(turn, event.max_chars) for turn in kept),
        unread=tuple(cut_turn(message, event.max_chars) for message in state.unread),
        tokens=0,
    )


def newest(state: State, size: int) -> tuple[Turn, ...]:
    """The latest turns of the history that fit in `size` bytes."""
    start = oldest_to_keep(state, size, _bytes)
    return (UserTurn(0, (GAP,)), *after(state, start)) if start else state.history


def count_through(state: State, seq: int) -> int:
    return next((at + 1 for at, turn in enumerate(state.history) if turn.seq == seq), 0)


def after(state: State, count: int) -> tuple[Turn, ...]:
    """The history without its oldest turns. In a long run of calls, the message that began it stays."""
    kept = state.history[count:]
    asked = [turn for turn in state.history[:count] if _is_message(turn)][-1:]
    task = asked if _owes_results(state) and not any(map(_is_message, kept)) else []
    return (*task, *kept)


def _is_message(turn: Turn) -> bool:
    return isinstance(turn, UserTurn) and not reminders.is_reminder(turn)


def _least_output(model: Model) -> int:
    return max(min(model.max_tokens, model.context_window // 8, 4096), 1)


def _most_input(model: Model) -> int:
    return model.context_window - _least_output(model)


def _owes_results(state: State) -> bool:
    return bool(state.history) and isinstance(state.history[-1], Results)


def oldest_to_keep(state: State, budget: int, measure: Callable[[Iterable[Turn]], int]) -> int:
    """The index of the oldest turn that fits in `budget`.

    A cut never separates a call from its result, and never takes what the model has yet to answer.
    """
    start = len(state.history) - (2 if _owes_results(state) else 0)
    size = measure((*state.history[start:], *state.unread))
    for at in reversed(range(start)):
        size += measure([state.history[at]])
        if size > budget:
            break
        if not isinstance(state.history[at], Results):
            start = at
    return start


def _chars(turns: Iterable[Turn]) -> int:
    return sum(len(text_of(part)) for turn in turns for part in parts_of(turn))


def _bytes(turns: Iterable[Turn]) -> int:
    return sum(turn.size for turn in turns)


def tokens(turns: Iterable[Turn]) -> int:
    return sum(turn.tokens for turn in turns)


def _size(state: State) -> int:
    return _chars(sent(state))


def cut_turn(turn: AnyTurn, limit: int) -> AnyTurn:
    """Returns the same object if nothing in it is too long, so that it need not be measured again."""
    changed: dict[str, Any]
    match turn:
        case UserTurn():
            changed = {"parts": _cut(turn.parts, limit)}
        case Reply():
            changed = {"parts": tuple(_cut_reply_part(part, limit) for part in turn.parts)}
        case Results():
            changed = {
                "results": tuple(replace(result, parts=_cut(result.parts, limit)) for result in turn.results)
            }
    short = replace(turn, **changed)
    return turn if short == turn else short


def _cut_reply_part(part: ReplyPart, limit: int) -> ReplyPart:
    match part:
        case Text():
            return Text(excerpt(part.text, limit))
        case ToolUse():
            return replace(part, arguments=_cut_strings(part.arguments, limit))
        case _:
            return part


def _cut_strings(value: Any, limit: int) -> Any:
    match value:
        case str():
            return excerpt(value, limit)
        case list():
            return [_cut_strings(each, limit) for each in value]
        case dict():
            return {key: _cut_strings(each, limit) for key, each in value.items()}
        case _:
            return value


def _cut(parts: tuple[Content, ...], limit: int) -> tuple[Content, ...]:
    no_image = Text("[An image was left out to fit your context window.]")
    return tuple(
        Text(excerpt(part.text, limit))
        if isinstance(part, Text)
        else part
        if limit >= IMAGE_CHARS
        else no_image
        for part in parts
    )


def excerpt(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    mark = "\n[The middle of this text was left out to fit your context window.]\n"
    half = (limit - len(mark)) // 2
    return text[:half] + mark + text[-half:]
