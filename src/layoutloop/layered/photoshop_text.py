"""A Photoshop type layer as live copy, set so that its letters lie where the layer's pixels do."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.export.colours import hex_colour
from layoutloop.export.drawing import ALIGNS, LINE_HEIGHT
from layoutloop.export.faces import installed_faces
from layoutloop.layered.layers import Edges, Layer, Notes, painted, scale_of

_LINE_BREAKS = str.maketrans("\r\x03", "\n\n")
# The first that a font's name has.
_WEIGHTS = {"thin": 100, "extralight": 200, "light": 300, "medium": 500, "semibold": 600, "demi": 600}
_WEIGHTS |= {"extrabold": 800, "bold": 700, "black": 900, "heavy": 900}
_JUSTIFICATIONS = {1: "right", 2: "centre", 4: "right", 5: "centre"}


def type_layer(layer: Any, frame: Layer, look: Image.Image, ink: Edges, notes: Notes) -> Layer:
    """`look` is what `frame` shows of it, and `ink` the edges of all its letters."""
    text = layer.text.translate(_LINE_BREAKS).strip()
    pixels = np.asarray(look).reshape(-1, 4)
    # From its pixels, which are in sRGB whatever the file's colours are.
    strongest, counts = np.unique(pixels[pixels[:, 3] == pixels[:, 3].max(), :3], axis=0, return_counts=True)
    style: dict[str, Any] = {
        "colour": hex_colour(strongest[counts.argmax()].tolist()),
        "align": "left",
        "wrap": "nowrap",
    }
    style |= {"font": "Arial", "size": (ink[3] - ink[1]) / (text.count("\n") + 1), "line_height": LINE_HEIGHT}
    width, (across, up, slant, down, *_) = ink[2] - ink[0], layer.transform
    if layer.engine_dict and (runs := [run for run in layer.typesetting.runs if run.text.strip()]):
        paragraph = layer.typesetting.paragraphs[0].style
        styles = [_style(run.style, paragraph, math.hypot(slant, down)) for run in runs]
        style |= max(zip(runs, styles, strict=True), key=lambda pair: len(pair[0].text))[1]
        if any(
            one != styles[0] or run.style.fill_color != runs[0].style.fill_color
            for run, one in zip(runs, styles, strict=True)
        ):
            notes.lose(f'mixed styles in "{text[:30]}"')
        if bounds := _bounds(layer.engine_dict):
            style["wrap"], width = "wrap", (bounds[2] - bounds[0]) * math.hypot(across, up)
    if (warp := layer.warp and layer.warp.get(b"warpStyle")) and warp.enum != b"warpNone":
        notes.lose("warped text")
    if angle := round(math.degrees(math.atan2(up, across)), 2):
        style["rotation"] = angle
    copy = replace(frame, kind="text", text=text, style=style, box=(0, 0, width, 1))
    if (block := copy.set_copy()) is None:
        return replace(copy, box=frame.box)
    copy.box = (0, 0, width if style["wrap"] == "wrap" else block.block[2], block.block[3])
    reach = np.add(copy.edges, np.multiply((-1, -1, 1, 1), style["size"]))
    scale = scale_of((reach[2] - reach[0], reach[3] - reach[1]))
    drawn = painted([copy.element()], tuple(reach.tolist()), scale).getbbox() or (0, 0, 0, 0)
    start, end = np.reshape(ink - (np.divide(drawn, scale) + np.tile(reach[:2], 2)), (2, 2))
    left, top = (start + (end - start) * ((0.5, 0.5) if angle else (ALIGNS[style["align"]], 0))).tolist()
    copy.box = (left, top, *copy.box[2:])
    return copy if angle else copy.reboxed(frame.box)


def _bounds(engine: Any) -> list[float] | None:
    """Of the frame that a paragraph wraps in. Point type has none."""
    try:
        return [float(edge) for edge in engine["Rendered"]["Shapes"]["Children"][0]["Cookie"]["Photoshop"]["BoxBounds"]]
    except (KeyError, IndexError):
        return None


def _style(letters: Any, paragraph: Any, zoom: float) -> dict[str, Any]:
    family, _, cut = letters.font_name.partition("-")
    weight = next((weight for word, weight in _WEIGHTS.items() if word in cut.lower()), 400)
    is_automatic = letters.auto_leading or not letters.leading
    return {
        "font": _family(family),
        "size": letters.font_size * zoom,
        "weight": max(weight, 700) if letters.faux_bold else weight,
        "italic": bool(letters.faux_italic or re.search("It|Oblique", cut)),
        "align": _JUSTIFICATIONS.get(int(paragraph.justification), "left"),
        "line_height": paragraph.auto_leading if is_automatic else letters.leading / letters.font_size,
        "tracking": letters.tracking / 1000,
        "uppercase": bool(letters.font_caps),
    }


def _family(name: str) -> str:
    """Photoshop keeps PostScript names: TimesNewRomanPSMT is Times New Roman."""
    name = re.sub(r"(PS)?(MT)?$|\W", "", name)
    installed = (faces[0].typeface for key, faces in installed_faces().items() if key.replace(" ", "") == name.lower())
    return next(installed, re.sub("(?<=[a-z])(?=[A-Z0-9])", " ", name)) or "Arial"
