"""A finished poster: what every format draws, from the bottom up. Lengths are canvas pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from layoutloop.export.colours import Colour
from layoutloop.export.direction import visual_order
from layoutloop.export.shaping import Run
from layoutloop.export.typesetting import Copy, Line, extent
from layoutloop.layout.records import Brief, Layout

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Panel:
    name: str
    box: Box
    colour: Colour
    opacity: float = 1.0
    radius: float = 0.0

    @property
    def corner(self) -> float:
        """The radius that is drawn. At its largest, the panel is a pill."""
        return min(self.radius, min(self.box[2:]) / 2)


@dataclass(frozen=True)
class Photo:
    name: str
    box: Box
    picture: Image.Image


@dataclass(frozen=True)
class Text:
    """`align` is 0 for flush left, 0.5 for centred and 1 for flush right. The lines stand midway down the box."""

    name: str
    box: Box
    copy: Copy
    lines: list[Line]
    size: float
    align: float
    colour: Colour

    @property
    def block(self) -> Box:
        """The part of the box that the lines take."""
        left, top, width, height = self.box
        across, down = (self.size * length for length in extent(self.lines))
        return left + self.align * (width - across), top + (height - down) / 2, across, down

    def runs(self) -> Iterator[tuple[float, float, Run]]:
        """In reading order, each after its left end and its baseline."""
        top = self.block[1]
        for line in self.lines:
            end = line.start + len(line.text.rstrip(" "))
            runs = self.copy.runs(line.start, end)
            left = self.box[0] + self.align * (self.box[2] - self.size * sum(run.width for run in runs))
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
