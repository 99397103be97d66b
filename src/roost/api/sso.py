"""Single sign-on."""

from roost.api import responses

router = responses.router("/v1", "Sign-in")
