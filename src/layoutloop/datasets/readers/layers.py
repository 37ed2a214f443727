"""What slides and Photoshop files share: which layers are the background, and which class each of the others has."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from PIL import Image, ImageChops

from layoutloop.datasets.readers.annotation_files import annotation_files, design_splits
from layoutloop.datasets.readers.classes import EMBELLISHMENT, LOGO
from layoutloop.datasets.readers.raw import Pictures, RawLayout, Read, Reading, Unusable, box_of
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import DOCUMENT, POSTER, TEXT, UNDERLAY, Role

MOST_LAYERS = 1000
LONGEST_SIDE = 2048
PICTURE = "picture"

Size = tuple[float, float]
Edges = tuple[float, float, float, float]

_FULL_BLEED, _LARGEST_ICON, _HELD = 0.9, 0.1, 0.8
_FLAT_LEVELS = 8
_LOGO_NAME = re.compile(r"(?<![a-z])logo(?!ut|ff|n\b)", re.IGNORECASE)


@dataclass(eq=False)
class Layer:
    """`edges` are left, top, right and bottom in canvas pixels, and `look` is stretched over them.

    A layer that has a `label` already is an element, whatever its size. `source` is the reader's own object.
    """

    kind: Literal["text", "picture", "shape", "group"]
    name: str
    edges: Edges
    look: Image.Image | None = None
    text: str | None = None
    role: Role | None = None
    label: str | None = None
    id: str | None = None
    is_opaque: bool = False
    children: list["Layer"] = field(default_factory=list)
    source: Any = None
    alt_text: str = ""

    @property
    def is_logo(self) -> bool:
        # Automatic alt text mentions any logo in a photograph, but begins with the word only for a logo itself.
        return bool(_LOGO_NAME.search(self.name) or _LOGO_NAME.match(self.alt_text))

    def covers(self, size: Size) -> bool:
        return _area(self.edges) >= _FULL_BLEED * math.prod(size)

    def leaves(self) -> Iterator["Layer"]:
        if self.kind != "group":
            yield self
        for child in self.children:
            yield from child.leaves()


@dataclass
class Page:
    """A slide or an artboard. `layers` run from the bottom up, and `paint` makes a background of some of them."""

    name: str
    size: Size
    layers: list[Layer]
    paint: Callable[[list[Layer]], Image.Image | None]
    domain: str | None = None


def read_pages(reading: Reading, pages: Callable[[Path, Reading], Iterable[Page]], *suffixes: str) -> Iterator[Read]:
    paths = annotation_files(reading, *suffixes)
    for path, split in design_splits(reading, paths).items():
        file = reading.name_of(path)
        stem = Path(file).with_suffix("").as_posix()
        try:
            for page in pages(path, reading):
                record = f"{stem}/{page.name}" if page.name else stem
                yield _layout(page, reading, RawLayout(file, record, split, page.size, [], name=record))
        except Unusable as fault:
            yield fault.of(file, stem)
        except Exception as error:  # on a damaged file the libraries raise whatever their parsers meet
            cause = f"{type(error).__name__}: {error}; save it again as {suffixes[0]}, without a password"
            yield Unusable("a file that cannot be read", cause).of(file, stem)


def group(name: str, children: list[Layer]) -> list[Layer]:
    """Nothing, if it is empty."""
    if not children:
        return []
    lefts, tops, rights, bottoms = zip(*(child.edges for child in children), strict=True)
    return [Layer("group", name, (min(lefts), min(tops), max(rights), max(bottoms)), children=children)]


def scale_of(size: Size) -> float:
    """Pictures are kept at this many pixels to one of the canvas."""
    return min(1, LONGEST_SIDE / max(size))


def pixel_size(edges: Edges, scale: float) -> tuple[int, int]:
    return max(round((edges[2] - edges[0]) * scale), 1), max(round((edges[3] - edges[1]) * scale), 1)


def flattened(layers: Iterable[Layer], frame: Edges, scale: float) -> Image.Image:
    """The layers' looks, one over another, as far as they lie in `frame`."""
    sheet = Image.new("RGBA", pixel_size(frame, scale))
    for layer in layers:
        if layer.look is not None:
            corner = round((layer.edges[0] - frame[0]) * scale), round((layer.edges[1] - frame[1]) * scale)
            sheet.alpha_composite(layer.look.resize(pixel_size(layer.edges, scale)), corner)
    return sheet


def is_solid(look: Image.Image | None) -> bool:
    return look is not None and look.getchannel("A").getextrema()[0] == 255


