"""The streaming reader's peak memory against loading the file whole: `python benchmarks/coco.py FILE`."""

import json
import sys
import tracemalloc
from collections import deque
from collections.abc import Callable
from pathlib import Path

from layoutloop.datasets.coco import read_coco
from layoutloop.params.sources import FileSource


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main(path: Path) -> None:
    source = FileSource(format="coco", path=path, domain="document", origin="real")
    streamed = peak_bytes(lambda: deque(read_coco("pages", source, element_limit=25), maxlen=0))
    whole = peak_bytes(lambda: json.loads(path.read_bytes()))
    print(f"loading the file whole: {whole / streamed:.1f} times the memory")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
