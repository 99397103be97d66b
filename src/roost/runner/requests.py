"""The request for a reply: built from a state to call the model, and again for whoever asks to see it."""

import asyncio
from uuid import UUID

from roost.engine import view
from roost.engine.state import State
from roost.engine.turns import Image, Turn, parts_of
from roost.models.call import Request
from roost.models.images import crowded_out
from roost.protocol.config import Config
from roost.storage.blobs import Blobs


async def build(blobs: Blobs, session_id: UUID, state: State, config: Config, max_tokens: int) -> Request:
    turns = view.turns(state)
    images, left_out = await _images(blobs, session_id, turns)
    return Request(
        model=config.model,
        system_prompt=config.system_prompt,
        tools=view.tools(state),
        turns=turns,
        images=images,
        crowded_out=left_out,
        max_tokens=max_tokens,
        cache_key=str(session_id),
    )


async def _images(blobs: Blobs, session_id: UUID, turns: list[Turn]) -> tuple[dict[str, bytes], int]:
    """Those that the request will carry, and how many older ones it has no room for."""
    parts = (part for turn in turns if not turn.is_plain for part in parts_of(turn))
    digests = [part.sha256 for part in parts if isinstance(part, Image)]
    if not digests:
        return {}, 0
    left_out = crowded_out(await blobs.image_sizes(session_id, digests))
    shown = list(set(digests[left_out:]))
    found = await asyncio.gather(*(blobs.image(session_id, each) for each in shown))
    return {digest: data for digest, data in zip(shown, found, strict=True) if data is not None}, left_out
