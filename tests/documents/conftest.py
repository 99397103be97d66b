import pytest

from support.attached_files import AttachedFiles


@pytest.fixture
def files(roost, model):
    return AttachedFiles(roost, model)
