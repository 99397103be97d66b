"""Asks the person at the terminal for approvals and for answers to forms."""

import re
import unicodedata
from string import ascii_lowercase

from rich.console import Group
from rich.segment import SegmentLines
from rich.table import Table
from rich.text import Text

from roost.cli.terminal import keyboard
from roost.cli.terminal.screen import out, say
from roost.client import UNSUPPORTED, Decline, Deny, events
from roost.engine.waits.answer_rules import InvalidAnswer, check_length, read_text
from roost.protocol.forms import Confirm, Question, Select, SelectData, TextField
from roost.transcript.escaping import escape_controls, escape_invisible, json_text, one_line

_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


class _Declined(Exception):
    """Its message is the person's reason."""


async def approve(call: events.ApprovalRequested) -> bool | Deny:
    out.line()
    tool = escape_invisible(call.tool)
    say(f"{escape_invisible(call.server)} wants to run {tool}", "bold yellow")
    lines = out.render_lines(Group(*(_argument(*each) for each in call.arguments.items())), pad=False)
    out.print(SegmentLines(lines, new_lines=True))
    if len(lines) > out.height - 3:
        say(f"The arguments of {tool} are {len(lines):,} lines. Scroll up to read them all.", "yellow")
    keyboard.discard_typeahead()
    while True:
        word, *reason = (await keyboard.read("Allow? [y/n] ")).split(maxsplit=1) or [""]
        match _YES_OR_NO.get(_plain(word)), reason:
            case True, []:
                return True
            case False, _:
                return Deny(reason[0] if reason else None)
        say("Type y, or n. A reason for the agent may follow the n.", "dim")


def _argument(name: str, value: object) -> Group:
    """Shows the argument in full.

    Each line is indented, so that a value cannot look like another argument.
    """
    is_text = isinstance(value, str) and "\n" in value
    lines = (str(value) if is_text else json_text(value, indent=2)).split("\n")
    grid = Table.grid()
    grid.add_column(width=4)
    grid.add_column(overflow="fold")
    grid.add_row("", Text("\n".join(map(escape_invisible, lines))))
    return Group(Text(f"  {escape_invisible(name)}:", "bold"), grid)


async def fill_in(asked: events.InputRequested) -> dict[str, object] | Decline:
    form = asked.request
    out.line()
    say(f"{one_line(form.server or 'The agent')} asks. To answer none of it, type /decline.", "bold yellow")
    keyboard.discard_typeahead()
    try:
        return {question.id: await _answer(question) for question in form.questions}
    except _Declined as declined:
        return Decline(str(declined) or None)


async def _answer(question: Question) -> object:
    out.line()
    if question.header:
        say(one_line(question.header), "dim")
    say(question.prompt + ("" if question.required else " (Enter skips)"), "bold")
    if isinstance(question.widget, Select):
        _show_options(question.widget.data)
    while True:
        try:
            return await _attempt(question)
        except InvalidAnswer as invalid:
            say(f"The answer {invalid}", "red")


async def _attempt(question: Question) -> object:
    match question.widget:
        case Select(data=select):
            return await _choose(question, select)
        case TextField():
            typed = await _read(question, "> ", escape_controls(str(question.default or "")))
            if typed and question.rules:
                read_text(question.rules, typed)
            return typed
        case Confirm():
            default = "" if question.default is None else "y" if question.default else "n"
            typed = await _read(question, "[y/n] ", default)
            if typed and _plain(typed) not in _YES_OR_NO:
                raise InvalidAnswer("must be y or n.")
            return typed and _YES_OR_NO[_plain(typed)]
    await _read(None, "A terminal cannot show this question. Enter tells the agent so. ")
    return UNSUPPORTED


async def _choose(question: Question, select: SelectData) -> list[str] | None:
    options = _options(select)
    default = question.default if isinstance(question.default, list) else []
    prompt = "Choose any, with spaces between: " if select.multiple else "Choose one: "
    typed = await _read(question, prompt, " ".join(key for key in options if options[key] in default))
    if typed is None:
        return None
    keys = list(dict.fromkeys(re.findall(r"[^\s,、]+", _plain(typed))))
    if not keys or set(keys) - options.keys() or (len(keys) > 1 and not select.multiple):
        first, last = next(iter(options)), next(reversed(options))
        raise InvalidAnswer(f"must be {'among' if select.multiple else 'one of'} {first} to {last}.")
    chosen = [label for key in keys if (label := options[key]) is not None]
    if len(chosen) < len(keys):
        if not (own := await _read(None, "Your own answer: ")):
            raise InvalidAnswer("must not be blank.")
        chosen = list(dict.fromkeys([*chosen, own]))
    if question.rules:
        check_length(question.rules, chosen, "choices")
    return chosen


def _options(select: SelectData) -> dict[str, str | None]:
    """Maps what to type to a label, or to None for the person's own answer.

    Letters are used if a label starts with a digit, where "2" would be ambiguous.
    """
    labels: list[str | None] = [option.label for option in select.options]
    if select.allow_other:
        labels.append(None)
    if any(option.label[:1].isdigit() for option in select.options):
        return {ascii_lowercase[n % 26] + str(n // 26 or ""): label for n, label in enumerate(labels)}
    return {str(number): label for number, label in enumerate(labels, 1)}


def _show_options(select: SelectData) -> None:
    about = {option.label: option.description for option in select.options}
    for key, label in _options(select).items():
        line = Text.assemble((f"  {key}. ", "cyan"), one_line("Something else" if label is None else label))
        if label and (description := about[label]):
            line.append(f"  {one_line(description)}", "dim")
        out.print(line)


async def _read(question: Question | None, prompt: str, default: str = "") -> str | None:
    """None if it was left blank."""
    typed = await keyboard.read(prompt, default=default)
    if declined := re.fullmatch(r"\s*/decline(\s.*)?", typed, re.DOTALL):
        raise _Declined((declined[1] or "").strip())
    if typed.strip():
        return typed
    if question and question.required:
        raise InvalidAnswer("is required.")
    return None


def _plain(typed: str) -> str:
    """A Japanese keyboard gives full-width letters and digits."""
    return unicodedata.normalize("NFKC", typed).strip().lower()
