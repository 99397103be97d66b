"""The one door to every tool, whatever its source."""

import asyncio
import logging
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.errors import InvalidRequest
from roost.security.guard import Guard
from roost.settings import Settings
from roost.store.blobs import Blobs
from roost.tools import arguments as checks
from roost.tools.listing import Listing, assemble
from roost.tools.mcp.source import Mcp
from roost.tools.results import Outcome, present
from roost.tools.source import UNKNOWN, Catalog, Failure, Output, Scope, Source

__all__ = ["Broker", "Listing", "Outcome", "Scope"]

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings, guard: Guard, tool_guard: Guard, blobs: Blobs) -> None:
        self._settings = settings
        self._blobs = blobs
        self._sources: dict[str, Source[Any]] = {
            "mcp": Mcp(settings, guard, tool_guard),
        }

    def check_config(self, config: Config) -> None:
        """Refuses, at publish, a grant that could never work here. Does no I/O."""
        if unserved := ", ".join(_unserved(config)):
            raise InvalidRequest(f"This version of Roost does not offer: {unserved}.")
        for server, (source, grant) in self._granted(config).items():
            try:
                source.check(grant)
            except Failure as failure:
                raise InvalidRequest(f"{server}: {failure}") from None

    async def list(self, scope: Scope) -> Listing:
        """Never raises: whatever fails costs its own tools, and is named among the problems."""
        granted = self._granted(scope.config)
        if not granted:
            return Listing((), ())
        catalogs = await asyncio.gather(*(_catalog(scope, *each) for each in granted.values()))
        offered = [
            (server, grant, catalog)
            for (server, (_, grant)), catalog in zip(granted.items(), catalogs, strict=True)
        ]
        return await asyncio.to_thread(assemble, offered)

    def refusal(self, tool: Tool, arguments: JsonObject) -> str | None:
        """Why the arguments break the tool's own schema, for the model."""
        return checks.refusal(tool.original_schema or tool.parameters, arguments)

    async def call(self, scope: Scope, tool: Tool, arguments: JsonObject) -> Outcome:
        """Raises only when cancelled."""
        output = await self._output(scope, tool, arguments)
        return await present(output, scope, self._blobs, self._settings.max_tool_result_chars)

    async def forget(self, session_id: UUID) -> None:
        for source in self._sources.values():
            source.forget(session_id)

    async def close(self) -> None:
        await asyncio.gather(*(source.close() for source in self._sources.values()))

    def _granted(self, config: Config) -> dict[str, tuple[Source[Any], PolicyGrant]]:
        return {
            f"{kind}:{grant.name}": (source, grant)
            for kind, source in self._sources.items()
            for grant in source.grants(config)
        }

    async def _output(self, scope: Scope, tool: Tool, arguments: JsonObject) -> Output:
        limit = self._settings.tool_timeout_secs
        try:
            source, grant = self._granted(scope.config)[tool.server]
            async with asyncio.timeout(limit):
                return await source.call(scope, grant, tool, arguments)
        except Failure as failure:
            reason = str(failure)
        except TimeoutError:
            reason = f"The tool gave no result within {limit:g} seconds and was cancelled. {UNKNOWN}"
        except Exception:
            log.exception("A call to %s failed", tool.server)
            reason = f"The call failed inside Roost. {UNKNOWN}"
        return Output([reason], is_error=True)


async def _catalog(scope: Scope, source: Source[Any], grant: PolicyGrant) -> Catalog:
    try:
        return await source.list(scope, grant)
    except Failure as failure:
        reason = str(failure)
    except Exception:
        log.exception("Listing the tools of %s failed", grant.name)
        reason = "Listing them failed inside Roost."
    return Catalog((), (f"Its tools are unavailable. {reason}",))


def _unserved(config: Config) -> Iterator[str]:
    asked = {
        "skills": config.skills,
        "sandboxes": config.sandboxes,
        "functions": config.functions,
        "volume.data": config.volume.data.type == "enabled",
        "attachments": config.attachments.type == "enabled",
        "builtin.ask_user": config.builtin.ask_user,
        "builtin.session_display_name": config.builtin.session_display_name.when != "never",
    }
    return (field for field, value in asked.items() if value)
