"""API keys."""

from roost.api import responses

router = responses.router("/v1", "API keys")
