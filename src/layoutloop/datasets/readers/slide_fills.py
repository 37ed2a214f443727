"""Draws the fills of a slide's shapes and backgrounds: pictures, the theme's colours, and gradients."""

import colorsys
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageOps
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn
from scipy.interpolate import BPoly

from layoutloop.datasets.readers.layers import Edges, pixel_size, shared_edges
from layoutloop.layout.pictures import UnreadablePicture, open_picture

FILLS = tuple(map(qn, ("a:noFill", "a:solidFill", "a:gradFill", "a:blipFill", "a:pattFill", "a:grpFill")))
PICTURE_FILLS = (qn("a:blipFill"), qn("p:blipFill"))

_WHOLE, _DEGREE, _EMU_AN_INCH, _USUAL_DPI = 100_000, 60_000, 914_400, 96
_ON = ("1", "true")
_FIRST_THEME_BACKGROUND = 1001
_USUAL_ROUNDING = 16_667
_TILE_ANCHORS = {
    name: (place % 3 / 2, place // 3 / 2)
    for place, name in enumerate(("tl", "t", "tr", "l", "ctr", "r", "bl", "b", "br"))
}
_ALONG_A_CURVE = np.linspace(0, 1, 17)

Colour = tuple[int, int, int, int]


@dataclass(frozen=True)
class Fill:
    """`part` is the file of the package in which `element` stands, and which its pictures are related to."""

    element: Any
    part: Any

    @property
    def is_picture(self) -> bool:
        return self.element.tag in PICTURE_FILLS


class Theme:
    """Draws at `scale` pixels to an EMU. `missed` gets the name of each effect that it leaves out."""

    def __init__(self, slide: Any, scale: float) -> None:
        master = slide.slide_layout.slide_master
        self.part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        self.element = parse_xml(self.part.blob)
        self.pages = (slide, slide.slide_layout, master)
        maps = (page.element.xpath("p:clrMapOvr/a:overrideClrMapping | p:clrMap") for page in self.pages)
        self.aliases = dict(next((found[0].attrib for found in maps if found), {}))
        self.scale, self.missed = scale, set[str]()

    def background(self) -> Fill | None:
        """The slide's own, or else its layout's or its master's."""
        for page in self.pages:
            for element in page.element.xpath("p:cSld/p:bg/p:bgPr/*[1] | p:cSld/p:bg/p:bgRef"):
                return None if element.tag == qn("a:noFill") else Fill(element, page.part)
        return None

    def drawn(self, fill: Fill, size: tuple[int, int], placeholder: Any = None) -> Image.Image | None:
        """None for a fill that cannot be drawn, such as a metafile or a picture that is only linked.

        `placeholder` holds the colour that one of the theme's fill styles calls `phClr`.
        """
        kind, holder = _name(fill.element), fill.element
        if kind in ("bgRef", "fillRef") and (style := self._style(int(holder.get("idx", 0)))) is not None:
            return self.drawn(Fill(style, self.part), size, holder)
        if fill.is_picture:
            return self._picture(fill, size, placeholder)
        if kind == "gradFill":
            return self._gradient(holder, size, placeholder)
        if kind == "pattFill":
            self.missed.add(kind)
            holder = holder.find(qn("a:bgClr"))
        colour = self.colour(holder, placeholder)
        return colour and Image.new("RGBA", size, colour)

    def _style(self, index: int) -> Any:
        group, first = ("bgFill", _FIRST_THEME_BACKGROUND) if index >= _FIRST_THEME_BACKGROUND else ("fill", 1)
        return dict(enumerate(self.element.findall(f".//{qn(f'a:{group}StyleLst')}/*"), first)).get(index)

    def _gradient(self, fill: Any, size: tuple[int, int], placeholder: Any) -> Image.Image | None:
        given = ((int(stop.get("pos")) / _WHOLE, self.colour(stop, placeholder)) for stop in fill.iter(qn("a:gs")))
        if not (stops := sorted(((place, colour) for place, colour in given if colour), key=lambda stop: stop[0])):
            return None
        along, (places, colours) = _along_gradient(fill, size[0] / size[1]), zip(*stops, strict=True)
        bands = np.dstack([np.interp(along, places, band) for band in zip(*colours, strict=True)])
        return Image.fromarray(bands.round().astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)

    def colour(self, holder: Any, placeholder: Any = None) -> Colour | None:
        """Of the first colour in `holder`, after its transforms."""
        if holder is None or not len(holder):
            return None
        given = holder[0]
        base: Any = None
        kind, name = _name(given), given.get("lastClr") or given.get("val") or ""
        if kind == "schemeClr":
            slots = {_name(slot): slot for slot in self.element.findall(f".//{qn('a:clrScheme')}/*")}
            base = self.colour(placeholder if name == "phClr" else slots.get(self.aliases.get(name, name)))
        elif name in ImageColor.colormap or re.fullmatch("[0-9A-Fa-f]{6}", name):
            base = ImageColor.getcolor(name if name in ImageColor.colormap else f"#{name}", "RGBA")
        if base is None:
            self.missed.add(kind)
            return None
        levels = np.divide(base, 255)
        for change in given:
            if (changed := _transformed(levels, _name(change), int(change.get("val", 0)))) is None:
                self.missed.add(_name(change))
            else:
                levels = changed.clip(0, 1)
        return tuple((255 * levels).round().astype(int).tolist())

    def _picture(self, fill: Fill, size: tuple[int, int], placeholder: Any) -> Image.Image | None:
        blip = fill.element.find(qn("a:blip"))
        if blip is None or not blip.get(qn("r:embed")):
            return None
        try:
            # PowerPoint turns the shape as EXIF says, and leaves the pixels as they are stored.
            picture = open_picture(fill.part.related_part(blip.get(qn("r:embed"))).blob, "RGBA", upright=False)
        except (UnreadablePicture, KeyError):
            return None
        dpi = int(fill.element.get("dpi", 0)) or float(picture.info.get("dpi", [0])[0]) or _USUAL_DPI
        for effect in blip:
            picture = self._recoloured(picture, effect, placeholder)
        # A negative crop leaves a clear margin.
        kept = _inset(fill.element.find(qn("a:srcRect")), picture.size)
        if kept[0] >= kept[2] or kept[1] >= kept[3]:
            return None
        picture = picture.crop(kept)
        if (tile := fill.element.find(qn("a:tile"))) is not None:
            return _tiled(picture, tile, size, self.scale, dpi)
        return _stretched(picture, _inset(fill.element.find(f"{qn('a:stretch')}/{qn('a:fillRect')}"), size), size)

    def _recoloured(self, picture: Image.Image, effect: Any, placeholder: Any) -> Image.Image:
        kind, alpha = _name(effect), picture.getchannel("A")
        holders = effect if kind == "clrChange" else [[child] for child in effect if kind == "duotone"]
        colours = [colour for holder in holders if (colour := self.colour(holder, placeholder))]
        if kind == "clrChange" and len(colours) == 2:
            pixels = np.array(picture)
            pixels[(pixels[..., :3] == colours[0][:3]).all(axis=-1)] = colours[1]
            return Image.fromarray(pixels)
        if kind == "duotone" and len(colours) == 2:
            picture = ImageOps.colorize(picture.convert("L"), colours[0][:3], colours[1][:3])
        elif kind == "grayscl":
            picture = picture.convert("L").convert("RGB")
        elif kind == "alphaModFix":
            alpha = alpha.point(lambda level: level * int(effect.get("amt", _WHOLE)) // _WHOLE)
        elif kind != "extLst" and (effect.attrib or kind != "lum"):  # a bare `lum` changes nothing
            self.missed.add(kind)
        picture.putalpha(alpha)
        return picture


def _name(element: Any) -> str:
    return str(element.tag).partition("}")[2]


def _transformed(colour: NDArray[np.float64], change: str, value: int) -> NDArray[np.float64] | None:
    """RGBA in 0..1 after one of DrawingML's colour transforms, or None if that one is not known."""
    rgb, alpha, amount = colour[:3], colour[3], value / (360 * _DEGREE if change in ("hue", "hueOff") else _WHOLE)
    if change in ("tint", "shade"):  # mixed with white or black, in linear light
        light = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) * amount
        light += 1 - amount if change == "tint" else 0
        return np.append(np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055), alpha)
    parts = dict(zip(("hue", "lum", "sat", "alpha"), (*colorsys.rgb_to_hls(*rgb), alpha), strict=True))
    if (part := change.removesuffix("Mod").removesuffix("Off")) not in parts:
        return None
    parts[part] = {f"{part}Mod": parts[part] * amount, f"{part}Off": parts[part] + amount}.get(change, amount)
    return np.append(colorsys.hls_to_rgb(parts["hue"], np.clip(parts["lum"], 0, 1), parts["sat"]), parts["alpha"])


