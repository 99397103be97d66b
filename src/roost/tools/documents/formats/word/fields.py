"""Fields. Most keep the result that Word last showed, but some are drawn from their code alone."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from roost.tools.documents.formats.shared import symbols
from roost.tools.documents.formats.shared.elements import find
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.elements import attribute, integer, is_on, value

TICKED, UNTICKED = "☒", "☐"

_ARGUMENT = re.compile(r'"([^"]*)"|(\S+)')
_INVISIBLE = frozenset({"", "XE", "TC", "TA", "RD", "SET", "ASK", "NEXT", "NEXTIF", "SKIPIF", "ADVANCE"})
_INVISIBLE |= {"PRIVATE", "ADDIN", "PRINT", "FORMTEXT"}
_PAGE_FIELDS = {"PAGE": "[Page number]", "NUMPAGES": "[Page count]", "SECTIONPAGES": "[Page count]"}
_RUBY = re.compile(r"\\o(?:\\a[dlcr])?\(\\s\\(?:up|do) ?\d+\(([^()]*)\)[,;]([^()]*)\)", re.IGNORECASE)
_ENCLOSED = re.compile(r"\\o(?:\\ac)?\([○◯〇□△◇][,;]([^()]*)\)", re.IGNORECASE)
_FRACTION = re.compile(r"\\f\((\w+)[,;](\w+)\)", re.IGNORECASE)


@dataclass(slots=True)
class Field:
    form: Element | None = None  # the settings of a check box or a drop-down list
    code: list[str] = field(default_factory=list)
    link: str = ""  # of the text inside it
    is_replaced: bool = False  # its saved result is not shown

    @property
    def arguments(self) -> list[str]:
        return [quoted or bare for quoted, bare in _ARGUMENT.findall("".join(self.code))]

    @property
    def kind(self) -> str:
        return "".join(self.arguments[:1]).upper()

    @property
    def is_invisible(self) -> bool:
        return self.kind in _INVISIBLE or (self.kind == "SEQ" and "\\h" in self.arguments)

    @property
    def url(self) -> str:
        if self.kind != "HYPERLINK":
            return ""
        arguments = self.arguments
        pairs = pairwise(arguments)
        targets = (each for before, each in pairs if before not in ("\\l", "\\o", "\\t") and each[:1] != "\\")
        url, anchor = next(targets, "").replace("\\\\", "\\"), self._switch("\\l")
        return f"{url}#{anchor}" if url and anchor else url

    def drawn(self, *, is_on_every_page: bool) -> str | None:
        """What Word shows in place of a saved result. None if it shows that result."""
        rest = "".join(self.code).strip()[len(self.kind) :].strip()
        match self.kind:
            case "FORMCHECKBOX":
                state = find(self.form, "checkBox", "checked")
                state = find(self.form, "checkBox", "default") if state is None else state
                return TICKED if is_on(state) else UNTICKED
            case "FORMDROPDOWN" if (choices := find(self.form, "ddList")) is not None:
                entries = dict(enumerate(map(attribute, choices.iterchildren("{*}listEntry"))))
                return entries.get(integer(value(choices, "result") or value(choices, "default")))
            case "SYMBOL" if code := re.match(r"0[xX][0-9a-fA-F]{1,6}|[1-9][0-9]{0,6}", rest):
                return symbols.of_code(int(code[0], 0), self._switch("\\f"))
            case "MACROBUTTON" | "GOTOBUTTON":
                return "".join(rest.split(maxsplit=1)[1:])
            case "EQ":
                return _equation(rest)
        return _PAGE_FIELDS.get(self.kind) if is_on_every_page else None

    def _switch(self, letter: str) -> str:
        arguments = self.arguments
        return "".join(arguments[arguments.index(letter) + 1 :][:1]) if letter in arguments else ""


def _equation(code: str) -> str:
    """Japanese Word writes circled characters with this field, and older versions write ruby with it."""
    if ruby := _RUBY.search(code):
        return f"{ruby[2]}({ruby[1]})"
    if enclosed := _ENCLOSED.fullmatch(code):
        return f"({enclosed[1]})"
    if fraction := _FRACTION.fullmatch(code):
        return f"({fraction[1]}/{fraction[2]})"
    return f"[Equation: {code}]"


class OpenFields:
    """The fields that have begun and not yet ended. They nest, and may span paragraphs."""

    def __init__(self) -> None:
        self._all: list[Field] = []
        self._unseen: list[Field] = []  # those whose code, or replaced result, is being read

    @property
    def link(self) -> str:
        return self._all[-1].link if self._all else ""

    @property
    def in_code(self) -> Field | None:
        """The field that takes the text at this point, which is then not shown."""
        return self._unseen[-1] if self._unseen else None

    def begin(self, form: Element | None) -> None:
        self._all.append(Field(form, link=self.link))
        self._unseen.append(self._all[-1])

    def end_code(self) -> Field | None:
        """None if the innermost field's code has already ended."""
        if not self._all or self._all[-1] is not self.in_code or self._all[-1].is_replaced:
            return None
        ended = self._unseen.pop()
        ended.link = ended.url or ended.link
        return ended

    def skip_result(self) -> None:
        self._all[-1].is_replaced = True
        self._unseen.append(self._all[-1])

    def end(self) -> None:
        if self._all and self._all.pop() is self.in_code:
            self._unseen.pop()

    def end_paragraph(self) -> None:
        """Keeps a field that lost its end from hiding the rest. Only an IF has paragraphs in its code."""
        if self._unseen and "".join(self._unseen[0].code[:9]).lstrip()[:2].upper() != "IF":
            while self._unseen:
                self.end()
