"""The official MCP conformance suite gives the results that the manual states."""

import json
import re
from pathlib import Path

import pytest
import yaml

from support.conformance import PUBLIC_URL, SUITE, run_suite

PAGE = Path(__file__).parents[2] / "docs/reference/mcp-conformance.md"
# In these the server misbehaves, so the right outcome is that no tool runs.
MUST_NOT_CONNECT = {
    "auth/iss-normalized",
    "auth/iss-supported-missing",
    "auth/iss-unexpected",
    "auth/iss-wrong-issuer",
    "auth/metadata-issuer-mismatch",
    "auth/resource-mismatch",
}


@pytest.mark.slow
@pytest.mark.timeout(240)
def test_roost_passes_every_client_scenario_but_those_that_the_manual_lists(own_roost, tmp_path):
    roost = own_roost(public_url=PUBLIC_URL, oauth_client_metadata="always")

    # With no version, each scenario runs under the oldest of the two revisions that it applies to.
    results = [
        *run_suite(roost, tmp_path / "older", "--suite", "all").items(),
        *run_suite(roost, tmp_path / "latest", "--suite", "all", "--spec-version", "2026-07-28").items(),
    ]

    page = " ".join(PAGE.read_text().split())
    rows = re.findall(r"\| (`[^|]+`) \| (Yes|No) \|", page)
    listed = {name: required == "Yes" for names, required in rows for name in re.findall("`(.+?)`", names)}
    assert [(name, result) for name, result in results if result.passed == (name in listed)] == []
    names = {name for name, _ in results}
    required = set(yaml.safe_load((SUITE / "requirements/2026-07-28.yaml").read_text())["client"])
    assert listed == {name: name in required for name, result in results if not result.passed}
    assert f"{len(names - set(listed))} of the {len(names)} scenarios" in page
    assert f"{len(required & names - set(listed))} of the {len(required)} that" in page
    assert json.loads((SUITE / "package.json").read_text())["version"] in page

    for name, result in results:
        if name == "http-custom-headers":
            assert [fault.partition(":")[0] for fault in result.faults] == ["sep-2243-client-omit-null"]
        elif name.startswith("auth/") and name not in listed:
            assert (result.refusal is not None) == (name in MUST_NOT_CONNECT), (name, result)
            ran = [not each["is_error"] for each in result.tool_results] == [True]
            assert ran == (name not in {*MUST_NOT_CONNECT, "auth/scope-retry-limit"}), (name, result)
