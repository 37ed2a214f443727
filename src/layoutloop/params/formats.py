"""The formats of sources. Apart from the params, since `layoutloop --help` lists them without importing pydantic."""

from typing import Literal

Format = Literal[
    "coco",
    "yolo",
    "voc",
    "label-studio",
    "pptx",
    "psd",
    "cgl",
    "cgl-v2",
    "pku",
    "ralf",
    "layoutdit",
    "uni-layout",
    "parquet",
    "jsonl",
    "canvases",
]
