"""Several posters that look like one campaign. The first decides their colours, alignment and logo corner."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from layoutloop.export.drawing import ALIGNS
from layoutloop.export.lettering import ALIGN_NAMES
from layoutloop.export.roles import logo_places
from layoutloop.layout.records import NO_STYLE, Brief, Element, Layout, Look, Style

if TYPE_CHECKING:
    from layoutloop.designer.designer import Designer

_PLAIN_COPY = ("subline", "body", "small_print")


def _slot(element: Element, brief: Brief) -> str:
    return f"{brief.canvas.width:g}x{brief.canvas.height:g} {element.label} {element.box}"


@dataclass
class Campaign:
    """Posters of one size also have their copy on the same side, and one fill and alignment in each locked box."""

    designer: "Designer"
    look: Look | None = None
    by_size: dict[tuple[float, float], Look] = field(default_factory=dict)
    styles: dict[str, Style] = field(default_factory=dict)

    def options(self, brief: Brief, keep: int, **choices: Any) -> list[Layout]:
        """As `Designer.options`."""
        elements = tuple(self._styled(one, brief) for one in brief.elements)
        options = self._in_look(brief.model_copy(update={"elements": elements}), keep, **choices)
        locked = {_slot(one, brief) for one in brief.elements if one.box}
        for one in options[0].elements:
            if one.style and (slot := _slot(one, brief)) in locked and one.image is None:
                self.styles.setdefault(slot, Style(fill=one.style.fill, align=one.style.align))
        return options

    def _styled(self, element: Element, brief: Brief) -> Element:
        """Copy that is locked flush with the headline takes the look's alignment, whichever neighbours a row has."""
        style, look = self.styles.get(_slot(element, brief)), brief.canvas.look
        lead = next((one.box for one in brief.elements if one.role == "headline"), None)
        if not style and look and look.align and lead and element.box and element.role in _PLAIN_COPY:
            lines = [box[0] + ALIGNS[look.align] * box[2] for box in (lead, element.box)]
            style = Style(align=look.align) if abs(lines[0] - lines[1]) < 1 else None
        return element.model_copy(update={"style": (element.style or NO_STYLE).over(style)}) if style else element

    def _in_look(self, brief: Brief, keep: int, **choices: Any) -> list[Layout]:
        size = brief.canvas.width, brief.canvas.height
        if self.look is None:
            options = self.designer.options(brief, keep, **choices)
            self.look = self._look_of(brief, options[0])
            self.by_size[size] = self.look.over(options[0].canvas.look)
            return options
        look = (brief.canvas.look or Look()).over(self.by_size.get(size, self.look))
        canvas = brief.canvas.model_copy(update={"look": look})
        options = self.designer.options(brief.model_copy(update={"canvas": canvas}), keep, **choices)
        self.by_size.setdefault(size, self.look.over(options[0].canvas.look))
        return options

    def _look_of(self, brief: Brief, first: Layout) -> Look:
        """A logo that the brief locks has a place of its own at each size."""
        is_locked = any(brief.elements[place].box for place in logo_places(brief))
        look = (first.canvas.look or Look()).model_copy(update={"side": None, **({"logo": None} if is_locked else {})})
        share = next((text.align for text in self.designer.finish(first).texts), 0.0)
        return look.over(Look(align=ALIGN_NAMES[share]))
