"""The formats by name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from layoutloop.datasets.readers.canvases import read_canvases
from layoutloop.datasets.readers.cgl import read_cgl
from layoutloop.datasets.readers.classes import EMBELLISHMENT, PKU, PUBLISHED, numbered
from layoutloop.datasets.readers.coco import read_coco
from layoutloop.datasets.readers.hub_copies import read_hub_copy
from layoutloop.datasets.readers.jsonl import read_jsonl
from layoutloop.datasets.readers.label_studio import read_label_studio
from layoutloop.datasets.readers.poster_csv import read_poster_csv
from layoutloop.datasets.readers.ralf import read_ralf
from layoutloop.datasets.readers.raw import Read, Reading
from layoutloop.datasets.readers.uni_layout import read_uni_layout
from layoutloop.datasets.readers.voc import read_voc
from layoutloop.datasets.readers.yolo import read_yolo


def _read_layered(reading: Reading) -> Iterator[Read]:
    # Drawing is slow to load, and every process that prepares pictures imports this module.
    from layoutloop.datasets.readers.layers import read_layered

    return read_layered(reading)


@dataclass(frozen=True)
class Reader:
    """`classes` are those that the format knows, with their labels. Without them, any name is a label."""

    read: Callable[[Reading], Iterator[Read]]
    classes: Mapping[str, str | None] | None = None


READERS: dict[str, Reader] = {
    "coco": Reader(read_coco),
    "yolo": Reader(read_yolo),
    "voc": Reader(read_voc),
    "label-studio": Reader(read_label_studio),
    "pptx": Reader(_read_layered),
    "psd": Reader(_read_layered),
    "cgl": Reader(read_cgl, PUBLISHED),
    "cgl-v2": Reader(read_cgl, PUBLISHED),
    "pku": Reader(read_poster_csv, PUBLISHED | numbered(PKU)),
    "layoutdit": Reader(read_poster_csv, PUBLISHED | numbered((*PKU, EMBELLISHMENT))),
    "ralf": Reader(read_ralf, PUBLISHED),
    "parquet": Reader(read_hub_copy, PUBLISHED),
    "uni-layout": Reader(read_uni_layout, PUBLISHED),
    "jsonl": Reader(read_jsonl),
    "canvases": Reader(read_canvases),
}
