"""Removes the session's secrets from what a source returns. This is done before anything is cut short."""

import orjson

from roost.protocol.forms import Form
from roost.security.redaction import Redactor
from roost.tools.source import Catalog, Offer, Output


def output(redactor: Redactor, found: Output) -> Output:
    pieces = [_piece(redactor, piece) for piece in found.pieces]
    return Output(pieces, found.is_error, [redactor.text(note) for note in found.notes])


def catalog(redactor: Redactor, found: Catalog) -> Catalog:
    offers = found.offers
    if redactor.finds("\n".join(_whole(offer) for offer in offers)):
        offers = tuple(_offer(redactor, offer) for offer in offers)
    instructions = found.instructions and redactor.text(found.instructions)
    return Catalog(offers, tuple(map(redactor.text, found.problems)), instructions)


def form(redactor: Redactor, asked: Form) -> Form:
    return Form.model_validate(redactor.definition(asked.model_dump())) if redactor else asked


def _piece(redactor: Redactor, piece: str | bytes) -> str | bytes:
    if isinstance(piece, str):
        return redactor.text(piece)
    holds_secret = redactor.long_only.finds(piece.decode("latin-1"))
    return "[An image was left out. It holds a secret.]" if holds_secret else piece


def _whole(offer: Offer) -> str:
    return f"{offer.name}\n{offer.description}\n{offer.schema.decode(errors='replace')}"


def _offer(redactor: Redactor, offer: Offer) -> Offer:
    try:
        schema = orjson.dumps(redactor.definition(orjson.loads(offer.schema)))
    except ValueError:  # cut for its size, so its tool is left out anyway
        schema = offer.schema
    return Offer(redactor.long_only.text(offer.name), redactor.text(offer.description), schema)
