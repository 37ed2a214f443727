"""What slides and Photoshop files are read into: layers, which become a design's elements."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.drawing import draw, set_copy
from layoutloop.export.png import render
from layoutloop.export.poster import Text
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import TEXT, Box, Canvas, Element, Layout, Role, Style

MOST_LAYERS, LONGEST_SIDE = 1000, 2048
PICTURE, EFFECT = "picture", "effect"
# After its owner's name.
SHADOW, OUTLINE = " shadow", " outline"
FULL_BLEED = 0.9

Size = tuple[float, float]
Edges = tuple[float, float, float, float]

_LARGEST_ICON = 0.1
_LOGO_NAME = re.compile(r"(?<![a-z])logo(?!ut|ff|n\b)", re.IGNORECASE)
_FIELD = re.compile(r"\{[^{}]+\}")


class Unreadable(UserError):
    """`reason` names the kind of fault, so that files can be counted by it."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason, self.detail = reason, detail


@dataclass
class Notes:
    """`counts` gets what is left out, by its kind, and `lost` the names. `classes` are those that a name may give."""

    counts: Counter[str] = field(default_factory=Counter)
    classes: Collection[str] = ()
    lost: set[str] = field(default_factory=set)

    def lose(self, name: str, kind: str = "effects_not_drawn") -> None:
        self.counts[kind] += name not in self.lost
        self.lost.add(name)

    def class_named(self, name: str) -> str | None:
        name = name.strip().lower()
        return name if name in self.classes and name not in (TEXT, PICTURE) else None


@dataclass(eq=False)
class Layer:
    """`style` has the keys of a `Style`. A shape that no style can say has an `image` too.

    A picture `is_opaque` if it fills its frame. An inherited layer is a slide's layout's or master's.
    """

    kind: Literal["text", "picture", "shape"]
    name: str
    box: Box
    style: dict[str, Any] = field(default_factory=dict)
    text: str | None = None
    image: Image.Image | None = None
    file: bytes | None = None  # of the image, if that is still as its file has it
    role: Role | None = None
    label: str | None = None
    alt_text: str = ""
    is_opaque: bool = False
    is_inherited: bool = False
    id: str | None = None

    @property
    def is_logo(self) -> bool:
        # Automatic alt text mentions any logo in a photograph, but begins with the word only for a logo itself.
        return bool(_LOGO_NAME.search(self.name) or _LOGO_NAME.match(self.alt_text))

    @property
    def column(self) -> str | None:
        """The `{column}` of a feed that it stands for."""
        return next((name for name in (self.alt_text.strip(), self.name.strip()) if _FIELD.fullmatch(name)), None)

    @property
    def edges(self) -> Edges:
        return hull(self.box, self.style.get("rotation"))

    def element(self, **style: Any) -> Element:
        if self.image is not None and self.file is None:
            self.file = encode_picture(self.image, compress_level=1)
        given = {"layer": 0, **({} if self.file is None else {"fit": "cover"}), **self.style, **style}
        if not (self.text or self.file or {"fill", "outline"} & given.keys()):  # such as a chart, which keeps its box
            given |= {"fill": "#FFFFFF", "opacity": 0}
        fields = {"id": self.id, "label": self.label or self.kind, "role": self.role, "text": self.text}
        box = [round(length, 2) + 0.0 for length in self.box]
        return Element(**fields, box=box, image=self.file, style={key: _rounded(one) for key, one in given.items()})

    def set_copy(self) -> Text | None:
        """None where no font has its letters. It can be read and trained on even so."""
        try:
            return set_copy(self.element())
        except UserError:
            return None

    def reboxed(self, box: Box) -> "Layer":
        """In another box, while its copy or its picture stays where it is."""
        grown = np.subtract(hull(self.box), hull(box)) * (1, 1, -1, -1)
        style = dict(self.style)
        if self.text:
            style["padding"] = tuple((grown + style.get("padding", 0)).tolist())
        elif self.image is not None:
            crop = np.array(style.get("crop", (0, 0, *self.image.size)), dtype=float)
            zoom = crop[2:] / self.box[2:]
            style["crop"] = (*(crop[:2] - grown[:2] * zoom).tolist(), *(zoom * box[2:]).tolist())
        return replace(self, box=box, style=style)


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    return round(float(value), 3) + 0.0 if isinstance(value, float) else value


