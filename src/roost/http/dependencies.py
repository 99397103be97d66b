"""How a route gets the server's services."""

from typing import Annotated

from fastapi import Depends, Request

from roost.services import Services


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


# FastAPI would run a dependency that is not async on a thread.
async def _services(request: Request) -> Services:
    return services_of(request)


ServicesDep = Annotated[Services, Depends(_services)]
