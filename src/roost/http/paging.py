"""The query parameters that lists share."""

from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Request
from pydantic import TypeAdapter, ValidationError

from roost.db.paging import DEFAULT_LIMIT, PageQuery
from roost.protocol.base import Metadata, NoNul, Order
from roost.protocol.errors import InvalidRequest

_METADATA: TypeAdapter[dict[str, str]] = TypeAdapter(Metadata)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=200)] = DEFAULT_LIMIT,
    order: Order = "desc",
    after: Annotated[UUID | None, Query(description="The `next_cursor` of a page")] = None,
    before: Annotated[UUID | None, Query(description="The `prev_cursor` of a page")] = None,
) -> PageQuery:
    if after and before:
        raise InvalidRequest("Give after or before, not both.")
    return PageQuery(limit, order, after, before)


Paging = Annotated[PageQuery, Depends(_paging)]
Search = Annotated[
    Annotated[str, NoNul] | None,
    Query(min_length=1, max_length=200, description="Part of the name or the id, in either case"),
]


async def metadata_filter(request: Request) -> dict[str, str]:
    """The `metadata[key]=value` pairs of the query."""
    pairs: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if name.partition("[")[0] != "metadata":
            continue
        if not name.endswith("]"):
            raise InvalidRequest("metadata: write each filter as metadata[key]=value")
        if pairs.setdefault(name[len("metadata[") : -1], value) != value:
            raise InvalidRequest("metadata: one key is given two values")
    try:
        return _METADATA.validate_python(pairs)
    except ValidationError as error:
        raise InvalidRequest(f"metadata: {error.errors()[0]['msg']}") from None


MetadataFilter = Annotated[dict[str, str], Depends(metadata_filter)]
