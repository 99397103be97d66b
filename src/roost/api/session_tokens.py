"""A session's tokens."""

from roost.api import responses

router = responses.router("/v1", "Sessions")
