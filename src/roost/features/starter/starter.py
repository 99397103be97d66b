"""The starter agent, which `roost serve` and the console both make."""

from collections.abc import Sequence
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from roost.agents import agents
from roost.db.database import Tx
from roost.features.starter.tables import starters
from roost.identity.audit import Principal
from roost.identity.bootstrap import ensure_workspace
from roost.protocol.agents import AgentVersion
from roost.protocol.base import Switch
from roost.protocol.config import (
    AskUser,
    Builtin,
    Config,
    FunctionGrant,
    McpGrant,
    Model,
    PlatformSource,
    StockWidget,
    ToolRule,
    Volume,
)
from roost.services import Services
from roost.sessions.attachments import AttachmentTools

NAME = "Starter"
GRANT_NAME = "starter"
SYSTEM_PROMPT = (
    "You are a helpful assistant. Use your tools when they help: Python to calculate, files to keep what "
    "you make, and a form when the person must choose. Answer in the language of the question."
)
_EXAMPLE_TOOLS = McpGrant(
    name=GRANT_NAME,
    url="roost://starter",
    default_policy="require_approval",
    tools=[ToolRule(name="current_time", policy="allow")],
)
_ONLY_ROW = {"name": "starter"}


class Binding(BaseModel):
    provider_id: UUID
    model: Model


class MadeProvider(Binding):
    key_digest: str
    is_window_given: bool | None = None  # by --context-window. None in a record from before this was kept


class Record(BaseModel):
    """What earlier starts set up in the first workspace."""

    providers: dict[str, MadeProvider] = {}  # by format and URL
    agent_id: UUID | None = None
    binding: Binding | None = None
    mcp: list[McpGrant] = []


def create(
    tx: Tx,
    services: Services,
    actor: Principal,
    workspace_id: UUID,
    binding: Binding,
    more_mcp: Sequence[McpGrant] = (),
) -> AgentVersion:
    widgets = [StockWidget(type="select"), StockWidget(type="text"), StockWidget(type="confirm")]
    config = Config(
        model=binding.model,
        system_prompt=SYSTEM_PROMPT,
        mcp=[_EXAMPLE_TOOLS, *more_mcp],
        functions=[
            FunctionGrant(
                name=name, default_policy="allow", source=PlatformSource(type="platform", package=name)
            )
            for name in ("files", "python")
        ],
        volume=Volume(data=Switch(type="enabled")),
        attachments=Switch(type="enabled" if services.find(AttachmentTools) else "disabled"),
        builtin=Builtin(ask_user=AskUser(widgets=[*widgets])),
    )
    agent = agents.create(tx, actor, workspace_id, NAME)
    return agents.publish(tx, actor, agent.id, binding.provider_id, config)


def adopt(tx: Tx, workspace_id: UUID, agent_id: UUID) -> None:
    """Records the agent as the starter, so that a later start updates it and does not make a second one."""
    record = lock_record(tx)
    has_starter = record.agent_id and agents.current_version(tx, record.agent_id)
    if workspace_id == ensure_workspace(tx) and not has_starter:
        record.agent_id, record.mcp = agent_id, []
        save_record(tx, record)


def lock_record(tx: Tx) -> Record:
    """Reads the record. Its row stays locked, so two servers cannot each make a starter."""
    tx.insert_if_absent(starters, {**_ONLY_ROW, "record": "{}"})
    select = sa.select(starters.c.record).filter_by(**_ONLY_ROW).with_for_update()
    return Record.model_validate_json(tx.scalar(select))


def save_record(tx: Tx, record: Record) -> None:
    tx.execute(starters.update().filter_by(**_ONLY_ROW).values(record=record.model_dump_json()))
