import json
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.files import read_layouts
from layoutloop.metrics.protocols import PROTOCOLS, figures, measure_set


def metric_lines(path: Path, protocol: str, per_layout: bool, reference: Path | None) -> list[str]:
    if per_layout and reference is not None:
        raise UserError("Max IoU compares whole sets; leave out either --per-layout or --reference")
    layouts = read_layouts(path)
    if per_layout:
        return [json.dumps({"id": layout.id, **figures([PROTOCOLS[protocol](layout)])}) for layout in layouts]
    measured = measure_set(layouts, protocol, None if reference is None else read_layouts(reference))
    return [json.dumps({"protocol": protocol, "layouts": len(layouts), **measured})]
