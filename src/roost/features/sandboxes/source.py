"""The tool source `sandbox`: `exec`, and the tools that copy files in and out."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from uuid import UUID

import orjson

from roost.engine.tools import Tool
from roost.features.sandboxes import copying
from roost.features.sandboxes.command_output import Capture
from roost.features.sandboxes.driver import Exit, SandboxError
from roost.features.sandboxes.lifecycle import Resources
from roost.features.sandboxes.proxy import Proxy
from roost.features.sandboxes.service import InUse, Sandboxes
from roost.features.skills.source import path_in_sandbox
from roost.packages.bundle_cache import BundleCache
from roost.packages.catalog import SKILL
from roost.protocol.base import JsonObject
from roost.protocol.config import Allowlist, Config, SandboxGrant
from roost.protocol.errors import RoostError
from roost.security.guard import Guard
from roost.settings import Settings
from roost.tools import results
from roost.tools.failure import Failure
from roost.tools.network_policy import NetworkPolicy
from roost.tools.source import CallScope, Catalog, Offer, Output, Scope, Source

DEFAULT_TIMEOUT_SECS = 300
MAX_COMMAND_BYTES = 120_000  # Linux passes a program no argument of 128 KiB
_NOTES_CHARS = 300  # of a result's room, for the mark of a cut and the exit code


@dataclass(frozen=True)
class SandboxSource(Source[SandboxGrant]):
    settings: Settings
    sandboxes: Sandboxes
    bundle_cache: BundleCache
    guard: Guard
    copier: copying.Copier
    _proxies: dict[tuple[UUID, str], Proxy] = field(default_factory=dict)
    kind = "sandbox"

    def grants(self, config: Config) -> Sequence[SandboxGrant]:
        return config.sandboxes

    def check(self, grant: SandboxGrant) -> None:
        driver, release = self.sandboxes.driver, grant.environment.release
        if reason := driver.unavailable():
            raise Failure(f"This server cannot isolate a sandbox. {reason}")
        if release not in driver.releases():
            offered = ", ".join(sorted(driver.releases()))
            raise Failure(f'This server has no release "{release}". It offers: {offered}.')

    async def list(self, scope: Scope, grant: SandboxGrant) -> Catalog:
        # The server may have changed since the agent was published. Its first check starts a process.
        await asyncio.to_thread(self.check, grant)
        copies = self.copier.offers(scope.config)
        run = Offer("exec", _description(scope.config, grant, bool(copies)), _schema(*self._timeouts()))
        return Catalog((run, *copies))

    async def call(self, scope: CallScope, grant: SandboxGrant, tool: Tool, arguments: JsonObject) -> Output:
        if tool.tool == "exec":
            _check_command(arguments["command"])
        try:
            async with self.sandboxes.using(
                scope.session_id, grant, partial(self._provision, scope, grant)
            ) as box:
                if tool.tool != "exec":
                    copy = self.copier.call(scope, grant.name, box.workspace, tool.tool, arguments)
                    return await _with_notice(box, copy)
                default, longest = self._timeouts()
                timeout = min(arguments.get("timeout_secs") or default, longest)
                room = results.room(scope, self.settings.max_tool_result_chars)
                notice = box.take_notice()
                room = max(room - _NOTES_CHARS - len(notice or ""), room // 2)
                with closing(Capture(room, scope.keyring.redactor, scope.show)) as capture:
                    try:
                        ended = await box.instance.exec(arguments["command"], timeout, capture.add)
                        ending, failed = _describe_exit(ended, timeout), ended != Exit(0)
                    except SandboxError as error:  # keep the output, which may show how far it got
                        ending, failed = str(error), True
                proxy = self._proxies.get((scope.session_id, grant.name))
                pieces = [
                    notice and f"[{notice}]",
                    capture.excerpt().removesuffix("\n"),
                    *(f"[Network: {reason}]" for reason in (proxy.take_refusals() if proxy else ())),
                    f"[{ending}]",
                ]
                return Output([piece for piece in pieces if piece], is_error=failed)
        except (SandboxError, RoostError) as error:
            raise Failure(str(error)) from None

    def _timeouts(self) -> tuple[float, float]:
        """Returns the default and the longest timeout.

        The longest ends before the call's own, so that the output is kept.
        """
        longest = self.settings.tool_timeout_secs * 0.9
        return min(DEFAULT_TIMEOUT_SECS, longest), longest

    @asynccontextmanager
    async def _provision(self, scope: Scope, grant: SandboxGrant, home: Path) -> AsyncIterator[Resources]:
        skills = {}
        for skill in scope.config.skills:
            stored = await self.bundle_cache.pinned(SKILL, scope.session_id, skill.name)
            skills[path_in_sandbox(skill.name)] = await self.bundle_cache.directory(stored.bundle)
        async with AsyncExitStack() as stack:
            socket = None
            if grant.network.type != "none":
                key = scope.session_id, grant.name
                proxy = self._proxies[key] = Proxy(NetworkPolicy(self.guard, grant.network))
                stack.callback(self._proxies.pop, key, None)
                socket = await stack.enter_async_context(proxy.listening(home / "proxy.sock"))
            yield Resources(skills, socket)


async def _with_notice(box: InUse, copy: Awaitable[Output]) -> Output:
    """Adds the notice of a restart, after which a file may be missing or older than the model expects."""
    if not (notice := box.take_notice()):
        return await copy
    try:
        output = await copy
    except (Failure, RoostError) as error:
        output = Output([str(error)], is_error=True)
    return Output([f"[{notice}]", *output.pieces], output.is_error)


def _check_command(command: str) -> None:
    if "\0" in command:
        raise Failure("A command must not contain the character U+0000. It did not run.")
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise Failure(f"A command may have {MAX_COMMAND_BYTES:,} bytes. Write a long file in several parts.")


def _describe_exit(ended: Exit, timeout_secs: float) -> str:
    match ended.stopped_by:
        case None:
            return f"Exit code {ended.code}."
        case "time":
            why = (
                f"its time limit of {timeout_secs:g} seconds. Raise timeout_secs, or run it in the background"
            )
        case "processes":
            why = "the sandbox's limit on processes"
        case "memory":
            why = "the sandbox's limit on memory"
        case "disk":
            why = "the sandbox's limit on disk space. Delete files to make room"
        case "output":
            why = "the limit on output. Send long output to a file"
    return f"The command was stopped at {why}. Exit code {ended.code}."


def _description(config: Config, grant: SandboxGrant, can_copy: bool) -> str:
    proxied = "through the HTTP proxy that http_proxy and https_proxy name. There is no DNS or other way out."
    if isinstance(grant.network, Allowlist):
        network = f"It reaches only {', '.join(grant.network.hosts)}, {proxied}"
    elif grant.network.type == "unrestricted":
        network = f"It reaches public addresses, {proxied}"
    else:
        network = "It has no network."
    sentences = [
        "Run a shell command in this conversation's own Linux sandbox, and get its output and exit code.",
        "Each call is a new shell in /workspace, with no input. Files in /workspace are kept; /tmp is not.",
        "The system is read-only and you are not root, so install packages under /workspace.",
        "A background process (`command >log 2>&1 &`) lasts between calls, but is paused when you are idle.",
        network,
    ]
    if config.skills:
        paths = ", ".join(path_in_sandbox(skill.name) for skill in config.skills)
        sentences.append(f"Your skills' files are read-only in {paths}.")
    if can_copy:
        sentences.append("Attachments and /volume are not inside it: use its tools that copy files.")
    return " ".join(sentences)


def _schema(default_secs: float, longest_secs: float) -> bytes:
    timeout = f"When to stop the command. {default_secs:g} unless given, and at most {longest_secs:g}."
    properties = {
        "command": {"type": "string", "minLength": 1, "description": "A shell command line, or a script."},
        "timeout_secs": {"type": "number", "exclusiveMinimum": 0, "description": timeout},
    }
    return orjson.dumps({"type": "object", "properties": properties, "required": ["command"]})
