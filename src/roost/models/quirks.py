"""What is left out of a request, in any format, once a server has refused something in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from roost.engine.turns import Image, Reply, Turn, parts_of
from roost.models.call import Request
from roost.models.failures import ProviderError
from roost.models.plain_tools import plain

# The names of the extras that a server has refused. An extra is a choice that Roost makes unasked,
# which most servers take and a request can do without.
Refusals = frozenset[str]

IMAGES = "images"
OLDER_IMAGES = "older_images"
SCHEMAS = "schemas"
THOUGHTLESS_TURN = "thoughtless_turn"  # thinking that is switched on in a tool loop whose own was dropped

# These are caused by one session's content, so they are not remembered for other sessions.
OF_ONE_REQUEST = frozenset({IMAGES, OLDER_IMAGES, SCHEMAS, THOUGHTLESS_TURN})

_IN_ANY_FORMAT = {
    IMAGES: (
        r"image.{,40}(not|only) supported|not support.{,20}(image|vision|multimodal)|not a multimodal model"
        r"|(not|unable to|failed to) (process|load|decode) (input )?image|provided image is not valid"
        r"|invalid_(base64_)?image|image_parse_error|image_(file_)?too_(large|small)|empty_image_file"
        r"|unsupported_image|unknown variant .image_url|(required for|that support) image input"
        r"|at most \d+ image|too many images|image.{,40}exceeds?\b"
    ),
    SCHEMAS: (
        r"invalid schema for function|tools\.\d+.{,10}input_schema|function_declarations.{,10}parameters"
        r"|schema conversion failed|failed to parse grammar|unmarshal.{,120}\bparameters"
    ),
}


def refused_extras(
    reported: ProviderError, extras: Mapping[str, str], request: Request, refused: Refusals
) -> Refusals:
    """The extras that the error is about, and that the request still has."""
    named = {extra for extra, words in {**_IN_ANY_FORMAT, **extras}.items() if reported.says(words)}
    if not request.images:
        named.discard(IMAGES)
    if not request.tools:
        named.discard(SCHEMAS)
    # One bad image, early in a session, must not hide all that come after it.
    older_first = IMAGES in named and OLDER_IMAGES not in refused
    if older_first and request.crowded_out < _older_images(request) < _images(request.turns):
        named ^= {IMAGES, OLDER_IMAGES}
    return frozenset(named) - refused


def without(request: Request, refused: Refusals) -> Request:
    if OLDER_IMAGES in refused:
        request = replace(request, crowded_out=_older_images(request))
    if SCHEMAS in refused:
        request = replace(request, tools=[plain(tool) for tool in request.tools])
    return request


def _older_images(request: Request) -> int:
    """How many images came before the model's last reply."""
    last = max((at for at, turn in enumerate(request.turns) if isinstance(turn, Reply)), default=0)
    return _images(request.turns[:last])


def _images(turns: Sequence[Turn]) -> int:
    return sum(isinstance(part, Image) for turn in turns for part in parts_of(turn))
