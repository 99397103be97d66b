"""Token counts that a test can predict: four bytes of UTF-8 to a token, and 1,000 tokens to an image."""

from roost.testing.request import Request
from roost.testing.script import Reply, Thinking, Usage, text_of
from roost.testing.wire import encode

IMAGE_TOKENS = 1000


def _count(text: str) -> int:
    return (len(text.encode(errors="replace")) + 3) // 4


def input_tokens(request: Request) -> int:
    total = _count(request.system or "")
    if request.tools:
        total += len(encode(request.body["tools"])) // 4
    for entry in request.transcript:
        match entry:
            case ("image", _):
                total += IMAGE_TOKENS
            case ("call", name, arguments):
                total += _count(name) + len(encode(arguments)) // 4
            case (_, text):
                total += _count(text)
    return total


def estimate(prompt_tokens: int, reply: Reply) -> Usage:
    counts = [(block, _count(text_of(block))) for block in reply.blocks]
    return Usage(
        input=prompt_tokens,
        output=max(1, sum(count for _, count in counts)),
        thinking=sum(count for block, count in counts if isinstance(block, Thinking)),
    )
