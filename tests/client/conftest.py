from concurrent.futures import ThreadPoolExecutor

import pytest
from relay import Relay

from roost.client import AsyncRoost, Roost


@pytest.fixture
def client(roost):
    with Roost(roost.url, roost.api_key) as made:
        yield made


@pytest.fixture
async def async_client(roost):
    async with AsyncRoost(roost.url, roost.api_key) as made:
        yield made


@pytest.fixture
def relay(roost):
    made = Relay(roost.port)
    yield made
    made.close()


@pytest.fixture
def relayed(roost, relay):
    with Roost(relay.url, roost.api_key) as made:
        yield made


@pytest.fixture
def background():
    """Calls a function on another thread, and gives its future."""
    threads = ThreadPoolExecutor(8)
    yield threads.submit
    threads.shutdown(wait=False)