def is_flat(look: Image.Image) -> bool:
    """Whether all that shows of it has one colour."""
    shown = look.getchannel("A").point(lambda alpha: 255 * (alpha > 32))
    for band in look.split()[:3]:
        levels = [level for level, count in enumerate(band.histogram(shown)) if count]
        if levels and levels[-1] - levels[0] > _FLAT_LEVELS:
            return False
    return True


def _layout(page: Page, reading: Reading, raw: RawLayout) -> RawLayout:
    raw.domain = reading.source.domain or page.domain or POSTER
    wants_pictures = reading.wants_pictures(by_default=raw.domain != DOCUMENT)
    backdrop, elements = list[Layer](), list[Layer]()
    for layer in _ungrouped(page.layers, page.size, reading):
        covers = layer.covers(page.size)
        if layer.is_opaque and covers:
            shown = [one for one in elements if one.label or _share_inside(one.edges, layer.edges) < 1]
            reading.counts.update(["hidden_layers"] * (len(elements) - len(shown)))
            elements = shown
        (backdrop if covers and layer.kind != "text" and not layer.label else elements).append(layer)
    # A slide's footer and number alone are no layout.
    if all(layer.role == "small_print" and not layer.label for layer in elements):
        reading.notes.append(f"{raw.id} shows nothing but a background")
        return raw
    for place, layer in enumerate(elements):
        label = _label(layer, elements[place + 1 :], reading)
        has_picture = wants_pictures and layer.look is not None and layer.kind == "picture"
        image = _encoded(layer.look) if has_picture and (layer.label or label != UNDERLAY) else None
        left, top, right, bottom = layer.edges
        box = box_of(label, [round(length, 6) for length in (left, top, right - left, bottom - top)])
        raw.boxes.append(box._replace(text=layer.text, image=image, id=layer.id, role=layer.role))
    if wants_pictures and (background := page.paint(backdrop)) is not None:
        on_white = Image.alpha_composite(Image.new("RGBA", background.size, "white"), background).convert("RGB")
        if ImageChops.invert(on_white).getbbox():  # plain white is a blank canvas
            raw.pictures = Pictures(_encoded(on_white), may_be_stretched=True)
    return raw


def _ungrouped(layers: list[Layer], size: Size, reading: Reading) -> Iterator[Layer]:
    """A logo is one element however many layers make it, and so is a small drawing without words."""
    for layer in layers:
        if layer.kind != "group":
            yield layer
            continue
        leaves, share = list(layer.leaves()), _area(layer.edges) / math.prod(size)
        is_icon = share <= _LARGEST_ICON and all(leaf.kind == "shape" for leaf in leaves)
        is_named = layer.is_logo or _own_class(layer, reading)
        if any(leaf.label for leaf in leaves) or not (is_icon or (is_named and share < _FULL_BLEED)):
            yield from _ungrouped(layer.children, size, reading)
        else:
            is_drawn = all(leaf.look is not None for leaf in leaves)
            look = flattened(leaves, layer.edges, scale_of(size)) if is_drawn else None
            copy = "\n".join(leaf.text for leaf in leaves if leaf.text) if _own_class(layer, reading) else None
            kind: Any = "text" if copy else "picture" if is_named else "shape"
            yield replace(layer, kind=kind, look=look, text=copy or None, children=[])


def _own_class(layer: Layer, reading: Reading) -> str | None:
    """A layer whose name is in the source's `classes` is of that class."""
    name = layer.name.strip().lower()
    return name if name in reading.source.classes and name not in (TEXT, PICTURE) else None


def _label(layer: Layer, above: list[Layer], reading: Reading) -> str:
    if label := _own_class(layer, reading) or layer.label:
        return label
    if layer.kind == "text":
        return TEXT
    if layer.is_logo:
        return LOGO
    holds = any(_share_inside(other.edges, layer.edges) >= _HELD for other in above)
    if layer.kind == "shape":
        return UNDERLAY if holds else EMBELLISHMENT
    # Panels are often saved as pixels.
    return UNDERLAY if holds and layer.look is not None and is_flat(layer.look) else PICTURE


def _area(edges: Edges) -> float:
    return max(edges[2] - edges[0], 0) * max(edges[3] - edges[1], 0)


def shared_edges(first: Edges, second: Edges) -> Edges | None:
    """None if they do not overlap."""
    edges = max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3])
    return edges if _area(edges) else None


def _share_inside(inner: Edges, outer: Edges) -> float:
    shared = shared_edges(inner, outer)
    return _area(shared) / _area(inner) if shared else 0


def _encoded(picture: Any) -> bytes:
    return encode_picture(picture, compress_level=1)
