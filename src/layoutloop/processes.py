import atexit
import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def without_collections() -> Iterator[None]:
    """For large imports, which make no garbage. The collector would spend a quarter of their time looking for some."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_rarely() -> None:
    """For a process that imports much. The collector would go through all of it again and again, and at the exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def end_with_parent() -> None:
    """For a worker, which would otherwise go on after its parent is killed."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
