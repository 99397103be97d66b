"""Usage, its reports and its rates."""

from roost.api import responses

router = responses.router("/v1", "Usage")
