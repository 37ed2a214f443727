"""A finished poster: what every format draws, from the bottom up. Lengths are canvas pixels."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

from PIL import Image

from layoutloop.export.backgrounds import resampled
from layoutloop.export.colours import Colour
from layoutloop.export.direction import visual_order
from layoutloop.export.shaping import Run
from layoutloop.export.typesetting import Copy, Line, extent, span
from layoutloop.layout.records import Brief, Layout

Box = tuple[float, float, float, float]
# Left, top, right and bottom.
Window = tuple[int, int, int, int]

_SLACK = 0.5


def visible(box: Box, size: tuple[int, int]) -> Window | None:
    """The pixels that it takes of a picture of that size."""
    left, top = max(round(box[0]), 0), max(round(box[1]), 0)
    right, bottom = min(round(box[0] + box[2]), size[0]), min(round(box[1] + box[3]), size[1])
    return (left, top, right, bottom) if right > left and bottom > top else None


@dataclass(frozen=True)
class Shape:
    """A rectangle or an ellipse, turned clockwise about its centre. `outline` is a colour and a width."""

    name: str
    box: Box
    _: KW_ONLY
    opacity: float = 1.0
    radius: float = 0.0
    is_ellipse: bool = False
    outline: tuple[Colour, float] | None = None
    rotation: float = 0.0

    @property
    def corner(self) -> float:
        """The radius that is drawn. At its largest, the shape is a pill."""
        return min(self.radius, min(self.box[2:]) / 2)

    @property
    def is_round(self) -> bool:
        return self.is_ellipse or self.corner > 0


@dataclass(frozen=True)
class Panel(Shape):
    colour: Colour | None


@dataclass(frozen=True)
class Photo(Shape):
    """The `crop` of the picture fills the box. It is in the picture's pixels, and may reach past them."""

    picture: Image.Image
    crop: Box | None = None

    @property
    def whole(self) -> Box:
        """Where all of the picture would lie."""
        left, top, width, height = self.crop or (0, 0, *self.picture.size)
        across, down = self.box[2] / width, self.box[3] / height
        return (
            self.box[0] - left * across,
            self.box[1] - top * down,
            self.picture.width * across,
            self.picture.height * down,
        )

    @property
    def shown(self) -> Box:
        """The part of the box that has the picture."""
        boxes = self.box, self.whole
        left, top = (max(box[axis] for box in boxes) for axis in (0, 1))
        right, bottom = (min(box[axis] + box[axis + 2] for box in boxes) for axis in (0, 1))
        return left, top, max(right - left, 0), max(bottom - top, 0)

    def under(self, box: Box) -> tuple[float, float, float, float]:
        """The edges of the picture's pixels that lie there."""
        (x, y, width, height), (across, down) = self.whole, self.picture.size
        left, right = (min(max((edge - x) * across / (width or 1), 0), across) for edge in (box[0], box[0] + box[2]))
        top, bottom = (min(max((edge - y) * down / (height or 1), 0), down) for edge in (box[1], box[1] + box[3]))
        return left, top, right, bottom

    def pixels(self, window: Window) -> Image.Image:
        """Those that it gives the poster there. They are shared, so change only a copy."""
        size = window[2] - window[0], window[3] - window[1]
        return resampled(self.picture, size, self.under((*window[:2], *size)))


@dataclass(frozen=True)
class Text:
    """`align` is 0 for flush left, 0.5 for centred and 1 for flush right, and `valign` likewise from the top.

    `box` is the room for the lines, and turns about its centre.
    """

    name: str
    box: Box
    copy: Copy
    lines: list[Line]
    size: float
    align: float
    colour: Colour
    valign: float = 0.5
    rotation: float = 0.0

    @property
    def block(self) -> Box:
        """The part of the box that the lines take."""
        left, top, width, height = self.box
        across, down = (self.size * length for length in extent(self.lines))
        return left + self.align * (width - across), top + self.valign * (height - down), across, down

    @property
    def fits(self) -> bool:
        return all(taken <= room + _SLACK for taken, room in zip(self.block[2:], self.box[2:], strict=True))

    def runs(self) -> Iterator[tuple[float, float, Run]]:
        """In reading order, each after its left end and its baseline."""
        top = self.block[1]
        for line in self.lines:
            end = line.start + len(line.text.rstrip(" "))
            runs = self.copy.runs(line.start, end)
            left = self.box[0] + self.align * (self.box[2] - self.size * span(runs))
            lefts = {}
            for number in visual_order([run.style.level for run in runs]):
                lefts[number] = left
                left += self.size * runs[number].width
            baseline = top + self.size * self.copy.baseline
            for number, run in enumerate(runs):
                yield lefts[number], baseline, run
            if not self.copy.is_rtl:  # the space at the break, so that copied text has it
                for space in self.copy.runs(end, line.start + len(line.text)):
                    yield left, baseline, space
            top += self.size * line.height


Layer = Panel | Photo | Text


def layer_names(layout: Brief) -> list[str]:
    """Each element's id, or its label and number. No two are alike, and none is the background's."""
    names = ["background"]
    for place, element in enumerate(layout.elements, start=1):
        name = element.id or f"{element.label} {place}"
        while name in names:
            name += f" {place}"
        names.append(name)
    return names[1:]


@dataclass(frozen=True)
class Poster:
    """The layers that draw an element of `layout` have its name in `layer_names`. With `dpi`, it has a print size."""

    size: tuple[int, int]
    layers: list[Layer]
    layout: Layout | None = None
    dpi: float | None = None

    @property
    def texts(self) -> list[Text]:
        return [layer for layer in self.layers if isinstance(layer, Text)]
