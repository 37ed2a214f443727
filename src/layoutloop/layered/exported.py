"""Reads a poster that layoutloop exported back to its record, but for what someone has changed in it since."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.export.colours import from_hex
from layoutloop.export.drawing import plate_of
from layoutloop.layered.designs import Design, canvas_of, on_shape
from layoutloop.layered.layers import EFFECT, Layer, Notes, Size, as_box, hull, shared_edges
from layoutloop.layered.roles import give_roles
from layoutloop.layout.records import Box, Canvas, Element, Layout, Look, Style
from layoutloop.layout.slide_tags import ShapeTag, SlideTags

# In pixels: a shape that an office program has only saved again moves less.
_UNMOVED = 0.25
_BACKGROUND, _BORDER = "background", [f"border {side}" for side in ("top", "bottom", "left", "right")]


def as_exported(
    page: str, size: Size, ground: Image.Image, layers: list[Layer], notes: Notes, tags: SlideTags
) -> Design:
    canvas, layers = _canvas(canvas_of(size, ground), layers, tags)
    parts = dict[str, list[Layer]]()
    for layer in layers:
        if layer.name not in tags.shapes:
            continue
        if (tag := tags.shapes[layer.name]) is None:
            layer.label = EFFECT
            continue
        layer.label, layer.role = tag.label, tag.role
        # A copy of a shape keeps its name, and is an element of its own.
        if all(layer.kind != other.kind for other in parts.setdefault(layer.name, [])):
            parts[layer.name].append(layer)
    give_roles(layers, size, notes)
    levels = {layer: level for level, layer in enumerate(layers)}
    plates = {layer.name: layer for layer in layers if layer.label == EFFECT}
    own, places = dict[Layer, Element](), dict[Layer, int]()
    for name, shapes in parts.items():
        tag = tags.shapes[name]
        assert tag is not None
        element, plate = _element(shapes, tag, size), plates.get(f"plate under {name}")
        if element.style and element.style.plate and plate and _is_plate_of(element, plate):
            shapes = [*shapes, plate]
        else:
            element = _styled(element, plate=None)
        own[shapes[0]], places[shapes[0]] = element, tag.place
        layers = [layer for layer in layers if layer not in shapes[1:]]
    elements = {layer: own.get(layer) or layer.element() for layer in layers}
    stored = [
        (one.style.layer, places[layer]) for layer, one in own.items() if one.style and one.style.layer is not None
    ]
    if tags.layout is None or len(stored) < len(layers) or stored != sorted(stored):
        for layer, element in elements.items():
            under = element.style and element.style.plate
            under = under and under.model_copy(update={"layer": levels[plates[f"plate under {layer.name}"]]})
            elements[layer] = _styled(element, layer=levels[layer], plate=under)
    ordered = [
        elements[layer] for layer in sorted(layers, key=lambda one: places.get(one, len(tags.shapes) + len(own)))
    ]
    ids = {None, *(one.id for one in ordered)}
    fields: dict[str, Any] = dict(tags.layout) if tags.layout else {"domain": tags.domain}
    fields["relations"] = [one for one in fields.get("relations", ()) if {one.subject, one.object} <= ids]
    layout = Layout(**fields | {"canvas": canvas, "elements": ordered})
    return Design(page, layout, (*sorted(notes.lost),), is_exported=True)


def _styled(element: Element, **changes: Any) -> Element:
    return element.model_copy(update={"style": (element.style or Style()).model_copy(update=changes)})


def _is_near(first: Any, second: Any) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=_UNMOVED))


def _is_plate_of(element: Element, shape: Layer) -> bool:
    plate = plate_of(element, "")
    return _is_near(plate.box, shape.box) and "fill" in shape.style and from_hex(shape.style["fill"]) == plate.colour


def _canvas(read: Canvas, layers: list[Layer], tags: SlideTags) -> tuple[Canvas, list[Layer]]:
    """And the layers that are no part of it."""
    stored = tags.layout.canvas if tags.layout else read
    ground, backdrop, picture = read.look and read.look.ground, None, None
    while layers and layers[0].name == _BACKGROUND and picture is None and not layers[0].style.get("rotation"):
        first, *layers = layers
        if first.image is not None:
            picture = first
        elif tags.layout:
            backdrop = first
        else:
            ground = first.style.get("fill", ground)
    fields: dict[str, Any] = {"image": read.image, "look": Look(ground=ground).over(stored.look)}
    fields["backdrop"] = backdrop and backdrop.style.get("fill")
    if picture is None or picture.image is None:
        fields |= dict.fromkeys(("frame", "crop", "photo", "focus", "faces", "image_method"))
    else:
        # The shape is only as large as the part of the frame that the picture fills.
        frame = backdrop.box if backdrop else picture.box
        now = picture.reboxed(stored.frame if stored.frame and _is_within(frame, stored.frame) else frame).element()
        crop = (now.style and now.style.crop) or (0, 0, *picture.image.size)
        whole = ((0, 0, read.width, read.height), (0, 0, *picture.image.size))
        is_same = np.allclose(
            (now.box or frame, crop), (stored.frame or whole[0], stored.crop or whole[1]), rtol=0, atol=1
        )
        fields |= {"image": now.image} | ({} if is_same else {"frame": now.box, "crop": crop})
    bars = [layer for layer in layers if layer.name in _BORDER]
    if stored.border and [layer.style.get("fill") for layer in bars] == [stored.border.colour] * len(_BORDER):
        layers = [layer for layer in layers if layer not in bars]
    else:
        fields["border"] = None
    return stored.model_copy(update=fields), layers


def _is_within(inner: Box, outer: Box) -> bool:
    return _is_near(shared_edges(hull(inner), hull(outer)) or 0, hull(inner))


def _box(first: Layer, tag: ShapeTag, size: Size) -> Box:
    """An element's box need not be its first shape's: a picture is never stretched. So it moves as that shape has."""
    page = (0, 0, *size)
    shown = shared_edges(hull(first.box), page) or hull(first.box)
    if _is_near(shown, tag.drawn):
        return tag.box
    if _is_near(shared_edges(hull(tag.box), page) or 0, tag.drawn):
        return first.box
    before, now = np.reshape(tag.drawn, (2, 2)), np.reshape(shown, (2, 2))
    zoom = np.ptp(now, axis=0) / np.ptp(before, axis=0).clip(1)
    return as_box(tuple((now[0] + (np.reshape(hull(tag.box), (2, 2)) - before[0]) * zoom).ravel().tolist()))


def _element(parts: list[Layer], tag: ShapeTag, size: Size) -> Element:
    first, box = parts[0], _box(parts[0], tag, size)
    text = next((part for part in parts if part.text), None)
    copy = text.text if text else None
    picture = next((part for part in parts if part.image is not None), None)
    if tag.element is None:
        whole = on_shape(text, first) if text and text is not first and not picture else picture or first
        read = replace(whole.reboxed(box), id=tag.id, text=copy, role=tag.role).element()
        return read.model_copy(update={"box": box})
    style = {key: value for part in parts for key, value in part.style.items()}
    style |= {key: first.style[key] for key in ("radius", "shape") if key in first.style}
    if text is None and tag.written.padding:
        style["padding"] = tag.written.padding  # which no shape says
    read = replace(picture or first, box=box, style=style, text=copy).element()
    restored = tag.restored(read.style or Style())
    fields = {"box": tag.box if box == tag.box else read.box, "style": restored, "image": read.image}
    if picture is first and tag.element.style and restored.crop != tag.element.style.crop:
        fields["box"] = first.element().box
    if picture is None or picture.image is None or picture.image.size != tag.picture:
        fields |= {"focus": None, "faces": None}
    return tag.element.model_copy(update=fields | ({} if _is_same_copy(text, tag.element) else {"text": read.text}))


def _is_same_copy(shown: Layer | None, element: Element) -> bool:
    """A slide shows it without soft hyphens, and may have its line breaks written out."""
    words, given = ((text or "").replace("\xad", "") for text in (shown and shown.text, element.text))
    if element.style and element.style.uppercase:
        words, given = words.upper(), given.upper()
    if "".join(words.split()) != "".join(given.split()):
        return False
    if shown is None or [line.split() for line in words.splitlines()] == [
        one.split() for one in given.strip().splitlines()
    ]:
        return True
    as_written = replace(shown, text=element.text).set_copy()
    return as_written is not None and len(as_written.lines) == len(words.splitlines())
