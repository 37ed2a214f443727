"""Runs jobs on all cores. Only the command's own process writes, so the results are those of one core."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import psutil

from layoutloop.errors import UserError
from layoutloop.processes import usable_cores

# A worker takes seconds to start, and this much memory besides its models.
_JOBS_A_WORKER, _BYTES_A_WORKER = 6, 700 * 2**20

# A fork of this process would hold the output folder's lock, and any threads that a solver has started.
_CONTEXT = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
AD_MODULES = ("layoutloop.cli.batches", "layoutloop.adapting.template", "layoutloop.vision.saliency")

Load = Callable[[], Any]


class Work(Protocol):
    def run(self, tool: Any) -> Any: ...


def worker_count(jobs: int, threads: int, model_bytes: int) -> int:
    affordable = psutil.virtual_memory().available // (_BYTES_A_WORKER + 2 * model_bytes)
    return int(max(min(usable_cores() // threads, jobs // _JOBS_A_WORKER, affordable), 1))


def start_early(feed: Path | None, template: Path | None) -> None:
    """For a long feed of an ad, the workers' imports run on another core while the command does its own."""
    if feed and feed.is_file() and template and template.suffix.lower() in (".pptx", ".psd"):
        with feed.open("rb") as file:
            if worker_count(file.read(2**20).count(b"\n") - 1, threads=1, model_bytes=0) > 1:
                _start_server(AD_MODULES)


def _start_server(modules: Sequence[str]) -> None:
    """Ctrl-C reaches every process. The workers inherit that they ignore it, and leave the stopping to this one."""
    _CONTEXT.set_forkserver_preload([__name__, *modules])
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        from multiprocessing import forkserver

        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
        forkserver.ensure_running()
        signal.signal(signal.SIGINT, usual)


@contextmanager
def workers(count: int, prepare: Callable[[], Load], modules: Sequence[str]) -> Iterator[Callable[[Work], Load]]:
    """Gives a function that starts a job, and returns another that waits for its result.

    Each process calls `prepare`, and runs its jobs with the tool that this loads. They share the import of `modules`.
    """
    load = prepare()
    if count == 1:
        yield lambda job: cache(lambda: job.run(load()))
        return
    pool = ProcessPoolExecutor(count, _CONTEXT, partial(_start, prepare))

    @cache
    def started() -> ProcessPoolExecutor:
        _start_server(modules)
        return pool

    try:
        yield lambda job: started().submit(_run, job).result
    except BrokenExecutor as error:
        raise UserError(
            "a process that makes posters died, most likely for want of memory; run again on fewer cores, as with "
            "`taskset`. Finished posters are kept"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


class Process:
    """One worker that stays. If it dies, the next job starts another."""

    def __init__(self, prepare: Callable[[], Load], modules: Sequence[str]) -> None:
        _start_server(modules)
        self._new = partial(ProcessPoolExecutor, 1, _CONTEXT, partial(_start, prepare))
        self._pool = self._new()

    def submit(self, job: Work) -> Future[Any]:
        try:
            return self._pool.submit(_run, job)
        except BrokenExecutor:
            self._pool = self._new()
            return self._pool.submit(_run, job)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


_load: Load


def _start(prepare: Callable[[], Load]) -> None:
    global _load
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # a collection would copy the shared modules' pages
    threading.Thread(target=_end_with_command, daemon=True).start()
    _load = prepare()


def _end_with_command() -> None:
    """A worker's parent in the system is the fork server, which outlives a killed command."""
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()
    os._exit(1)


def _run(job: Work) -> Any:
    return job.run(_load())
