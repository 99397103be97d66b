"""Routers that keep the API's conventions, and their answers."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_origin

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from roost.http.authentication import authenticate
from roost.http.bodies import JsonRequest
from roost.http.dependencies import services_of
from roost.http.paging import metadata_filter
from roost.http.throttle import Throttle
from roost.http.validation import BodyType, check_query
from roost.identity.callers import Caller
from roost.protocol.base import Wire

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
MAX_ANONYMOUS_BODY_BYTES = 32 * 1024
_NO_FIELDS = BodyType(Wire | None)


class OpenRoute(APIRoute):
    """Refuses every parameter and field that the endpoint does not declare. It needs no bearer token."""

    async def identify(self, request: Request) -> Caller | None:
        return None

    def check_query(self, request: Request) -> None:
        if request.scope["query_string"]:
            check_query(request.query_params.multi_items(), *self._parameters)

    @property
    def filters_by_metadata(self) -> bool:
        return any(each.call is metadata_filter for each in _with_dependencies(self.dependant))

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer, weight = super().get_route_handler(), getattr(self.endpoint, "weight", 1)
        is_stream = "text/event-stream" in self.responses.get(200, {}).get("content", ())
        is_read = "GET" in (self.methods or ()) and not is_stream

        async def admit_and_answer(plain: Request) -> Response:
            request = JsonRequest(plain.scope, plain.receive)
            caller = request.scope["auth"] = await self.identify(request)
            throttle: Throttle = request.app.state.throttle
            share = await throttle.admit(caller, weight, is_read, request.scope["roost.until_sent"])
            self.check_query(request)
            if expected := self._json_body:
                settings = services_of(request).settings
                max_bytes = settings.max_body_bytes if caller else MAX_ANONYMOUS_BODY_BYTES
                await request.read_json(expected, settings, max_bytes, share)
            if request.method == "DELETE" or self.path.startswith("/v1/auth/"):
                with services_of(request).database.using_reserve():
                    return await answer(request)
            return await answer(request)

        return admit_and_answer

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with AsyncExitStack() as scope["roost.until_sent"]:
            await super().handle(scope, receive, send)

    @cached_property
    def _parameters(self) -> tuple[list[str], list[str], list[str]]:
        fields = [field for each in _with_dependencies(self.dependant) for field in each.query_params]
        lists = [field.alias for field in fields if get_origin(field.field_info.annotation) in (list, tuple)]
        single = [field.alias for field in fields if field.alias not in lists]
        return single, lists, ["metadata"] if self.filters_by_metadata else []

    @cached_property
    def _json_body(self) -> BodyType | None:
        """None if the endpoint reads raw bytes itself."""
        if self.body_field:
            declared = self.body_field.field_info
            return BodyType(Annotated[declared.annotation, declared])
        return None if "requestBody" in (self.openapi_extra or {}) else _NO_FIELDS


class SignInRoute(OpenRoute):
    """For the routes whose credential is in a small body, in a cookie or in the path."""


class BearerRoute(OpenRoute):
    """Authenticates before the body is read, whether or not the endpoint asks who is calling."""

    async def identify(self, request: Request) -> Caller:
        return await authenticate(request)


def _with_dependencies(dependant: Dependant) -> Iterator[Dependant]:
    yield dependant
    for each in dependant.dependencies:
        yield from _with_dependencies(each)


def router(prefix: str, tag: str, route_class: type[OpenRoute] = BearerRoute) -> APIRouter:
    """`prefix` includes /v1. Each endpoint's name becomes its operation id."""
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=route_class,
        generate_unique_id_function=lambda route: route.name,
    )


def counts_as(requests: int) -> Callable[[Endpoint], Endpoint]:
    """Goes below a route's decorator. A session token's rate limit counts one call as that many requests."""

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.__dict__["weight"] = requests
        return endpoint

    return mark


def encode(body: BaseModel | bytes) -> bytes:
    return body if isinstance(body, bytes) else body.__pydantic_serializer__.to_json(body)


def json(body: BaseModel | bytes, status: int = 200) -> Response:
    """Sent as it is: a route's `response_model` only describes it."""
    return Response(encode(body), status, media_type="application/json")


def no_content() -> Response:
    return Response(status_code=204)
