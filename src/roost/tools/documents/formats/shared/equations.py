"""Office's equations (ECMA-376, part 1, 22.1) on one line, such as `x=(-b±√(b^2-4ac))/(2a)`."""

import re
from collections.abc import Iterator

from roost.tools.documents.formats.shared import markdown
from roost.tools.documents.formats.shared.ooxml import Element

_ONE_TERM = re.compile(r"\d+(\.\d+)?|.|\([^()]*\)")
_OFF = ("0", "false", "off", "noStrike")
_BEFORE_A_TERM = "=+-−±∓<>≤≥≠≈→×·⋅,;:([{ "
_AFTER_A_TERM = "=+-−±∓<>≤≥≠≈→×·⋅,;:)]} "


def text(omath: Element) -> str:
    """Takes an `oMath`, an `oMathPara` or any part of one."""
    if equations := omath.findall("{*}oMath"):
        return "; ".join(map(text, equations))
    terms = [(kind, term) for kind, term in _terms(omath) if term]
    written = []
    for at, (kind, term) in enumerate(terms):
        last_kind, last = terms[at - 1] if at else ("r", " ")
        following = terms[at + 1][1] if at + 1 < len(terms) else " "
        if kind == "f" and (last[-1] not in _BEFORE_A_TERM or following[0] not in _AFTER_A_TERM):
            term = f"({term})"
        # Without a space, x squared times 3 would be x^23.
        is_apart = not {kind, last_kind} <= {"r", "d"}
        if is_apart and last[-1] not in _BEFORE_A_TERM and term[0] not in _AFTER_A_TERM:
            written.append(" ")
        written.append(term)
    return "".join(written).strip()


def _terms(parent: Element) -> Iterator[tuple[str, str]]:
    for child in parent.iterchildren("{*}*"):
        kind = str(child.tag).rpartition("}")[2]
        if kind in ("ins", "moveTo"):
            yield from _terms(child)
        elif kind not in ("del", "moveFrom") and not kind.endswith("Pr"):
            is_deleted = child.find(f"{{*}}{kind}Pr/{{*}}ctrlPr/{{*}}del") is not None
            if term := _term(kind, child):
                yield kind, "" if is_deleted and not any(map(str.isalnum, term)) else term


def _term(kind: str, element: Element) -> str:
    def part(name: str) -> str:
        found = element.find(f"{{*}}{name}")
        return "" if found is None else text(found)

    def parts(parent: Element) -> Iterator[str]:
        return map(text, parent.iterchildren("{*}e"))

    def setting(name: str, default: str) -> str:
        found = element.find(f"{{*}}{kind}Pr/{{*}}{name}")
        return default if found is None else _value(found)

    def scripts() -> str:
        return _script("_", part("sub")) + _script("^", part("sup"))

    match kind:
        case "r":
            return _run(element)
        case "t":
            return element.text or ""
        case "f":
            between = " atop " if setting("type", "bar") == "noBar" else "/"
            return _grouped(part("num")) + between + _grouped(part("den"))
        case "sSub" | "sSup" | "sSubSup":
            base = part("e")
            return (base if base.isalpha() else _grouped(base)) + scripts()
        case "sPre":
            return f"({scripts()}){_grouped(part('e'))}"
        case "rad":
            degree = part("deg") if setting("degHide", "0") in _OFF else ""
            return f"root({degree}, {part('e')})" if degree else f"√{_grouped(part('e'))}"
        case "nary":
            return f"{setting('chr', '∫')}{scripts()} {_grouped(part('e'))}"
        case "d":
            return (
                setting("begChr", "(") + setting("sepChr", "|").join(parts(element)) + setting("endChr", ")")
            )
        case "func":
            argument = part("e")
            return part("fName") + (argument if _is_bracketed(argument) else f"({argument})")
        case "limLow" | "limUpp":
            return part("e") + _script("_" if kind == "limLow" else "^", part("lim"))
        case "acc":
            return _grouped(part("e")) + setting("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return f"{'overline' if setting('pos', 'bot') == 'top' else 'underline'}({part('e')})"
        case "groupChr":
            return f"{setting('chr', '⏟')}({part('e')})"
        case "m":
            return f"[{'; '.join(', '.join(parts(row)) for row in element.iterchildren('{*}mr'))}]"
        case "eqArr":
            return "; ".join(parts(element)).replace("&", "")  # it marks where the rows line up
        case "phant" if setting("show", "1") in _OFF:
            return ""
        case "borderBox" if any(
            setting(each, "0") not in _OFF for each in ("strikeH", "strikeBLTR", "strikeTLBR")
        ):
            return markdown.struck(part("e"))
    return text(element)


def _run(run: Element) -> str:
    def is_on(name: str) -> bool:
        return any(_value(each) not in _OFF for each in run.iterfind(f"{{*}}rPr/{{*}}{name}"))

    if is_on("vanish"):
        return ""
    written = "".join(
        each.text or ""
        for each in run.xpath("*[local-name()='t'] | *[local-name()='ins']/*[local-name()='t']")
    )
    on_a_slide = any(each.get("strike", "0") not in _OFF for each in run.iterchildren("{*}rPr"))
    return markdown.struck(written) if on_a_slide or is_on("strike") or is_on("dstrike") else written


def _value(element: Element) -> str:
    return next((value for name, value in element.items() if name.endswith("val")), "")


def _script(sign: str, term: str) -> str:
    return sign + _grouped(term) if term else ""


def _grouped(term: str) -> str:
    return term if not term or _ONE_TERM.fullmatch(term) or _is_bracketed(term) else f"({term})"


def _is_bracketed(term: str) -> bool:
    """True for `(a+(b))`, and not for `(a)+(b)`."""
    depth = 0
    for at, character in enumerate(term):
        depth += (character == "(") - (character == ")")
        if depth <= 0:
            return 0 < at == len(term) - 1
    return False
