import pytest

from roost.settings import Settings
from roost.startup import open_database


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(data=tmp_path, database_url=database_url)


@pytest.fixture
async def database(settings):
    opened = open_database(settings)
    yield opened
    await opened.close()
