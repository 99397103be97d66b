"""The one door to every tool, whatever its source."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from roost.db.faults import FilesFault
from roost.engine.replies import Verdict, offered
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import ReplyPart, ToolUse
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.errors import InvalidRequest
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.telemetry import tracebacks
from roost.tools import redacted, rules
from roost.tools.builtin import ask_user, long_results
from roost.tools.checks import arguments as checks
from roost.tools.checks.checker import Checker, RequestChecker
from roost.tools.keyring import Unavailable
from roost.tools.listing import Listing, assemble
from roost.tools.results import Outcome, ResultSaver, present, room
from roost.tools.source import UNKNOWN, CallScope, Catalog, Failure, Output, Pause, Scope, Source

__all__ = ["Broker", "Listing", "Outcome", "Scope"]

_MAX_REASON_CHARS = 1300

log = logging.getLogger(__name__)


class Broker:
    def __init__(
        self,
        settings: Settings,
        blobs: Blobs,
        sources: Sequence[Source[Any]],
        saver: ResultSaver | None = None,
    ) -> None:
        self._settings = settings
        self._blobs = blobs
        self._sources = sources
        self._saver = saver

    async def check_config(self, workspace_id: UUID, config: Config) -> None:
        """Refuses, at publish, a grant that could never work here. Connects to no server."""
        checker = RequestChecker(workspace_id)
        for server, (source, grant) in self._granted(config).items():
            try:
                await asyncio.to_thread(source.check, grant)  # the first for a sandbox starts a trial one
                await source.check_in(workspace_id, checker, grant)
                await rules.check(checker, server, grant)
            except Failure as failure:
                raise InvalidRequest(f"{server}: {failure}") from None

    async def list(self, scope: Scope, known: Mapping[str, Catalog] | None = None) -> Listing:
        """Never raises: whatever fails costs its own tools, and is named among the problems.

        A server that is `known` is not asked.
        """
        granted = self._granted(scope.config)
        if not granted:
            return Listing((), ())
        try:
            await scope.keyring.read()
        except Exception as error:
            return Listing((), (f"The tools are unavailable. {_unread(scope, error)}",))
        asked = {server: each for server, each in granted.items() if server not in (known or ())}
        answers = await asyncio.gather(*(catalog_of(scope, *each) for each in asked.values()))
        by_server = {**(known or {}), **dict(zip(asked, answers, strict=True))}
        catalogs = [by_server[server] for server in granted]
        if redactor := scope.keyring.redactor:
            catalogs = await asyncio.to_thread(
                lambda: [redacted.catalog(redactor, each) for each in catalogs]
            )
        pairs = zip(granted.items(), catalogs, strict=True)
        return await assemble(
            scope.session_id, [(server, grant, each) for (server, (_, grant)), each in pairs]
        )

    async def verdicts(
        self, session_id: UUID, config: Config, state: State, parts: Sequence[ReplyPart]
    ) -> dict[int, Verdict]:
        """By position in a reply. They come first, so nobody is asked to approve a call that cannot run."""
        checker = Checker(session_id)
        return {
            index: verdict
            for index, part in enumerate(parts)
            if isinstance(part, ToolUse)
            and (tool := offered(state, part.name))
            and (verdict := await self._verdict(checker, config, tool, part.arguments))
        }

    async def call(self, scope: CallScope, tool: Tool, arguments: JsonObject) -> Outcome | Pause:
        """Raises only when cancelled."""
        asking = replace(scope, ask=lambda form: scope.ask(redacted.form(scope.keyring.redactor, form)))
        output = await self._output(asking, tool, arguments)
        if isinstance(output, Pause):
            return Pause(redacted.form(scope.keyring.redactor, output.form), output.memo)
        if redactor := scope.keyring.redactor:
            output = await asyncio.to_thread(redacted.output, redactor, output)
        return await present(output, scope, self._blobs, self._settings, self._saver)

    async def forget(self, session_id: UUID) -> None:
        for source in self._sources:
            source.forget(session_id)

    async def close(self) -> None:
        await asyncio.gather(*(source.close() for source in self._sources))

    def _granted(self, config: Config) -> dict[str, tuple[Source[Any], PolicyGrant]]:
        return {
            f"{source.kind}:{grant.name}": (source, grant)
            for source in self._sources
            for grant in source.grants(config)
        }

    async def _verdict(
        self, checker: Checker, config: Config, tool: Tool, arguments: JsonObject
    ) -> Verdict | None:
        refusal = await checks.refusal(checker, tool.schema_to_check, arguments)
        if not refusal and tool.server == ask_user.SERVER and config.builtin.ask_user:
            return await ask_user.form(checker, config.builtin.ask_user, arguments)
        if not refusal and tool.policy == "require_approval" and not tool.from_app:
            _, grant = self._granted(config)[tool.server]
            rule = rules.rule_for(rules.by_name(grant), grant.default_policy, tool.tool, tool.model_name)
            if rule and rule.when:
                return await rules.ruling(checker, tool, rule.when, arguments)
        return refusal

    async def _output(self, scope: CallScope, tool: Tool, arguments: JsonObject) -> Output | Pause:
        limit = self._settings.tool_timeout_secs
        try:
            await scope.keyring.read()
        except Exception as error:
            return Output([f"{_unread(scope, error)} The tool did not run."], is_error=True)
        try:
            if tool.server == long_results.SERVER:  # no config grants it
                page = room(scope, self._settings.max_tool_result_chars)
                return await long_results.read(self._blobs, scope.session_id, arguments, page)
            source, grant = self._granted(scope.config)[tool.server]
            async with asyncio.timeout(limit):
                return await source.call(scope, grant, tool, arguments)
        except Failure as failure:
            return Output([_reason(scope, failure)], is_error=True, notes=failure.notes)
        except FilesFault as failure:
            reason = _reason(scope, failure)
        except Unavailable as failure:
            reason = f"{_reason(scope, failure)} The tool did not run."
        except TimeoutError:
            reason = f"The tool gave no result within {limit:g} seconds and was cancelled. {UNKNOWN}"
        except Exception as error:
            _log_exception(scope, f"A call to {tool.server} failed", error)
            reason = f"The call failed inside Roost. {UNKNOWN}"
        return Output([reason], is_error=True)


async def catalog_of(scope: Scope, source: Source[Any], grant: PolicyGrant) -> Catalog:
    try:
        return await source.list(scope, grant)
    except (Failure, Unavailable) as failure:
        reason = _reason(scope, failure)
    except Exception as error:
        _log_exception(scope, f"Listing the tools of {grant.name} failed", error)
        reason = "Listing them failed inside Roost."
    return Catalog((), (f"Its tools are unavailable. {reason}",))


def _reason(scope: Scope, failure: Exception) -> str:
    """It may quote a server at any length, and ends with whether the tool ran."""
    text = scope.keyring.redactor.text(str(failure))
    return text if len(text) <= _MAX_REASON_CHARS else f"{text[: _MAX_REASON_CHARS - 300]} … {text[-200:]}"


def _unread(scope: Scope, error: Exception) -> str:
    _log_exception(scope, f"The vaults of session {scope.session_id} could not be read", error)
    return "Roost could not read this session's vaults. The server's log has the details."


def _log_exception(scope: Scope, what: str, error: Exception) -> None:
    log.error("%s\n%s", what, scope.keyring.redactor.text(tracebacks.describe(error)))
