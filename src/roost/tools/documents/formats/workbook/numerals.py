"""The Japanese numerals of the number formats [DBNum1], [DBNum2] and [DBNum3]."""

import re

_DIGITS = {1: "〇一二三四五六七八九", 2: "〇壱弐参四伍六七八九", 3: "０１２３４５６７８９"}
_PLACES = {1: ("", "十", "百", "千"), 2: ("", "拾", "百", "阡")}
_MYRIADS = {1: ("", "万", "億", "兆"), 2: ("", "萬", "億", "兆")}
_WHOLE_NUMBER = re.compile(r"(?<![\d.])[1-9]\d{0,15}(?!\d)")


def japanese(text: str, style: int, is_counted: bool) -> str:
    """Counted, 15 is 十五. Otherwise it is written digit by digit, as 一五."""
    if is_counted and style in _PLACES:
        text = _WHOLE_NUMBER.sub(lambda found: _counted(int(found[0]), style), text)
    return text.translate(str.maketrans("0123456789", _DIGITS[style]))


def _counted(number: int, style: int) -> str:
    text = ""
    for myriad in _MYRIADS[style]:
        number, group = divmod(number, 10_000)
        text = myriad + text if group else text
        for place in _PLACES[style]:
            group, digit = divmod(group, 10)
            if digit:
                text = f"{'' if digit == 1 and place and style == 1 else digit}{place}{text}"
    return text
