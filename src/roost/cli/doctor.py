"""`roost doctor`."""

import asyncio
import json
from dataclasses import asdict

from roost.admin.doctor import Finding, examine
from roost.admin.provider_checks import examine_providers
from roost.cli.messages import CommandError, tell
from roost.settings import Settings
from roost.startup import StartupError, opening_database

SHOWN_DETAILS = 20


def run_checks(settings: Settings, *, repair: bool, providers: bool, as_json: bool) -> bool:
    """False if a check failed."""
    findings: list[tuple[str, Finding]] = []

    def add(name: str, finding: Finding) -> None:
        findings.append((name, finding))
        if not as_json:
            _show(name, finding)

    async def add_providers() -> None:
        async for finding in examine_providers(settings):
            add("provider", finding)

    try:
        with opening_database():
            for name, finding in examine(settings, repair=repair):
                add(name, finding)
            if providers and all(
                dict(findings)[name].status == "ok" for name in ("migrations", "master_key")
            ):
                asyncio.run(add_providers())
            elif providers:
                add("provider", Finding("skipped", "It needs the latest schema and the master key."))
    except StartupError as error:
        raise CommandError(str(error)) from None
    healthy = all(finding.status != "failed" for _, finding in findings)
    if as_json:
        checks = [{"name": name, **asdict(finding)} for name, finding in findings]
        tell(json.dumps({"ok": healthy, "checks": checks}, indent=2))
    return healthy


def _show(name: str, finding: Finding) -> None:
    tell(f"{finding.status:<9}{name.replace('_', ' '):<13}{finding.message}")
    lines = list(finding.details[:SHOWN_DETAILS])
    if more := len(finding.details) - len(lines):
        lines.append(f"and {more} more, which --json lists")
    for line in lines:
        tell(f"{'':<22}- {line}")
