import pytest

from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from tests.labeling.office import Office


@pytest.fixture
def office(tmp_path, rubric):
    """With its annotation published."""
    office = Office(tmp_path, rubric)
    office.sync()
    return office


@pytest.fixture
def workspace(tmp_path):
    """As far as choosing layouts and making forms need one."""
    (tmp_path / paths.PARAMS).write_text(preset_params("demo"))
    return tmp_path
