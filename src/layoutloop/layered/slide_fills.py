"""Draws the fills of a slide's shapes and backgrounds: pictures, the theme's colours, and gradients."""

import colorsys
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageOps
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn

from layoutloop.layered.layers import Edges, Notes, pixel_size, shared_edges
from layoutloop.layout.pictures import UnreadablePicture, open_picture, picture_orientation, picture_size

FILLS = tuple(map(qn, ("a:noFill", "a:solidFill", "a:gradFill", "a:blipFill", "a:pattFill", "a:grpFill")))
PICTURE_FILLS = (qn("a:blipFill"), qn("p:blipFill"))

WHOLE, DEGREE, _EMU_AN_INCH, _USUAL_DPI = 100_000, 60_000, 914_400, 96
ON = ("1", "true")
_FIRST_THEME_BACKGROUND = 1001
_TILE_ANCHORS = {
    name: (place % 3 / 2, place // 3 / 2)
    for place, name in enumerate(("tl", "t", "tr", "l", "ctr", "r", "bl", "b", "br"))
}

Colour = tuple[int, int, int, int]


@dataclass(frozen=True)
class Fill:
    """`part` is the file of the package in which `element` stands, and which its pictures are related to."""

    element: Any
    part: Any
    placeholder: Any = None  # holds the colour that one of the theme's styles calls `phClr`

    @property
    def is_picture(self) -> bool:
        return self.element.tag in PICTURE_FILLS


class Theme:
    """Draws at `scale` pixels to an EMU. `notes` get each effect that it leaves out."""

    def __init__(self, slide: Any, scale: float, notes: Notes) -> None:
        master = slide.slide_layout.slide_master
        self.part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        self.element = parse_xml(self.part.blob)
        self.pages = (slide, slide.slide_layout, master)
        maps = (page.element.xpath("p:clrMapOvr/a:overrideClrMapping | p:clrMap") for page in self.pages)
        self.aliases = dict(next((found[0].attrib for found in maps if found), {}))
        self.scale, self.notes = scale, notes
        self.colours = {name_of(slot): slot for slot in self.element.iterfind(".//{*}clrScheme/*")}

    def background(self) -> Fill | None:
        """The slide's own, or else its layout's or its master's."""
        for page in self.pages:
            for element in page.element.xpath("p:cSld/p:bg/p:bgPr/*[1] | p:cSld/p:bg/p:bgRef"):
                return None if element.tag == qn("a:noFill") else self.resolved(Fill(element, page.part))
        return None

    def style(self, group: str, index: int) -> Any:
        """One of its fill, line or effect styles, from 1."""
        if index >= _FIRST_THEME_BACKGROUND:
            group, index = "bgFill", index - _FIRST_THEME_BACKGROUND + 1
        return dict(enumerate(self.element.iterfind(f".//{{*}}{group}StyleLst/*"), 1)).get(index)

    def resolved(self, fill: Fill) -> Fill:
        """The theme's style, for a fill that only refers to one."""
        style = self.style("fill", int(fill.element.get("idx", 0)))
        return fill if style is None else Fill(style, self.part, fill.element)

    def plain(self, fill: Fill) -> Colour | None:
        """Its colour, if it has only one."""
        holders = {"gradFill": "{*}gsLst/*", "pattFill": "*"}.get(kind := name_of(fill.element), ".")
        colours = {self.colour(one, fill.placeholder) for one in fill.element.findall(holders) if not fill.is_picture}
        if kind == "pattFill":  # as it looks from afar
            self.notes.lose(kind)
            return tuple(np.mean([*filter(None, colours)] or [(0,) * 4], axis=0).round().astype(int).tolist())
        return colours.pop() if len(colours) == 1 else None

    def drawn(self, fill: Fill, size: tuple[int, int]) -> Image.Image | None:
        """None for a fill that cannot be drawn, such as a metafile or a picture that is only linked."""
        if colour := self.plain(fill):
            return Image.new("RGBA", size, colour)
        if not fill.is_picture:
            return self._gradient(fill.element, size, fill.placeholder)
        if (found := self.picture(fill)) is None:
            return None
        picture, crop, _ = found
        if (tile := fill.element.find(qn("a:tile"))) is None:
            return _cropped(picture, crop, size)
        dpi = int(fill.element.get("dpi", 0)) or float(picture.info.get("dpi", [0])[0]) or _USUAL_DPI
        return _tiled(picture.crop(crop), tile, size, self.scale, dpi)

    def _gradient(self, fill: Any, size: tuple[int, int], placeholder: Any) -> Image.Image | None:
        given = ((int(stop.get("pos")) / WHOLE, self.colour(stop, placeholder)) for stop in fill.iter(qn("a:gs")))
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
        kind, name = name_of(given), given.get("lastClr") or given.get("val") or ""
        if kind == "schemeClr":
            base = self.colour(placeholder if name == "phClr" else self.colours.get(self.aliases.get(name, name)))
        elif name in ImageColor.colormap or re.fullmatch("[0-9A-Fa-f]{6}", name):
            base = ImageColor.getcolor(name if name in ImageColor.colormap else f"#{name}", "RGBA")
        elif kind == "scrgbClr":
            base = (*(255 * _from_linear(np.array([int(given.get(one)) / WHOLE for one in "rgb"]))), 255)
        if base is None:
            self.notes.lose(kind)
            return None
        levels = np.divide(base, 255)
        for change in given:
            if (changed := _transformed(levels, name_of(change), int(change.get("val", 0)))) is None:
                self.notes.lose(name_of(change))
            else:
                levels = changed.clip(0, 1)
        return tuple((255 * levels).round().astype(int).tolist())

    def picture(self, fill: Fill, *, fades: bool = True) -> tuple[Image.Image, Edges, bytes | None] | None:
        """Uncut, the part of it that the shape shows, and its file if that looks the same."""
        blip = fill.element.find(qn("a:blip"))
        if blip is None or not blip.get(qn("r:embed")):
            return None
        try:
            file = fill.part.related_part(blip.get(qn("r:embed"))).blob
            # PowerPoint turns the shape as EXIF says, and leaves the pixels as they are stored.
            picture = open_picture(file, "RGBA", upright=False)
        except (UnreadablePicture, KeyError):
            return None
        passed_over = ("extLst",) if fades else ("extLst", "alphaModFix")
        # A bare `lum` or `alphaModFix` changes nothing.
        effects = [one for one in blip if one.attrib or name_of(one) not in ("lum", "alphaModFix")]
        effects = [one for one in effects if name_of(one) not in passed_over]
        for effect in effects:
            picture = self._recoloured(picture, effect, fill.placeholder)
        # A negative crop leaves a clear margin, and so does a picture that is stretched over only a part of its shape.
        kept = np.reshape(_inset(fill.element.find(qn("a:srcRect")), picture.size), (2, 2))
        onto = np.reshape(_inset(fill.element.find("{*}stretch/{*}fillRect"), (1, 1)), (2, 2))
        if (np.diff(kept, axis=0) <= 0).any() or (np.diff(onto, axis=0) <= 0).any():
            return None
        if ((onto * [[1], [-1]] > [[0], [-1]]) & (kept != [(0, 0), picture.size])).any():
            picture, file = picture.crop(tuple(kept.ravel().tolist())), None
            kept = np.array([(0, 0), picture.size])
        crop = kept[0] + ([[0], [1]] - onto[0]) * np.diff(kept, axis=0) / np.diff(onto, axis=0)
        is_same = file and not effects and picture_orientation(file) == 1 and picture_size(file) == picture.size
        return picture, tuple(crop.ravel().tolist()), file if is_same else None

    def _recoloured(self, picture: Image.Image, effect: Any, placeholder: Any) -> Image.Image:
        kind, alpha = name_of(effect), picture.getchannel("A")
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
            alpha = alpha.point(lambda level: level * int(effect.get("amt", WHOLE)) // WHOLE)
        else:
            self.notes.lose(kind)
        picture.putalpha(alpha)
        return picture


def name_of(element: Any) -> str:
    return str(element.tag).partition("}")[2]


def _from_linear(light: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light.clip(0) ** (1 / 2.4) - 0.055)


def _transformed(colour: NDArray[np.float64], change: str, value: int) -> NDArray[np.float64] | None:
    """RGBA in 0..1 after one of DrawingML's colour transforms, or None if that one is not known."""
    rgb, alpha, amount = colour[:3], colour[3], value / (360 * DEGREE if change in ("hue", "hueOff") else WHOLE)
    if change in ("tint", "shade"):  # mixed with white or black, in linear light
        light = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) * amount
        light += 1 - amount if change == "tint" else 0
        return np.append(_from_linear(light), alpha)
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
        angle = math.radians(int(line.get("ang", 0)) / DEGREE)
        along = x * math.cos(angle) * (1 if line.get("scaled") in ON else aspect) + y * math.sin(angle)
        along -= along.min()
    else:
        left, top, right, bottom = _inset(path.find(qn("a:fillToRect")), (1, 1))
        x, y = x - (left + right) / 2, y - (top + bottom) / 2
        # How far towards the side that each point faces.
        across, down = (abs(one) / np.where(one < 0, -one.min(), one.max()).clip(1e-9) for one in (x, y))
        along = np.hypot(x * aspect, y) if path.get("path") == "circle" else np.maximum(across, down)
    return along / along.max()


def _inset(margins: Any, size: tuple[int, int]) -> Edges:
    left, top, right, bottom = (0 if margins is None else int(margins.get(side, 0)) / WHOLE for side in "ltrb")
    return left * size[0], top * size[1], (1 - right) * size[0], (1 - bottom) * size[1]


def _cropped(picture: Image.Image, crop: Edges, size: tuple[int, int]) -> Image.Image:
    """`crop` may reach past the picture."""
    sheet = Image.new("RGBA", size)
    if part := shared_edges(crop, (0, 0, *picture.size)):
        corner, far = np.reshape(crop, (2, 2))
        onto = ((np.reshape(part, (2, 2)) - corner) / (far - corner) * size).ravel().tolist()
        sheet.paste(picture.resize(pixel_size(onto, 1), box=part), (round(onto[0]), round(onto[1])))
    return sheet


def _tiled(picture: Image.Image, tile: Any, size: tuple[int, int], scale: float, dpi: float) -> Image.Image:
    zoom = [abs(int(tile.get(f"s{axis}", WHOLE))) / WHOLE * scale * _EMU_AN_INCH / dpi for axis in "xy"]
    sides = np.multiply(picture.size, zoom).round().clip(1)
    picture = picture.resize(tuple(np.minimum(picture.size, sides).astype(int).tolist()))
    anchors, indices = _TILE_ANCHORS[tile.get("algn", "tl")], []
    for axis, anchor, whole, side, pixels in zip("xy", anchors, size, sides, picture.size, strict=True):
        start = anchor * (whole - side) + int(tile.get(f"t{axis}", 0)) * scale
        count, within = np.divmod((np.arange(whole) + 0.5 - start) / side, 1)
        is_flipped = (count % 2 == 1) & (axis in tile.get("flip", ""))
        indices.append((np.where(is_flipped, 1 - within, within) * pixels).astype(int).clip(0, pixels - 1))
    return Image.fromarray(np.asarray(picture)[np.ix_(indices[1], indices[0])])
