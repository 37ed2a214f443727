"""A container under one text is a button. It is laid out as one element, so that its label cannot come loose."""

from dataclasses import dataclass
from functools import cached_property

from layoutloop.adapting.parts import restyled, style_of
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import copy_in_role, label_room
from layoutloop.export.roles import buttons, copy_roles
from layoutloop.grid.scale import Size, button_around, text_box
from layoutloop.kit.brand import OF_A_SHAPE
from layoutloop.layout.records import NO_STYLE, Box, Brief, Element, Layout, Style
from layoutloop.layout.relations import SIZES, numbered


def _around(box: Box, size: Size) -> Box:
    return box[0] + (box[2] - size[0]) / 2, box[1] + (box[3] - size[1]) / 2, *size


def label_box(button: Element, fonts: Fonts) -> Box:
    """What the words of a whole button take. Without a size of type, they fill it."""
    assert button.box is not None
    copy, style = copy_in_role(button, "button", fonts), style_of(button)
    room = label_room(button.box, copy, style)[2:]
    size = text_box(copy, style.size or max(copy.largest_size(*room), 0.01), room[0] * 1.01)
    return _around(button.box, (min(size[0], button.box[2]), min(size[1], button.box[3])))


@dataclass(frozen=True)
class WholeButtons:
    given: Brief
    fonts: Fonts

    @cached_property
    def _plates(self) -> dict[int, int]:
        """By their labels. A label's own size or overlap, or a second plate, leaves the two to the model."""
        pairs, copy = buttons(self.given), copy_roles(self.given)
        relations = [(name, {one, other}) for one, name, other in numbered(self.given)]
        return {
            label: plate
            for plate, label in pairs.items()
            if label in copy
            and not self.given.elements[plate].has_content
            and not any(
                label in both and name in (*SIZES, "overlaps") and both != {label, plate} for name, both in relations
            )
        }

    @cached_property
    def places(self) -> list[int]:
        """Of the elements of `brief`, in the given one."""
        return [place for place in range(len(self.given.elements)) if place not in self._plates.values()]

    @cached_property
    def brief(self) -> Brief:
        """Each label stands for its whole button."""
        elements = self.given.elements
        renamed = {elements[plate].id: elements[label].id for label, plate in self._plates.items()}
        relations = [
            one.model_copy(update={key: renamed.get(name, name) for key, name in one if key != "relation"})
            for one in self.given.relations
        ]
        return self.given.model_copy(
            update={
                "elements": tuple(
                    self._whole(place) if place in self._plates else elements[place] for place in self.places
                ),
                "relations": tuple(one for one in relations if one.subject != one.object),
            }
        )

    def _whole(self, place: int) -> Element:
        label, plate = self.given.elements[place], self.given.elements[self._plates[place]]
        box, size = plate.box, plate.size
        if not (box or size) and (inside := label.box[2:] if label.box else label.size):
            size = button_around(inside, min(inside) / 2)
        if not box and label.box and size:
            box = _around(label.box, size)
        style = label.style
        if plate.style:
            style = Style(**{key: getattr(plate.style, key) for key in OF_A_SHAPE}).over(style)
        return label.model_copy(update={"role": "button", "box": box, "size": None if box else size, "style": style})

    def joined(self, layout: Layout) -> Layout:
        """A layout of the given brief, as one of `brief`."""
        elements = list(layout.elements)
        for label, plate in self._plates.items():
            style = elements[label].style and restyled(elements[label], padding=None).style
            elements[label] = elements[label].model_copy(update={"box": elements[plate].box, "style": style})
        return layout.model_copy(update={"elements": tuple(elements[place] for place in self.places)})

    def answer(self, layout: Layout) -> Layout:
        """A layout of `brief`, as one of the given brief. A plate takes the keys of its button's shape."""
        placed = dict(zip(self.places, layout.elements, strict=False))
        for place, plate in self._plates.items():
            whole, label, under = placed[place], self.given.elements[place], self.given.elements[plate]
            assert whole.box is not None
            style = style_of(whole)
            shape = Style(
                **{key: getattr(style, key) for key in (*OF_A_SHAPE, "rotation", "layer") if key != "padding"}
            )
            shape = (under.style or NO_STYLE).model_copy(update={"radius": None}).over(shape)
            placed[plate] = under.model_copy(update={"box": whole.box, "style": shape})
            box = label.box or (_around(whole.box, label.size) if label.size else label_box(whole, self.fonts))
            bare = restyled(whole, **dict.fromkeys(OF_A_SHAPE), layer=None if style.layer is None else style.layer + 1)
            placed[place] = bare.model_copy(update={"box": box, "size": label.size})
        elements = (*(placed[place] for place in sorted(placed)), *layout.elements[len(self.places) :])
        return layout.model_copy(update={"elements": elements, "relations": self.given.relations})
