import pytest

from layoutloop import Designer
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.server.service import Service
from tests.server.servers import serving


@pytest.fixture(scope="session")
def tuned(tmp_path_factory):
    """A new `tune` workspace, which has the starter models."""
    init_workspace(folder := tmp_path_factory.mktemp("tuned"), "tune")
    return folder


@pytest.fixture(scope="session")
def service(tuned):
    return Service(Designer.load(tuned))


@pytest.fixture(scope="module")
def client(service):
    with serving(service) as client:
        yield client
