"""Lists, checks and calls every tool, whatever its source."""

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
from roost.tools.checks import arguments as checks
from roost.tools.checks.checker import Checker, RequestChecker
from roost.tools.failure import Failure
from roost.tools.listing import assemble
from roost.tools.results import ResultSaver, present
from roost.tools.session_credentials import Unavailable
from roost.tools.source import (
    ALLOW_ALL,
    UNKNOWN,
    CallScope,
    Catalog,
    Listing,
    Outcome,
    Output,
    Pause,
    Scope,
    Source,
)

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
                await source.check_in_workspace(workspace_id, checker, grant)
                await rules.check(checker, server, grant)
            except Failure as failure:
                raise InvalidRequest(f"{server}: {failure}") from None

    async def list(self, scope: Scope, known: Mapping[str, Catalog] | None = None) -> Listing:
        """The granted tools. Never raises: a server that fails loses its tools, and is named as a problem.

        A server whose catalog is `known` is not asked.
        """
        granted = self._granted(scope.config)
        if not granted:
            return Listing((), ())
        try:
            await scope.keyring.read()
        except Exception as error:
            return Listing((), (f"The tools are unavailable. {_vault_failure(scope, error)}",))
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

    async def update_listing(self, session_id: UUID, state: State, listing: Listing) -> Listing:
        """`listing`, with the tools that depend on the session's state brought up to date."""
        for source in self._sources:
            listing = await source.update_listing(session_id, state, listing)
        return listing

    def needs_no_grant(self, tool: Tool) -> bool:
        return any(source.has_added(tool) for source in self._sources)

    async def verdicts(
        self, session_id: UUID, config: Config, state: State, parts: Sequence[ReplyPart]
    ) -> dict[int, Verdict]:
        """Checks a reply's calls before they are logged, so nobody is asked to approve one that cannot run.

        The keys are positions in `parts`.
        """
        checker = Checker(session_id)
        return {
            index: verdict
            for index, part in enumerate(parts)
            if isinstance(part, ToolUse)
            and (tool := offered(state, part.name))
            and (verdict := await self._verdict(checker, config, tool, part.arguments))
        }

    async def answer_fault(
        self, checker: Checker, config: Config, tool: Tool, widget_id: str, value: Any
    ) -> str | None:
        """Checks the answer to a custom widget in a form that a call of `tool` has opened."""
        source, grant = self._source_of(config, tool)
        return await source.answer_fault(checker, grant, widget_id, value)

    async def call(self, scope: CallScope, tool: Tool, arguments: JsonObject) -> Outcome | Pause:
        """Raises only when cancelled."""
        asking = replace(scope, ask=lambda form: scope.ask(redacted.form(scope.keyring.redactor, form)))
        output = await self._output(asking, tool, arguments)
        if isinstance(output, Outcome):
            return output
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

    def _source_of(self, config: Config, tool: Tool) -> tuple[Source[Any], PolicyGrant]:
        """Raises KeyError if no source has the tool."""
        for source in self._sources:
            if source.has_added(tool):
                return source, ALLOW_ALL
        return self._granted(config)[tool.server]

    async def _verdict(
        self, checker: Checker, config: Config, tool: Tool, arguments: JsonObject
    ) -> Verdict | None:
        if refusal := await checks.refusal(checker, tool.schema_to_check, arguments):
            return refusal
        try:
            source, grant = self._source_of(config, tool)
        except KeyError:  # its feature was removed during the run, which `call` reports
            return None
        if verdict := await source.verdict(checker, grant, arguments):
            return verdict
        if tool.policy == "require_approval":
            rule = rules.rule_for(rules.by_name(grant), grant.default_policy, tool.tool, tool.model_name)
            if rule and rule.when:
                return await rules.evaluate(checker, tool, rule.when, arguments)
        return None

    async def _output(self, scope: CallScope, tool: Tool, arguments: JsonObject) -> Output | Pause | Outcome:
        limit = self._settings.tool_timeout_secs
        try:
            await scope.keyring.read()
        except Exception as error:
            return Output([f"{_vault_failure(scope, error)} The tool did not run."], is_error=True)
        try:
            source, grant = self._source_of(scope.config, tool)
            async with asyncio.timeout(limit if source.has_time_limit else None):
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
    """Redacted, and cut in the middle: it may quote a server at length, and its end says if the tool ran."""
    text = scope.keyring.redactor.text(str(failure))
    return text if len(text) <= _MAX_REASON_CHARS else f"{text[: _MAX_REASON_CHARS - 300]} … {text[-200:]}"


def _vault_failure(scope: Scope, error: Exception) -> str:
    _log_exception(scope, f"The vaults of session {scope.session_id} could not be read", error)
    return "Roost could not read this session's vaults. The server's log has the details."


def _log_exception(scope: Scope, what: str, error: Exception) -> None:
    log.error("%s\n%s", what, scope.keyring.redactor.text(tracebacks.describe(error)))