def grouped(name: str, children: list[Layer], size: Size, notes: Notes) -> list[Layer]:
    """A logo is one element however many layers make it, and so is a small drawing without words."""
    if not (parts := [one for one in children if one.label != EFFECT or one.name.endswith(OUTLINE)]):
        return children
    if (one := _as_one(name, parts, size, notes)) is parts:
        return children
    shadows = [child for child in children if child not in parts]
    return [*([replace(merged(name + SHADOW, shadows, size), label=EFFECT)] if shadows else []), *one]


def _as_one(name: str, children: list[Layer], size: Size, notes: Notes) -> list[Layer]:
    group = Layer("picture", name, as_box(around(children)))
    share, own_class = area(group.edges) / math.prod(size), notes.class_named(name)
    is_icon = share <= _LARGEST_ICON and all(one.kind == "shape" and not one.text for one in children)
    is_named = (group.is_logo or own_class) and share < FULL_BLEED
    if any(one.label for one in children) or not (is_icon or is_named):
        return children
    if len(children) == 1 and not children[0].text:
        return [replace(children[0], name=name) if is_named else children[0]]
    if own_class and (texts := [one for one in children if one.text]):
        whole = replace(texts[0].reboxed(group.box), name=name, text="\n".join(str(one.text) for one in texts))
        rest = [one for one in children if not one.text]
        return [*([replace(merged(name, rest, size), label=EFFECT)] if rest else []), whole]
    return [replace(merged(name, children, size), kind="picture" if is_named else "shape")]


def merged(name: str, layers: list[Layer], size: Size) -> Layer:
    edges = around(layers)
    edges = shared_edges(edges, (0, 0, *size)) or edges
    return Layer("shape", name, as_box(edges), image=painted([one.element() for one in layers], edges, scale_of(size)))


def painted(elements: Iterable[Element], frame: Edges, scale: float) -> Image.Image:
    """What `frame` shows of these dressed elements, on a clear ground, at `scale` pixels to one of their canvas."""
    (width, height), moved = pixel_size(frame, scale), []
    zoom = np.divide((width, height), as_box(frame)[2:])
    for element in elements:
        box, style = np.subtract(element.box or (), (*frame[:2], 0, 0)) * np.tile(zoom, 2), element.style or Style()
        moved.append(element.model_copy(update={"id": None, "box": tuple(box.tolist()), "style": style.scaled(scale)}))
    poster = draw(Layout(canvas=Canvas(width=LONGEST_SIDE, height=LONGEST_SIDE), elements=moved))
    return render(replace(poster, size=(width, height), layers=poster.layers[1:]), clear=True)


def is_solid(look: Image.Image) -> bool:
    return look.getchannel("A").getextrema()[0] == 255


def scale_of(size: Size) -> float:
    """Pictures that are drawn here have this many pixels to one of the canvas."""
    return min(1, LONGEST_SIDE / max(size))


def pixel_size(edges: Edges, scale: float) -> tuple[int, int]:
    return max(round((edges[2] - edges[0]) * scale), 1), max(round((edges[3] - edges[1]) * scale), 1)


def hull(box: Box, rotation: float | None = None) -> Edges:
    """The left, top, right and bottom of the upright box around a turned one."""
    cos, sin = (abs(turn(math.radians(rotation or 0))) for turn in (math.cos, math.sin))
    x, y = box[0] + box[2] / 2, box[1] + box[3] / 2
    across, down = (box[2] * cos + box[3] * sin) / 2, (box[2] * sin + box[3] * cos) / 2
    return round(x - across, 6), round(y - down, 6), round(x + across, 6), round(y + down, 6)


def as_box(edges: Edges) -> Box:
    return edges[0], edges[1], round(edges[2] - edges[0], 6), round(edges[3] - edges[1], 6)


def around(layers: list[Layer]) -> Edges:
    lefts, tops, rights, bottoms = zip(*(layer.edges for layer in layers), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def area(edges: Edges) -> float:
    return max(edges[2] - edges[0], 0) * max(edges[3] - edges[1], 0)


def shared_edges(first: Edges, second: Edges) -> Edges | None:
    """None if they do not overlap."""
    edges = max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3])
    return edges if area(edges) else None


def share_inside(inner: Edges, outer: Edges) -> float:
    shared = shared_edges(inner, outer)
    return area(shared) / area(inner) if shared else 0


def covers(edges: Edges, size: Size) -> bool:
    return share_inside((0, 0, *size), edges) >= FULL_BLEED
