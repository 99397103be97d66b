r"""Estimates what patterns cost to compile, so that costly ones are refused without compiling them.

The library writes out a counted repeat, so `\p{L}{1,200}` costs 200 times as much as `\p{L}`.
A pattern that the estimate misses is stopped by the checker's limits.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from roost.tools.failure import Failure

MAX_COST = 500_000
UNICODE_CLASS_COST = 500  # \p{L}, which compiles to about 50 KB
WIDE_CLASS_COST = 15  # any other class that goes beyond ASCII, such as . or [^a]
ASCII_COST = 2
FOLDING_COST = 10_000  # of finding the other cases of a class that may be large, after (?i)
WRITTEN_COST = 10  # of each character of a pattern's own text

_TOKEN = re.compile(
    r"""(?P<count> \{ \s*+ (?P<least>\d*+) \s*+ (?: , \s*+ (?P<most>\d*+) \s*+ )? \} )
      | (?P<opens> \( (?: \?<?[:=!] )? )
      | (?P<closes> \) )
      | (?P<operator> [|?*+^$] )
      | \[ (?: [^\]\\]++ | \\. )*+ \]?
      | \\[pPux] \{ [^}]*+ \}?
      | \\[pP]?.
      | .""",
    re.VERBOSE | re.DOTALL,
)
# One class and its count, such as ^.{0,65535}$. The library matches these by counting characters.
_ONE_CLASS = re.compile(r"\^(\.|\\[dDsSwW]|\\[pP]\{[^}]*+\}|\[(?:[^\[\]\\]++|\\.)*+\])\{\d++(?:,\d++)?\}\$")
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]{0,8}i")
# A Unicode class, or a range that ends beyond ASCII.
_MAY_BE_LARGE = re.compile(r"\\[pP]|-(?:\\[uxU]|[^\x00-\x7f])")
_VERBOSE = re.compile(r"\(\?[a-zA-Z]{0,8}x")
# Group 1 is an escape, which stays.
_SPACES = re.compile(r"(\\.)|\s++", re.DOTALL)
_SPACES_AND_COMMENTS = re.compile(r"(\\.)|\s++|#[^\n]*+", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def check(schemas_json: Iterable[bytes]) -> None:
    """Raises Failure if the patterns of these schemas together cost too much."""
    left = MAX_COST
    for pattern in {pattern for each in schemas_json for pattern in _patterns(each)}:
        left -= WRITTEN_COST * len(pattern)
        if left < 0 or (left := left - _cost(pattern)) < 0:
            raise Failure(
                "The patterns are too costly to compile. Counted repeats cost most, above all those of"
                r" Unicode classes. Write \p{L}+ with a maxLength in place of \p{L}{1,200}."
            )


def _patterns(schema_json: bytes) -> Iterator[str]:
    try:
        waiting: list[Any] = [orjson.loads(schema_json)]
    except orjson.JSONDecodeError:
        return  # the check of the schema itself says so
    while waiting:
        if isinstance(value := waiting.pop(), list):
            waiting += value
        elif isinstance(value, dict):
            waiting += value.values()
            if isinstance(value.get("pattern"), str):
                yield value["pattern"]
            if isinstance(value.get("patternProperties"), dict):
                yield from value["patternProperties"]


def _cost(pattern: str) -> int:
    """After (?x), spaces and comments may stand between a class and its count.

    The flag may cover only a part of the pattern, so the costliest reading counts.
    """
    readings = {pattern}
    if _VERBOSE.search(pattern):
        readings |= {ignored.sub(r"\1", pattern) for ignored in (_SPACES, _SPACES_AND_COMMENTS)}
    return max(map(_cost_as_written, readings))


def _cost_as_written(pattern: str) -> int:
    if alone := _ONE_CLASS.fullmatch(pattern):
        return _class_cost(alone[1])
    folding = FOLDING_COST * len(_MAY_BE_LARGE.findall(pattern)) if _IGNORES_CASE.search(pattern) else 0
    groups, last = [0], 0  # the cost so far of each open group, and that of what a count would repeat
    for token in _TOKEN.finditer(pattern):
        if token["count"]:
            times = int((token["most"] or token["least"]).lstrip("0")[:9] or 1)
            groups[-1] += last * (times - 1)
            last = min(last * times, MAX_COST)
        elif token["opens"]:
            groups.append(0)
            last = 0
        elif token["closes"] and len(groups) > 1:
            last = min(groups.pop(), MAX_COST + 1)
            groups[-1] += last
        elif not token["operator"]:
            last = _class_cost(token[0])
            groups[-1] += last
    return sum(groups) + folding


def _class_cost(text: str) -> int:
    escaped = set(_ESCAPE.findall(text))
    if escaped & set("pP"):
        return UNICODE_CLASS_COST
    is_wide = text == "." or text.startswith("[^") or escaped & set("sSWDux") or not text.isascii()
    return WIDE_CLASS_COST if is_wide else ASCII_COST
