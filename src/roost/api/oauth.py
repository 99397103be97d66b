"""Connecting and checking OAuth credentials."""

from roost.api import responses

router = responses.router("/v1", "Vaults")
