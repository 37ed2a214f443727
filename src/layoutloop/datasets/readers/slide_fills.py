"""Draws the fills of a slide's shapes and backgrounds: pictures, the theme's colours, and gradients."""

import colorsys
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageColor, ImageDraw
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn
from scipy.interpolate import BPoly

from layoutloop.layout.pictures import UnreadablePicture, open_picture

FILLS = tuple(map(qn, ("a:noFill", "a:solidFill", "a:gradFill", "a:blipFill", "a:pattFill", "a:grpFill")))
PICTURE_FILLS = (qn("a:blipFill"), qn("p:blipFill"))

_WHOLE, _DEGREE = 100_000, 60_000
_FIRST_THEME_BACKGROUND = 1001
_USUAL_ROUNDING = 16_667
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
    def __init__(self, slide: Any) -> None:
        master = slide.slide_layout.slide_master
        self.part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        self.element = parse_xml(self.part.blob)
        self.pages = (slide, slide.slide_layout, master)
        maps = (page.element.xpath("p:clrMapOvr/a:overrideClrMapping | p:clrMap") for page in self.pages)
        self.aliases = dict(next((found[0].attrib for found in maps if found), {}))

    def background(self) -> Fill | None:
        """The slide's own, or else its layout's or its master's."""
        for page in self.pages:
            for element in page.element.xpath("p:cSld/p:bg/p:bgPr/*[1] | p:cSld/p:bg/p:bgRef"):
                styles = self.element.findall(f".//{qn('a:bgFillStyleLst')}/*")
                style = int(element.get("idx", 0)) - _FIRST_THEME_BACKGROUND
                if 0 <= style < len(styles) and styles[style].tag in PICTURE_FILLS:
                    return Fill(styles[style], self.part)
                return Fill(element, page.part)
        return None

    def drawn(self, fill: Fill, size: tuple[int, int]) -> Image.Image | None:
        """None for a fill that cannot be drawn, such as a metafile or a picture that is only linked."""
        if fill.is_picture:
            return _picture(fill, size)
        if fill.element.tag == qn("a:gradFill"):
            return self._gradient(fill.element, size)
        holder = fill.element.find(qn("a:bgClr")) if fill.element.tag == qn("a:pattFill") else fill.element
        colour = self._colour(holder)
        return colour and Image.new("RGBA", size, colour)

    def _gradient(self, fill: Any, size: tuple[int, int]) -> Image.Image | None:
        given = ((int(stop.get("pos")) / _WHOLE, self._colour(stop)) for stop in fill.iter(qn("a:gs")))
        if not (stops := sorted((place, colour) for place, colour in given if colour)):
            return None
        x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, 64)] * 2)
        if (line := fill.find(qn("a:lin"))) is not None:
            angle = math.radians(int(line.get("ang", 0)) / _DEGREE)
            along = 0.5 + (x * math.cos(angle) + y * math.sin(angle)) / (abs(math.cos(angle)) + abs(math.sin(angle)))
        else:
            along = np.hypot(x, y) * math.sqrt(2)
        places, colours = zip(*stops, strict=True)
        bands = np.dstack([np.interp(along, places, band) for band in zip(*colours, strict=True)])
        return Image.fromarray(bands.round().astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)

    def _colour(self, holder: Any) -> Colour | None:
        if holder is None or not len(holder):
            return None
        given = base = holder[0]
        if given.tag == qn("a:schemeClr"):
            name = self.aliases.get(given.get("val"), given.get("val"))
            slots = self.element.findall(f".//{qn('a:clrScheme')}/*")
            base = next((slot[0] for slot in slots if slot.tag.endswith(f"}}{name}")), given)
        name = base.get("lastClr") or base.get("val") or ""
        try:
            red, green, blue = ImageColor.getrgb(name if base.tag == qn("a:prstClr") else f"#{name}")[:3]
        except ValueError:
            return None
        changes = {one.tag.partition("}")[2]: int(one.get("val", 0)) / _WHOLE for one in given}
        hue, lightness, saturation = colorsys.rgb_to_hls(red / 255, green / 255, blue / 255)
        lightness = min(max(lightness * changes.get("lumMod", 1) + changes.get("lumOff", 0), 0), 1)
        red, green, blue = (round(255 * level) for level in colorsys.hls_to_rgb(hue, lightness, saturation))
        return red, green, blue, round(255 * changes.get("alpha", 1))


def _picture(fill: Fill, size: tuple[int, int]) -> Image.Image | None:
    blip, crop = fill.element.find(qn("a:blip")), fill.element.find(qn("a:srcRect"))
    if blip is None or not blip.get(qn("r:embed")):
        return None
    try:
        # PowerPoint turns the shape as EXIF says, and leaves the pixels as they are stored.
        picture = open_picture(fill.part.related_part(blip.get(qn("r:embed"))).blob, "RGBA", upright=False)
    except (UnreadablePicture, KeyError):
        return None
    left, top, right, bottom = (0 if crop is None else int(crop.get(side, 0)) / _WHOLE for side in "ltrb")
    if left + right >= 1 or top + bottom >= 1:
        return None
    # A negative crop leaves a clear margin.
    width, height = picture.size
    kept = (left * width, top * height, (1 - right) * width, (1 - bottom) * height)
    picture = picture.crop(kept).resize(size)
    if (fading := blip.find(qn("a:alphaModFix"))) is not None:
        picture.putalpha(picture.getchannel("A").point(lambda alpha: alpha * int(fading.get("amt", _WHOLE)) // _WHOLE))
    return picture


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
