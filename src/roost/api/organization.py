"""The organization, its members and its invitations."""

from roost.api import responses

router = responses.router("/v1", "People")
