"""What a brief needs before a model sees it: locks that show, and classes that the model knows."""

from collections.abc import Callable

from layoutloop.errors import UserError
from layoutloop.export.poster import layer_names
from layoutloop.layout.files import Kind
from layoutloop.layout.records import COPY_ROLES, TEXT, UNDERLAY, Brief, Element, Role

_USUAL_CLASSES: dict[Role, str] = {
    **dict.fromkeys(COPY_ROLES, TEXT),
    "logo": "logo",
    "picture": "product",
    "photo": "product",
    "container": UNDERLAY,
    "ornament": "embellishment",
}
_LEAST_SHOWN = 0.5


def require_on_canvas(brief: Brief) -> None:
    """A locked box may run off the canvas, but most of a text must show, and some of a picture."""
    width, height = brief.canvas.width, brief.canvas.height
    for element, name in zip(brief.elements, layer_names(brief), strict=True):
        if element.box and element.has_content:
            left, top, across, down = element.box
            shown = max(min(left + across, width) - max(left, 0), 0) * max(min(top + down, height) - max(top, 0), 0)
            if shown <= (_LEAST_SHOWN * across * down if element.text else 0):
                raise UserError(
                    f"{brief.id}: the box of {name} lies off the canvas, or has no size; give it as "
                    f"[left, top, width, height] within {width:g} x {height:g} pixels"
                )


def unknown_classes(brief: Brief, objection: Callable[[Brief], str | None], *more: str) -> set[str]:
    alone = {
        one: Brief(domain=brief.domain, canvas=brief.canvas, elements=[Element(label=one)])
        for one in {*brief.labels, *more}
    }
    return {label for label, asked in alone.items() if objection(asked)}


def in_known_classes(brief: Kind, objection: Callable[[Brief], str | None]) -> Kind:
    """A class that the model never saw, such as a poster's `title`, goes by the usual class of its role.

    Any word is an ornament, a misspelt one too, so that holds only for an ornament with a style.
    """
    unknown = unknown_classes(brief, objection, *_USUAL_CLASSES.values())
    elements = tuple(
        one.model_copy(update={"label": _USUAL_CLASSES[role], "role": role})
        if one.label in unknown and _USUAL_CLASSES[role] not in unknown and (role != "ornament" or one.style)
        else one
        for one, role in zip(brief.elements, brief.roles, strict=True)
    )
    return brief.model_copy(update={"elements": elements})
