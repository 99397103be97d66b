"""Workspaces and their members."""

from roost.api import responses

router = responses.router("/v1", "People")