def _along_gradient(fill: Any, aspect: float) -> NDArray[np.float64]:
    """Where each point of a coarse grid lies between the first stop, at 0, and the last, at 1."""
    x, y = np.meshgrid(*[np.linspace(0, 1, 128)] * 2)
    if (path := fill.find(qn("a:path"))) is None:
        line: Any = next(fill.iter(qn("a:lin")), {})
        angle = math.radians(int(line.get("ang", 0)) / _DEGREE)
        along = x * math.cos(angle) * (1 if line.get("scaled") in _ON else aspect) + y * math.sin(angle)
        along -= along.min()
    else:
        left, top, right, bottom = _inset(path.find(qn("a:fillToRect")), (1, 1))
        x, y = x - (left + right) / 2, y - (top + bottom) / 2
        # How far towards the side that each point faces.
        across, down = (abs(one) / np.where(one < 0, -one.min(), one.max()).clip(1e-9) for one in (x, y))
        along = np.hypot(x * aspect, y) if path.get("path") == "circle" else np.maximum(across, down)
    return along / along.max()


def _inset(margins: Any, size: tuple[int, int]) -> Edges:
    left, top, right, bottom = (0 if margins is None else int(margins.get(side, 0)) / _WHOLE for side in "ltrb")
    return left * size[0], top * size[1], (1 - right) * size[0], (1 - bottom) * size[1]


