"""Reads a source as `ingest` does, short of preparing its pictures."""

from collections import Counter

from PIL import Image

from layoutloop.datasets.cleaning import Cleaned, cleaned
from layoutloop.datasets.readers.raw import Reading
from layoutloop.params.data import FileSource


class Read:
    def __init__(self, path, format, limit=25, **settings):
        self.counts = Counter()
        reading = Reading(FileSource(format=format, path=path, origin="real", **settings), path, self.counts)
        results = list(cleaned(reading, {"poster": limit, "document": limit}))
        self.kept = [result for result in results if isinstance(result, Cleaned)]
        self.rejects = [result for result in results if not isinstance(result, Cleaned)]
        assert self.counts["read"] == len(results)

    @property
    def boxes(self):
        return {one.layout.id: [(item.label, *item.box) for item in one.layout.elements] for one in self.kept}

    @property
    def reasons(self):
        return {reject.record: reject.reason for reject in self.rejects}


def picture(path, size=(513, 750), colour="grey"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path
