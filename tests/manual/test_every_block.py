"""Each fenced block of the manual is run by a test in this folder, or is listed here."""

from importlib import import_module
from pathlib import Path

from support.manual import CLAIMED, ROOT, blocks

INSTALLS = "Installs packages from a registry"
MEASURES = "A measurement, which takes minutes"
TESTS = "The command of a test run"
DIAGRAM = "A diagram, not code"
ROOT_ONLY = "Needs root and systemd, and changes the machine"
WASM = "tests/functions/test_wasm_calls.py::test_the_example_in_the_docs_works"
SCRIPTED = "tests/testing/test_scripted_docs.py::test_the_examples_in_the_manual_run"

# For each, the test elsewhere that runs it, or why no test does.
NOT_RUN_HERE = {
    "README.md#run-it sh": INSTALLS,
    "README.md#test-it sh": TESTS,
    "architecture.md#the-log-is-the-session text": DIAGRAM,
    "development.md#the-console sh": "Rewrites files of the checkout, and starts a test run",
    "development.md#work-on-roost sh": TESTS,
    "guides/agents.md#from-a-file yaml": "tests/cli/remote/test_apply.py::test_the_manuals_example_applies",
    "guides/cluster.md#move-from-one-server sh": (
        "tests/cluster/test_moving.py::test_a_move_notices_bad_copies_and_can_be_run_again_after_any_failure"
    ),
    "guides/cluster.md#run-a-cluster sh": "Runs until it is interrupted. tests/cluster starts the same nodes",
    "guides/cluster.md#run-a-cluster sh 2": "Needs Docker",
    "guides/deployment.md#behind-a-proxy nginx": (
        "tests/operations/test_nginx.py::test_an_upload_its_link_and_the_clients_address_pass_through"
    ),
    "guides/deployment.md#docker sh": "Needs Docker",
    "guides/deployment.md#systemd sh": ROOT_ONLY,
    "guides/deployment.md#systemd sh 2": ROOT_ONLY,
    "guides/functions.md#try-it json": WASM,
    "guides/functions.md#write-a-webassembly-function c": WASM,
    "guides/functions.md#write-a-webassembly-function sh": WASM,
    "guides/monitoring.md#monitor-a-server yaml": "A config for Prometheus, which the tests do not install",
    "guides/quick-start.md#start-the-server sh": INSTALLS,
    "guides/testing.md#gates python": SCRIPTED,
    "guides/testing.md#test-without-a-real-model python": SCRIPTED,
    "performance.md#a-cluster sh": MEASURES,
    "performance.md#documents sh": MEASURES,
    "performance.md#abuse sh": MEASURES,
    "performance.md#against-the-targets sh": MEASURES,
    "performance.md#crashes sh": MEASURES,
    "reference/events.md#events text": DIAGRAM,
}


def test_every_block_is_either_run_or_listed():
    for path in Path(__file__).parent.glob("test_*.py"):
        import_module(path.stem)
    found, listed = set(blocks()), set(NOT_RUN_HERE)

    assert sorted(found - CLAIMED - listed) == [], "Give each a test with `@runs`, or list it with its reason"
    assert sorted((CLAIMED | listed) - found) == [], "These are no longer in the manual"
    assert sorted(CLAIMED & listed) == [], "These are run, so take them off the list"


def test_the_tests_that_the_list_names_exist():
    for test in (entry for entry in NOT_RUN_HERE.values() if entry.startswith("tests/")):
        file, name = test.split("::")
        assert f"def {name}(" in (ROOT / file).read_text(encoding="utf-8"), test
