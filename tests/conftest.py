import gc
import signal

import pytest
from hypothesis import settings

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.params.data import LimitsParams, SyntheticSource
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.processes import without_collections
from tests.builders import section
from tests.pipeline.workspaces import start_warm_server

# Slow tests that share a server or a module's fixtures, and so a worker.
TOGETHER = ("studio", "server", "test_operating", "test_own_server", "test_design", "test_last_release")
LONGEST = ("test_installed", "test_versions", "test_selftest")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would every command that a test presses it in.
signal.signal(signal.SIGINT, signal.default_int_handler)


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


def pytest_configure():
    start_warm_server()  # before the workers start, which then share it


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """It imports every library, whose objects each later garbage collection would visit."""
    with without_collections():
        collected = yield
    gc.freeze()
    return collected


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A file's quick tests stay on one worker, with its fixtures. Slow ones go to either, the longest first."""
    for item in items:
        if together := [name for name in TOGETHER if name in (item.path.parent.name, item.path.stem)]:
            item.add_marker(pytest.mark.xdist_group(together[0]))
        elif not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))
    yield
    # One worker makes the smoke run, while the other takes the tests that need none.
    waiting = {item.path for item in items if "finished" in item.fixturenames}
    first = next((item.path for item in items if item.path in waiting), None)

    def turn(item):
        is_long = item.get_closest_marker("slow") and {item.path.parent.name, item.path.stem} & {*TOGETHER, *LONGEST}
        return item.path != first, not is_long, item.path in waiting

    items.sort(key=turn)
