"""Single sign-on."""

from fastapi import Response

from roost.api import responses
from roost.api.responses import json
from roost.api.services import Use
from roost.protocol.people import SignInMethods, SingleSignOn

router = responses.router("/v1/auth", "Sign-in", responses.SignInRoute)


@router.get("/methods", response_model=SignInMethods)
async def get_sign_in_methods(use: Use) -> Response:
    """What the sign-in page offers besides a password."""
    sso = SingleSignOn(name=use.settings.oidc_name) if use.settings.oidc_issuer else None
    return json(SignInMethods(sso=sso))
