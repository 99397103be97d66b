"""The audit log."""

from roost.api import responses

router = responses.router("/v1", "Audit")
