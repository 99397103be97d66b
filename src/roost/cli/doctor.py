"""`roost doctor`."""

import json
from dataclasses import asdict

from roost.admin.doctor import Finding, examine
from roost.cli.messages import CommandError, tell
from roost.settings import Settings
from roost.startup import StartupError, opening_database

SHOWN_DETAILS = 20


def run_checks(settings: Settings, *, repair: bool, as_json: bool) -> bool:
    """False if a check failed."""
    findings = {}
    try:
        with opening_database():
            for name, finding in examine(settings, repair=repair):
                findings[name] = finding
                if not as_json:
                    _show(name, finding)
    except StartupError as error:
        raise CommandError(str(error)) from None
    healthy = all(finding.status != "failed" for finding in findings.values())
    if as_json:
        checks = [{"name": name, **asdict(finding)} for name, finding in findings.items()]
        tell(json.dumps({"ok": healthy, "checks": checks}, indent=2))
    return healthy


def _show(name: str, finding: Finding) -> None:
    tell(f"{finding.status:<9}{name.replace('_', ' '):<13}{finding.message}")
    lines = list(finding.details[:SHOWN_DETAILS])
    if more := len(finding.details) - len(lines):
        lines.append(f"and {more} more, which --json lists")
    for line in lines:
        tell(f"{'':<22}- {line}")
