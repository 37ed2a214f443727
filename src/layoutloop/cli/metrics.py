import json
import math
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layered.files import read_layouts
from layoutloop.layout.photographs import flattened
from layoutloop.layout.records import Layout
from layoutloop.metrics.protocols import PROTOCOLS, figures, measure_set

# Most metrics compare every pair of a layout's boxes.
MOST_ELEMENTS = 1000


def _read(path: Path) -> list[Layout]:
    layouts = read_layouts(path)
    for layout in layouts:
        if len(layout.elements) > MOST_ELEMENTS:
            raise UserError(
                f"{path}: the layout {layout.id!r} has {len(layout.elements):,} elements, and metrics takes at most "
                f"{MOST_ELEMENTS:,}; remove the layout, or some of its elements"
            )
    return [layout.model_copy(update={"canvas": flattened(layout.canvas, math.inf)}) for layout in layouts]


def metric_lines(path: Path, protocol: str, per_layout: bool, reference: Path | None) -> list[str]:
    if per_layout and reference is not None:
        raise UserError("Max IoU compares whole sets; leave out either --per-layout or --reference")
    layouts = _read(path)
    if per_layout:
        return [json.dumps({"id": layout.id, **figures([PROTOCOLS[protocol](layout)])}) for layout in layouts]
    measured = measure_set(layouts, protocol, None if reference is None else _read(reference))
    return [json.dumps({"protocol": protocol, "layouts": len(layouts), **measured})]
