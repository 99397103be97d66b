"""Routers that keep the API's conventions, and their answers."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from roost.api.auth import authenticate
from roost.api.bodies import JsonRequest
from roost.api.services import services_of

MAX_ANONYMOUS_BODY_BYTES = 32 * 1024


class BearerRoute(APIRoute):
    """Authenticates before the body is read, whether or not the endpoint asks who is calling."""

    async def admit(self, request: JsonRequest) -> int:
        """Refuse the request, or say how large its body may be."""
        request.scope["auth"] = await authenticate(request)
        return services_of(request).settings.max_body_bytes

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def admit_and_answer(plain: Request) -> Response:
            request = JsonRequest(plain.scope, plain.receive)
            max_bytes = await self.admit(request)
            if self.body_field is not None:
                await request.read_json(services_of(request).settings, max_bytes)
            return await answer(request)

        return admit_and_answer


class SignInRoute(BearerRoute):
    """For the routes that issue a bearer token. Their credential is in a small body, or in a cookie."""

    async def admit(self, request: JsonRequest) -> int:
        return MAX_ANONYMOUS_BODY_BYTES


def router(prefix: str, tag: str, route_class: type[BearerRoute] = BearerRoute) -> APIRouter:
    """`prefix` includes /v1. Each endpoint's name becomes its operation id."""
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=route_class,
        generate_unique_id_function=lambda route: route.name,
    )


def encode(body: BaseModel | bytes) -> bytes:
    return body if isinstance(body, bytes) else body.__pydantic_serializer__.to_json(body)


def json(body: BaseModel | bytes, status: int = 200) -> Response:
    """Sent as it is: a route's `response_model` only describes it."""
    return Response(encode(body), status, media_type="application/json")


def no_content() -> Response:
    return Response(status_code=204)
