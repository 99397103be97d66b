"""Checks an agent's fallbacks when it is published."""

from uuid import UUID

from roost.db.database import Tx
from roost.models import providers
from roost.protocol.config import Config
from roost.protocol.errors import InvalidRequest


def check(tx: Tx, workspace_id: UUID, first_provider_id: UUID, config: Config) -> None:
    """Refuses a fallback that its provider could not run, or that would be down whenever it was needed."""
    earlier = {(first_provider_id, config.model.model)}
    for index, fallback in enumerate(config.fallbacks):
        try:
            providers.check_serves(tx, workspace_id, fallback.model_provider_id, fallback.model)
        except InvalidRequest as refusal:
            raise InvalidRequest(f"fallbacks[{index}].{refusal}") from None
        if (target := (fallback.model_provider_id, fallback.model.model)) in earlier:
            raise InvalidRequest(f"fallbacks[{index}]: the agent already uses this model of this provider")
        earlier.add(target)
