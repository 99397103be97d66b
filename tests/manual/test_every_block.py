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
    "api.md#events text": DIAGRAM,
    "api.md#live-output text": "What a stream sends, not code",
    "apply.md#the-file yaml": "tests/cli/remote/test_apply.py::test_the_manuals_example_applies",
    "apply.md#mistakes text": "What a command prints, not code",
    "architecture.md#the-log-is-the-session text": DIAGRAM,
    "backup.md#data-from-earlier-releases sh": "Writes a release's data into the checkout",
    "benchmarks.md#a-turn sh": MEASURES,
    "benchmarks.md#recovery sh": MEASURES,
    "benchmarks.md#abuse sh": MEASURES,
    "benchmarks.md#floods sh": MEASURES,
    "benchmarks.md#sandboxes sh": MEASURES,
    "benchmarks.md#the-session-list sh": MEASURES,
    "benchmarks.md#the-console sh": MEASURES,
    "client.md#python-client sh": INSTALLS,
    "cluster.md#trying-it sh": "Runs until it is interrupted. tests/cluster starts the same processes",
    "cluster.md#with-docker-compose sh": "Needs Docker",
    "cluster.md#moving-from-one-server sh": (
        "tests/cluster/test_moving.py::test_a_move_notices_bad_copies_and_can_be_run_again_after_any_failure"
    ),
    "cluster.md#testing sh": TESTS,
    "compaction.md#measured sh": MEASURES,
    "compatibility.md#breaking-changes sh": "Rewrites the API's baseline in the checkout",
    "compatibility.md#fuzzing sh": TESTS,
    "console.md#developing-it sh": "Rewrites files of the checkout, and starts a test run",
    "console.md#adding-a-page ts": "Part of a source file of the console, which has its own type check",
    "deployment.md#systemd sh": ROOT_ONLY,
    "deployment.md#systemd sh 2": ROOT_ONLY,
    "deployment.md#docker sh": "Needs Docker",
    "deployment.md#behind-a-proxy nginx": (
        "tests/operations/test_nginx.py::test_an_upload_its_link_and_the_clients_address_pass_through"
    ),
    "functions.md#write-one c": WASM,
    "functions.md#write-one sh": WASM,
    "functions.md#try-it json": WASM,
    "operations.md#metrics yaml": "A config for Prometheus, which the tests do not install",
    "performance.md#performance sh": MEASURES,
    "performance.md#search sh": MEASURES,
    "quick-start.md#start-the-server sh": INSTALLS,
    "reliability.md#operating-faults sh": TESTS,
    "reliability.md#the-chaos-run sh": MEASURES,
    "scaling.md#scaling sh": MEASURES,
    "skills.md#write-one text": DIAGRAM,
    "testing.md#testing-agents python": SCRIPTED,
    "testing.md#gates python": SCRIPTED,
    "testing.md#roosts-own-simulation sh": TESTS,
    "testing.md#installing sh": INSTALLS,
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
