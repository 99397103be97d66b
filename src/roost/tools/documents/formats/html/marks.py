"""The Markdown around text that is hidden, struck, raised or lowered."""

from contextlib import AbstractContextManager, ExitStack, nullcontext

from roost.tools.documents.formats.html.lines import Lines, Mark
from roost.tools.documents.formats.html.styles import Style, is_hidden

_STRUCK = ("del", "s", "strike")
_NO_MARKS = nullcontext()


def marks(lines: Lines, tag: str, style: Style) -> AbstractContextManager[object]:
    if not style and tag not in ("sup", "sub", *_STRUCK):
        return _NO_MARKS
    stack = ExitStack()
    if is_hidden(style) and tag not in ("html", "body"):  # a script shows these once it has loaded
        stack.enter_context(lines.marked(Mark("[Hidden: ", "]")))
    if "line-through" in style.get("text-decoration", "line-through" if tag in _STRUCK else ""):
        stack.enter_context(lines.marked(Mark("~~", "~~")))
    if tag == "sup" or style.get("vertical-align") == "super":
        stack.enter_context(lines.marked(Mark("^(", ")", nests=True)))
    if tag == "sub" or style.get("vertical-align") == "sub":
        stack.enter_context(lines.marked(Mark("_(", ")", nests=True)))
    return stack
