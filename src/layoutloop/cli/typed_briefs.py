"""The brief that the options of `layoutloop generate` give, in the classes of its domain."""

from pathlib import Path
from typing import Any, NamedTuple

from layoutloop.errors import UserError
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.records import CLASS_ROLES, TEXT, UNDERLAY, Role
from layoutloop.model_sets import ModelSet
from layoutloop.rubric.stored import load_rubric

_BLANK = {"width": 1080, "height": 1080}
_FURTHER_COPY: tuple[Role, ...] = ("subline", "body", "small_print", "price", "headline")


class Typed(NamedTuple):
    background: Path | None
    saliency: Path | None
    texts: list[str]
    buttons: list[str]
    logos: list[Path]
    products: list[Path]


def typed_brief(typed: Typed, domain: str, workspace: Path) -> dict[str, Any]:
    if typed.saliency and not typed.background:
        raise UserError("--saliency marks the subject of a background; add --background")
    if not all(copy.strip() for copy in (*typed.texts, *typed.buttons)):
        raise UserError("a --text or --button is empty; if its copy starts with $, put it in single quotes")
    conventions = load_rubric(workspace, ModelSet.at(workspace).params).conventions(domain)
    canvas = {"image": typed.background, "saliency": typed.saliency} if typed.background else _BLANK
    return {"id": "poster", "domain": domain, "canvas": canvas, **elements_for(typed, conventions)}


def elements_for(typed: Typed, conventions: Conventions) -> dict[str, list[dict[str, Any]]]:
    """With their relations. A class of the team's own goes before one of the public data sets."""
    own_first = sorted(conventions.roles, key=lambda label: label in CLASS_ROLES)

    def having(*roles: Role) -> list[str]:
        return [label for role in roles for label in own_first if conventions.roles[label] == role]

    def listed(name: str, label: str, key: str, contents: list[Any]) -> list[dict[str, Any]]:
        return [{"id": f"{name}-{number}", "label": label, key: one} for number, one in enumerate(contents, 1)]

    copy, plates = having(*_FURTHER_COPY), having("container")
    held = [(plate, label) for plate in plates for label in copy if label in conventions.nests.get(plate, ())]
    # A button holds one class, where a panel holds many.
    held.sort(key=lambda pair: (pair[0] in CLASS_ROLES, len(conventions.nests[pair[0]])))
    plate, on_plate = held[0] if held else (plates[0], (copy or [TEXT])[0]) if plates else (UNDERLAY, TEXT)
    free = [label for label in copy if label != on_plate or label == TEXT or len(conventions.nests.get(plate, ())) > 1]
    further = (free or copy or [TEXT])[0]
    texts = listed("text", further, "text", typed.texts)
    if texts:
        texts[0]["label"] = (having("headline") or [further])[0]
    pictures = [
        *listed("logo", (having("logo") or ["logo"])[0], "image", typed.logos),
        *listed("product", (having("picture") or ["product"])[0], "image", typed.products),
    ]
    if whole := having("button") or ([further] if copy and not plates else []):
        buttons = [one | {"role": "button"} for one in listed("button", whole[0], "text", typed.buttons)]
        return {"elements": [*texts, *buttons, *pictures], "relations": []}
    labels = listed("button-text", on_plate, "text", typed.buttons)
    buttons = listed("button", plate, "text", [None] * len(labels))
    return {
        "elements": [*texts, *labels, *buttons, *pictures],
        "relations": [
            {"subject": label["id"], "relation": "overlaps", "object": button["id"]}
            for label, button in zip(labels, buttons, strict=True)
        ],
    }