def _stretched(picture: Image.Image, onto: Edges, size: tuple[int, int]) -> Image.Image:
    """`onto` may reach past the fill, which crops the picture, or fall short of it, which leaves a clear margin."""
    sheet = Image.new("RGBA", size)
    if shown := shared_edges(onto, (0, 0, *size)):
        corner, far = np.reshape(onto, (2, 2))
        part = (np.reshape(shown, (2, 2)) - corner) / (far - corner) * picture.size
        resized = picture.resize(pixel_size(shown, 1), box=tuple(part.ravel().tolist()))
        sheet.paste(resized, (round(shown[0]), round(shown[1])))
    return sheet


def _tiled(picture: Image.Image, tile: Any, size: tuple[int, int], scale: float, dpi: float) -> Image.Image:
    zoom = [abs(int(tile.get(f"s{axis}", _WHOLE))) / _WHOLE * scale * _EMU_AN_INCH / dpi for axis in "xy"]
    sides = np.multiply(picture.size, zoom).round().clip(1)
    picture = picture.resize(tuple(np.minimum(picture.size, sides).astype(int).tolist()))
    anchors, indices = _TILE_ANCHORS[tile.get("algn", "tl")], []
    for axis, anchor, whole, side, pixels in zip("xy", anchors, size, sides, picture.size, strict=True):
        start = anchor * (whole - side) + int(tile.get(f"t{axis}", 0)) * scale
        count, within = np.divmod((np.arange(whole) + 0.5 - start) / side, 1)
        is_flipped = (count % 2 == 1) & (axis in tile.get("flip", ""))
        indices.append((np.where(is_flipped, 1 - within, within) * pixels).astype(int).clip(0, pixels - 1))
    return Image.fromarray(np.asarray(picture)[np.ix_(indices[1], indices[0])])


def cut_to_outline(look: Image.Image, geometry: Any) -> Image.Image | None:
    """None for an outline other than a rectangle, a rounded one, an ellipse, or a free form without arcs."""
    preset = "rect" if geometry is None else geometry.get("prst")
    if preset == "rect":
        return look
    mask, whole = Image.new("L", look.size), (0, 0, look.width - 1, look.height - 1)
    if preset == "ellipse":
        ImageDraw.Draw(mask).ellipse(whole, 255)
    elif preset == "roundRect":
        guide = geometry.find(f".//{qn('a:gd')}")
        rounding = _USUAL_ROUNDING if guide is None else int(guide.get("fmla").split()[-1])
        ImageDraw.Draw(mask).rounded_rectangle(whole, min(look.size) * min(rounding / _WHOLE, 0.5), 255)
    elif polygons := _polygons(geometry):
        for polygon in polygons:
            ImageDraw.Draw(mask).polygon((polygon * look.size).ravel().tolist(), 255)
    else:
        return None
    look.putalpha(ImageChops.multiply(look.getchannel("A"), mask))
    return look


def _polygons(geometry: Any) -> list[NDArray[np.float64]]:
    """A free form's outlines, in fractions of its size. None at all if a formula or an arc is among its steps."""
    polygons = []
    for path in geometry.iter(qn("a:path")):
        outlines, size = list[list[Any]](), (int(path.get("w", 0)), int(path.get("h", 0)))
        for step in path:
            given = [(point.get("x"), point.get("y")) for point in step]
            if step.tag == qn("a:arcTo") or not all(size) or not all(x.lstrip("-").isdecimal() for x in sum(given, ())):
                return []
            points = np.array(given, dtype=np.float64).reshape(-1, 2) / size
            if step.tag == qn("a:moveTo") or not outlines:
                outlines.append([*points])
            elif len(points) > 1:
                outlines[-1] += [*BPoly(np.vstack([outlines[-1][-1], points])[:, None], [0, 1])(_ALONG_A_CURVE)]
            else:
                outlines[-1] += [*points]
        if path.get("fill") != "none":
            polygons += [np.array(outline) for outline in outlines if len(outline) > 2]
    return polygons
