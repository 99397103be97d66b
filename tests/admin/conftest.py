import shutil

import pytest

from released.release import releases
from support.commands import roost_command


@pytest.fixture(scope="session")
def release():
    return releases()[-1]


@pytest.fixture(scope="session")
def _restored(release, tmp_path_factory):
    data = tmp_path_factory.mktemp("restored") / "data"
    roost_command("restore", release.backup, "--resume-runs", data=data)
    return data


@pytest.fixture
def data(_restored, tmp_path):
    """A healthy data directory with one of everything, at the latest schema."""
    return shutil.copytree(_restored, tmp_path / "data", symlinks=True)
