"""The tool with which an agent names its session."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.db.database import Tx
from roost.engine.changes import NEVER_RAN
from roost.engine.tools import Tool
from roost.log.append import Log
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.events import SessionRenamed
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Catalog, Offer, Output, Scope, Source

_GRANT = PolicyGrant.model_construct(name="session_display_name", default_policy="allow")
_PURPOSE = "Name this session, so that people can find it in a list. Do it once its subject is clear."
_RULES = {
    "empty": "It works only while the session has no name.",
    "until_user_edits": "You may change your own name for it if the subject changes, but not a person's.",
}
_NAME = {"type": "string", "maxLength": 200, "description": "A few words, in the person's language"}
_SCHEMA = orjson.dumps(
    {"type": "object", "properties": {"display_name": _NAME}, "required": ["display_name"]}
)


@dataclass(frozen=True)
class SessionNameSource(Source[PolicyGrant]):
    log: Log
    kind = "builtin"

    def grants(self, config: Config) -> Sequence[PolicyGrant]:
        return [] if config.builtin.session_display_name.when == "never" else [_GRANT]

    async def list(self, scope: Scope, grant: PolicyGrant) -> Catalog:
        rule = _RULES[scope.config.builtin.session_display_name.when]
        return Catalog((Offer("set", f"{_PURPOSE} {rule}", _SCHEMA),))

    async def call(self, scope: CallScope, grant: PolicyGrant, tool: Tool, arguments: JsonObject) -> Output:
        name = re.sub(r"[\x00-\x20\x7f]+", " ", arguments["display_name"]).strip()
        if not name:
            raise Failure("The name must not be blank.")
        try:
            await self.log.write(scope.session_id, lambda tx: self._rename(tx, scope, name))
        except NoSession:
            raise Failure(NEVER_RAN) from None
        return Output([f"The session is now named: {name}"])

    def _rename(self, tx: Tx, scope: CallScope, name: str) -> None:
        # A person's rename takes the same lock, so it comes either before this check or after this write.
        call = self.log.locked_state(tx, scope.session_id).call(scope.call_id)
        if not call or not call.is_running:
            raise Failure(NEVER_RAN)
        _check_may_rename(tx, scope.session_id, scope.config.builtin.session_display_name.when)
        self.log.append(tx, scope.session_id, lambda _: [SessionRenamed(display_name=name, author="agent")])


def _check_may_rename(tx: Tx, session_id: UUID, when: str) -> None:
    found = sa.select(sessions.c.display_name, sessions.c.display_name_author).filter_by(id=session_id)
    name, author = tx.execute(found).one()
    if name.strip() and author == "user":
        raise Failure("A person has named this session, and their name stays.")
    if name.strip() and when == "empty":
        raise Failure("This session already has a name, and it stays.")
