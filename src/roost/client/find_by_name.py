"""Finding a thing by its name, which the server does not keep unique."""

from typing import TypeVar

from roost.client.endpoint import Endpoint, Id
from roost.client.errors import Conflict, NotFound
from roost.client.feeds import items
from roost.client.sync_async import M
from roost.protocol.agents import Agent
from roost.protocol.packages import Package
from roost.protocol.people import Workspace

MAX_SEARCH_CHARS = 200

Named = TypeVar("Named", bound=Agent | Package | Workspace)


async def find(at: Endpoint[M], kind: type[Named], noun: str, wanted: Id) -> Named:
    name = str(wanted)
    alike = items(at.pages(kind, {"search": name[:MAX_SEARCH_CHARS] or None}))
    found = [each async for each in alike if name == each.name or name.lower() == str(each.id)]
    if not found:
        raise NotFound(f'No {noun} is named "{name}".')
    if len(found) > 1:
        ids = ", ".join(str(each.id) for each in found[:5])
        raise Conflict(f'{len(found)} {noun}s are named "{name}". Use an id instead: {ids}')
    return found[0]
