"""Recording what was used."""

from dataclasses import dataclass
from uuid import UUID

from roost.protocol.base import new_id, now
from roost.protocol.config import Model
from roost.protocol.messages import TokenUsage
from roost.store.database import Tx
from roost.store.session_tables import usage

_INSERT = usage.insert()


@dataclass(frozen=True, slots=True)
class Account:
    """Whom usage is counted against. It is copied to each row, because the rows outlive all of these."""

    workspace_id: UUID
    agent_id: UUID
    session_id: UUID
    metadata: dict[str, str]


def record_tokens(
    tx: Tx,
    account: Account,
    run_id: str,
    model_call_id: str,
    provider_id: UUID,
    model: Model,
    tokens: TokenUsage,
) -> None:
    row = {
        "id": new_id(),
        "workspace_id": account.workspace_id,
        "agent_id": account.agent_id,
        "session_id": account.session_id,
        "metadata": account.metadata,
        "occurred_at": now(),
        "run_id": UUID(run_id),
        "model_call_id": UUID(model_call_id),
        "model_provider_id": provider_id,
        "format": model.format,
        "model": model.model,
    }
    tx.execute(_INSERT, row | tokens.model_dump())
