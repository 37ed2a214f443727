"""A shape's fill, line and shadow: as a style where a style can say them, and otherwise as a picture."""

import math
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, ImageChops, ImageFilter, ImageOps
from pptx.oxml.ns import qn

from layoutloop.export.colours import hex_colour
from layoutloop.layered.layers import (
    EFFECT,
    OUTLINE,
    SHADOW,
    Layer,
    as_box,
    is_solid,
    painted,
    pixel_size,
    scale_of,
)
from layoutloop.layered.slide_fills import DEGREE, FILLS, WHOLE, Colour, Fill, Theme, name_of
from layoutloop.layered.slide_outlines import Geometry
from layoutloop.layout.pictures import encode_picture

_HAIRLINE, _UNSTRETCHED = 1, 0.01
# In widths of the line.
_DASHES = {"dot": (1, 3), "sysDot": (1, 1), "sysDash": (3, 1), "lgDash": (8, 3), "dashDot": (4, 3, 1, 3)}


@dataclass(frozen=True)
class Line:
    colour: Colour
    width: float
    dashes: tuple[int, ...]

    @property
    def is_plain(self) -> bool:
        return self.colour[3] == 255 and not self.dashes


class Paint:
    """Of a shape. `family` is the shape, and the placeholders that it inherits from."""

    def __init__(self, family: list[Any], theme: Theme, pixels_an_emu: float) -> None:
        self.family, self.theme, self.pixels, self.lose = family, theme, pixels_an_emu, theme.notes.lose
        self.fill, self.line = self._fill(), self._line()

    def _fill(self) -> Fill | None:
        for shape in self.family:
            own = [one for one in shape.element.xpath("p:spPr/*") if one.tag in FILLS]
            for element in shape.element.xpath("p:blipFill") or own or shape.element.xpath("p:style/a:fillRef[@idx>0]"):
                if element.tag == qn("a:grpFill"):
                    given = shape.element.xpath("ancestor::p:grpSp/p:grpSpPr/*")
                    element = next((one for one in given[::-1] if one.tag in FILLS[:-1]), None)
                if element is None or element.tag == qn("a:noFill"):
                    return None
                fill = self.theme.resolved(Fill(element, shape.part))
                return None if (colour := self.theme.plain(fill)) and not colour[3] else fill
        return None

    def _styled(self, path: str, group: str) -> tuple[list[Any], Any]:
        """The family's own elements at `path`, then the theme's style, and what holds that style's colour."""
        own = [found for shape in self.family for found in shape.element.xpath(f"p:spPr/a:{path}")]
        for reference in (found for shape in self.family for found in shape.element.xpath(f"p:style/a:{group}Ref")):
            if (style := self.theme.style(group, int(reference.get("idx")))) is not None:
                return [*own, *([style] if name_of(style) == path else style.findall(qn(f"a:{path}")))], reference
        return own, None

    def _line(self) -> Line | None:
        lines, reference = self._styled("ln", "ln")
        fill = next((one for line in lines for one in line if one.tag in FILLS), None)
        if fill is not None and name_of(fill) == "gradFill":
            self.lose("a line's gradient")
            fill = fill.find(".//{*}gs")
        if not (colour := self.theme.colour(fill, reference)) or not colour[3]:
            return None
        if any(one.get("type", "none") != "none" for one in lines[0] if name_of(one) in ("headEnd", "tailEnd")):
            self.lose("arrowheads")
        width = next((int(line.get("w")) for line in lines if line.get("w")), 0) * self.pixels
        dash = next((one.get("val") for line in lines for one in line if name_of(one).endswith("Dash")), "solid")
        return Line(colour, max(width, _HAIRLINE), () if dash == "solid" else _DASHES.get(dash, (4, 3)))

    def on(self, frame: Layer, geometry: Geometry, is_mirrored: bool, window: Image.Image | None) -> Layer | None:
        """None if it draws nothing. `window` is what a shape shows that is filled with the slide's background."""
        fill, line = self.fill if geometry.filled and window is None else None, self.line
        if not (fill or line or window):
            return None
        if not geometry.is_known:
            self.lose(geometry.name)
        if line and line.is_plain and geometry.name == "line":
            return _rule(frame, line, is_mirrored)
        if fill and fill.is_picture:
            frame = replace(frame, kind="picture")
        if geometry.style is None or (line and not line.is_plain) or min(frame.box[2:]) < _HAIRLINE / 2:
            return self._as_picture(frame, geometry, is_mirrored, window or fill)
        style = frame.style | geometry.style
        if line:
            style["outline"] = {"colour": hex_colour(line.colour), "width": round(line.width, 2)}
        frame = replace(frame, style=style)
        if window is not None and window.getcolors(1):
            style["fill"] = hex_colour(window.crop((0, 0, 1, 1)).tobytes())
        elif fill and (colour := self.theme.plain(fill)):
            style |= {"fill": hex_colour(colour)} | ({"opacity": round(colour[3] / 255, 2)} if colour[3] < 255 else {})
        elif fill and fill.is_picture and fill.element.find(qn("a:tile")) is None:
            return self._photograph(frame, fill, is_mirrored)
        elif (given := window or fill) and (look := self._look(frame, given)):
            return replace(frame, image=ImageOps.mirror(look) if is_mirrored else look, is_opaque=is_solid(look))
        return frame

    def split_off_outline(self, frame: Layer, geometry: Geometry, is_mirrored: bool) -> list[Layer]:
        """A picture's line that no style can say is a picture of its own, so that the first can be replaced."""
        if not (self.fill and self.fill.is_picture and self.line) or (
            geometry.style is not None and self.line.is_plain
        ):
            return []
        own = replace(frame, name=(frame.column or frame.name) + OUTLINE, alt_text="", label=EFFECT)
        outline, self.line = self._as_picture(own, geometry, is_mirrored, None), None
        return [outline]

    def _look(self, frame: Layer, fill: Fill | Image.Image) -> Image.Image | None:
        size = pixel_size((0, 0, *frame.box[2:]), scale_of(frame.box[2:]))
        if (look := self.theme.drawn(fill, size) if isinstance(fill, Fill) else fill.resize(size)) is None:
            self.lose(f'"{frame.name}"', "pictures_that_cannot_be_decoded")
        return look

    def _photograph(self, frame: Layer, fill: Fill, is_mirrored: bool) -> Layer:
        """Uncut, behind its crop. A flip or a stretch is done to its pixels, since the record has neither."""
        if (found := self.theme.picture(fill, fades=False)) is None:
            self.lose(f'"{frame.name}"', "pictures_that_cannot_be_decoded")
            return frame
        picture, (left, top, right, bottom), file = found
        is_opaque = is_solid(picture)
        if is_mirrored:
            picture, left, right, file = ImageOps.mirror(picture), picture.width - right, picture.width - left, None
        if abs((stretch := frame.box[2] / frame.box[3] * (bottom - top) / (right - left)) - 1) > _UNSTRETCHED:
            size = pixel_size((0, 0, picture.width * stretch**0.5, picture.height / stretch**0.5), 1)
            across, down = size[0] / picture.width, size[1] / picture.height
            left, top, right, bottom = left * across, top * down, right * across, bottom * down
            picture, file = picture.resize(size), None
        if file is None and is_opaque and not picture.getcolors():
            file = encode_picture(picture.convert("RGB"), "JPEG", quality=95)
        style = frame.style | {"fit": "cover", "crop": as_box((left, top, right, bottom))}
        if (fade := fill.element.find("{*}blip/{*}alphaModFix[@amt]")) is not None:
            style["opacity"] = min(int(fade.get("amt")) / WHOLE, 1)
        return replace(frame, image=picture, file=file, style=style, is_opaque=is_opaque)

    def _as_picture(
        self, frame: Layer, geometry: Geometry, is_mirrored: bool, fill: Fill | Image.Image | None
    ) -> Layer:
        """Its box grows by as much as its line stands out."""
        (left, top, width, height), line = frame.box, self.line
        margin = math.ceil(line.width / 2) if line else 0
        view = (-margin, -margin, max(width + margin, 1), max(height + margin, 1))
        scale = scale_of(as_box(view)[2:])
        sheet = Image.new("RGBA", size := pixel_size(view, scale))
        if fill and (look := self._look(frame, fill)):
            frame = replace(frame, role="photo") if frame.kind == "picture" and is_solid(look) else frame
            sheet.paste(look.resize(pixel_size((0, 0, width, height), scale)), (round(margin * scale),) * 2)
            sheet.putalpha(ImageChops.multiply(sheet.getchannel("A"), geometry.mask(view, size)))
        if line:
            dashes = " ".join(str(length * line.width) for length in line.dashes) or "none"
            stroke = f'stroke-width="{line.width}" stroke-dasharray="{dashes}" stroke-linejoin="round"'
            ink = Image.new("RGBA", size, line.colour)
            ink.putalpha(geometry.mask(view, size, f'{stroke} stroke-opacity="{line.colour[3] / 255}"'))
            sheet.alpha_composite(ink)
        box = (left - margin, top - margin, *as_box(view)[2:])
        return replace(frame, box=box, image=ImageOps.mirror(sheet) if is_mirrored else sheet)

    def shadow(self, drawn: Layer | None) -> list[Layer]:
        """A picture to lay under the shape. Every other effect is lost."""
        lists, reference = self._styled("effectLst", "effect")
        shadows = []
        for effect in lists[0] if lists else ():
            if name_of(effect) != "outerShdw" or not drawn or not (colour := self.theme.colour(effect, reference)):
                self.lose(name_of(effect))
                continue
            blur, distance = (int(effect.get(key, 0)) * self.pixels for key in ("blurRad", "dist"))
            angle, reach = (
                math.radians(int(effect.get("dir", 0)) / DEGREE),
                blur + (self.line.width if self.line else 0),
            )
            left, top, right, bottom = drawn.edges
            edges = (left - reach, top - reach, right + reach, bottom + reach)
            scale = scale_of(as_box(edges)[2:])
            alpha = painted([drawn.element()], edges, scale).getchannel("A")
            image = Image.new("RGBA", alpha.size, colour)
            alpha = alpha.filter(ImageFilter.GaussianBlur(scale * blur / 2))
            image.putalpha(ImageChops.multiply(alpha, image.getchannel("A")))
            box = (edges[0] + distance * math.cos(angle), edges[1] + distance * math.sin(angle), *as_box(edges)[2:])
            shadows.append(Layer("shape", (drawn.column or drawn.name) + SHADOW, box, image=image, label=EFFECT))
        return shadows


def _rule(frame: Layer, line: Line, is_mirrored: bool) -> Layer:
    """A straight line is a thin rectangle."""
    left, top, width, height = frame.box
    angle = frame.style.get("rotation", 0) + math.degrees(math.atan2(height, -width if is_mirrored else width))
    across, down, angle = math.hypot(width, height), line.width, round(math.remainder(angle, 180), 3)
    if abs(angle) == 90:
        across, down, angle = down, across, 0
    box = (left + (width - across) / 2, top + (height - down) / 2, across, down)
    return replace(frame, box=box, style={"fill": hex_colour(line.colour)} | ({"rotation": angle} if angle else {}))
