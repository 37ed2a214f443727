import pytest
from hypothesis import settings

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.params.data import LimitsParams, SyntheticSource
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from tests.builders import section

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def rubric():
    return section(RubricParams)


@pytest.fixture(scope="session")
def samples():
    """Synthetic samples of all four tasks."""
    counts = {"posters": 40, "products": 10, "documents": 10}
    return [
        sample
        for kind, count in counts.items()
        for sample in synthesise(kind, SyntheticSource(kind=kind, count=count, seed=5))
    ]


@pytest.fixture(scope="session")
def layouts(samples):
    return [sample.layout for sample in samples]


@pytest.fixture
def runtime():
    from layoutloop.training.runtime import Runtime

    return Runtime.start(RuntimeParams(seed=0, threads=1, device="cpu", precision="fp32"))


@pytest.fixture
def generator(layouts, runtime):
    """A real LLaVA, tiny and untrained."""
    from layoutloop.generator.training import new_generator

    return new_generator(layouts, section(GeneratorParams, "smoke"), section(LimitsParams), runtime)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or a module's fixtures stay on one worker. The others go to whichever is free."""
    for item in items:
        if item.path.parent.name == "studio":
            item.add_marker(pytest.mark.xdist_group("studio"))
        elif item.path.name in ("test_operating.py", "test_own_server.py", "test_design.py"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
