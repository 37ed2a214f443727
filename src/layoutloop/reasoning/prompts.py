"""A layout as teachers and judges are shown it."""

import json
from base64 import b64encode
from typing import Any

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.reading_order import reading_order
from layoutloop.layout.records import Layout
from layoutloop.render.blocks import draw_blocks
from layoutloop.render.palettes import BRIGHT, colour_of

_LONG_SIDE = 512
_LONGEST_COPY = 200


def words(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def picture(layout: Layout) -> list[dict[str, Any]]:
    """The boxes on the background, with a legend. It has none of the evaluator's marks."""
    scale = _LONG_SIDE / max(layout.canvas.width, layout.canvas.height)
    size = (max(round(scale * layout.canvas.width), 1), max(round(scale * layout.canvas.height), 1))
    drawn = b64encode(encode_picture(draw_blocks(layout, size), "JPEG", quality=85)).decode()
    legend = {label: colour_of(label, BRIGHT) for label in sorted(set(layout.labels))}
    return [
        {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{drawn}"}},
        words(f"The picture shows a layout as coloured boxes. The colour of each kind of element: {as_data(legend)}"),
    ]


def geometry(layout: Layout) -> dict[str, Any]:
    elements = [layout.elements[place] for place in reading_order(layout)]
    return {
        "kind": layout.domain,
        "canvas_width_and_height": [round(layout.canvas.width), round(layout.canvas.height)],
        "elements": [
            {"label": one.label, "left_top_width_height": [round(length) for length in one.box or ()]}
            | ({"text": one.text[:_LONGEST_COPY]} if one.text else {})
            for one in elements
        ],
    }


def as_data(content: object) -> str:
    """On one line, and with no `<`, so that nothing typed in it can pass for a heading or for a model's own token."""
    return json.dumps(content, ensure_ascii=False).replace("<", "\\u003c")
