"""The brief that the options of `layoutloop generate` give, in the classes of its domain."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from layoutloop.errors import UserError
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.records import TEXT, UNDERLAY, Role
from layoutloop.model_sets import ModelSet
from layoutloop.rubric.stored import load_rubric

_BLANK = {"width": 1080, "height": 1080}
_FURTHER_COPY: tuple[Role, ...] = ("subline", "body", "small_print", "price", "headline")
_PRICE: Role = "price"
_SMALL_PRINT: Role = "small_print"


class Typed(NamedTuple):
    background: Path | None
    saliency: Path | None
    texts: list[str]
    buttons: list[str]
    logos: list[Path]
    products: list[Path]
    prices: Sequence[str] = ()
    small_print: Sequence[str] = ()


def _require_sound(typed: Typed) -> None:
    if typed.saliency and not typed.background:
        raise UserError("--saliency marks the subject of a background; add --background")
    if not all(copy.strip() for copy in (*typed.texts, *typed.buttons, *typed.prices, *typed.small_print)):
        raise UserError(
            "a --text, --price, --button or --small-print is empty; if its copy starts with $, put it in single quotes"
        )


def typed_contents(typed: Typed) -> dict[str, Any]:
    """For an ad, which has the places for them."""
    _require_sound(typed)
    copy = {None: typed.texts, "price": typed.prices, "button": typed.buttons, "small_print": typed.small_print}
    elements: list[dict[str, Any]] = [
        {"label": TEXT, "role": role, "text": one} for role, own in copy.items() for one in own
    ]
    for label, pictures in (("logo", typed.logos), ("product", typed.products)):
        elements += [{"label": label, "image": one} for one in pictures]
    return {"canvas": {"image": typed.background, "saliency": typed.saliency}, "elements": elements}


def typed_brief(typed: Typed, domain: str, workspace: Path) -> dict[str, Any]:
    _require_sound(typed)
    conventions = load_rubric(workspace, ModelSet.at(workspace).params).conventions(domain)
    canvas = {"image": typed.background, "saliency": typed.saliency} if typed.background else _BLANK
    return {"id": "poster", "domain": domain, "canvas": canvas, **elements_for(typed, conventions)}


def elements_for(typed: Typed, conventions: Conventions) -> dict[str, list[dict[str, Any]]]:
    """With their relations. Of several classes with one role, the most frequent is taken, which is listed first."""

    def having(*roles: Role) -> list[str]:
        return [label for role in roles for label, own in conventions.roles.items() if own == role]

    def class_for(role: Role, usual: str) -> str:
        return usual if usual in having(role) else (having(role) or [usual])[0]

    def listed(name: str, label: str, key: str, contents: Sequence[Any]) -> list[dict[str, Any]]:
        return [{"id": f"{name}-{number}", "label": label, key: one} for number, one in enumerate(contents, 1)]

    plate, on_plate = _button_classes(conventions)
    copy = sorted(having(*_FURTHER_COPY), key=lambda label: label == on_plate != TEXT)
    further = (having("subline") or ([TEXT] if TEXT in copy else copy) or [TEXT])[0]
    texts = listed("text", further, "text", typed.texts)
    if texts:
        texts[0]["label"] = (having("headline") or [TEXT if TEXT in copy else further])[0]
    for role, contents in ((_PRICE, typed.prices), (_SMALL_PRINT, typed.small_print)):
        label = class_for(role, TEXT if TEXT in copy else further)
        texts += [one | {"role": role} for one in listed(role.replace("_", "-"), label, "text", contents)]
    pictures = [
        *listed("logo", class_for("logo", "logo"), "image", typed.logos),
        *listed("product", class_for("picture", "product"), "image", typed.products),
    ]
    if plate is None:
        whole = listed("button", class_for("button", further), "text", typed.buttons)
        return {"elements": [*texts, *(one | {"role": "button"} for one in whole), *pictures], "relations": []}
    labels = listed("button-text", on_plate, "text", typed.buttons)
    buttons = listed("button", plate, "text", [None] * len(labels))
    return {
        "elements": [*texts, *labels, *buttons, *pictures],
        "relations": [
            {"subject": label["id"], "relation": "overlaps", "object": button["id"]}
            for label, button in zip(labels, buttons, strict=True)
        ],
    }


def _button_classes(conventions: Conventions) -> tuple[str | None, str]:
    """The container and its label: a pair of the team's own that nests with nothing else, or else an underlay."""
    for outer, inner in conventions.nests.items():
        is_pair = len(inner) == 1 and conventions.role_of(inner[0]) in ("body", "button")
        if is_pair and outer != UNDERLAY and conventions.role_of(outer) == "container":
            return outer, inner[0]
    # What is learned includes the alignment. Without it, the roles are only those that params name.
    is_usual = UNDERLAY in conventions.roles or conventions.alignment is None
    return UNDERLAY if is_usual and "button" not in conventions.roles.values() else None, TEXT
