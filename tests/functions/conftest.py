import pytest

from support.functions import Guest
from support.server import Server
from support.site import Site

MIB = 1024 * 1024


@pytest.fixture(scope="session")
def _sites():
    with Site() as first, Site() as second, Site() as unlisted:
        yield first, second, unlisted


@pytest.fixture
def sites(_sites):
    """Two that functions may reach, and one that the server was not told of."""
    for site in _sites:
        site.requests.clear()
    return _sites


@pytest.fixture(scope="session")
def _guest(_sites, tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("roost"),
        allow_private_for_tools=f"{_sites[0].place} {_sites[1].place}",
        max_function_memory_bytes=32 * MIB,
        max_function_output_bytes=MIB,
        max_function_write_bytes=3 * MIB,
        max_function_files=200,
        max_volume_bytes=5 * MIB,
        max_concurrent_functions=2,
    )
    try:
        yield Guest(server)
    finally:
        server.stop()


@pytest.fixture
def guest(_guest):
    """guest.c, on a shared server with small limits."""
    before = len(_guest.client.output)
    yield _guest
    assert "Traceback" not in "".join(_guest.client.output[before:])
