"""`--quick` selects the tests that are cheap and need no program beyond Python's packages.

A test is left out for its folder, its fixtures or its backend. Mark any other `slow` if it takes more than
a second or so, or needs such a program. Outside tests/engine, a parametrized test runs only its first case.
"""

SLOW_FOLDERS = {"browser", "cluster", "manual", "released", "sandboxes", "simulation"}
SLOW_FIXTURES = {
    "built_console",
    "everything",
    "guest",
    "own_roost",
    "postgres",
    "real_model_gguf",
    "s3",
    "terminal",
}
SLOW_BACKENDS = ("cluster", "postgresql")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the cheap tests, on SQLite")


def pytest_ignore_collect(collection_path, config):
    in_tests = collection_path.parent == config.rootpath / "tests"
    if config.getoption("quick") and in_tests and collection_path.name in SLOW_FOLDERS:
        return True
    return None  # False would overrule --ignore


def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick"):
        return
    first_cases = {}
    for item in items:
        if not _is_slow(item):
            every_case = item.path.is_relative_to(config.rootpath / "tests" / "engine")
            first_cases.setdefault(item.nodeid if every_case else item.nodeid.partition("[")[0], item)
    chosen = set(first_cases.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = first_cases.values()


def _is_slow(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return bool(
        item.get_closest_marker("slow")
        or SLOW_FIXTURES.intersection(item.fixturenames)
        or any(isinstance(value, str) and value in SLOW_BACKENDS for value in parameters)
    )
