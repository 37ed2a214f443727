"""Class names. Numbers differ from one copy of a data set to the next, so everything is mapped by name."""

from collections.abc import Iterable, Mapping

from layoutloop.layout.records import DOCUMENT, POSTER, TEXT, UNDERLAY

LOGO, EMBELLISHMENT, PRODUCT = "logo", "embellishment", "product"
HIGHLIGHT = "highlighted text"

CGL = (LOGO, TEXT, UNDERLAY, EMBELLISHMENT, HIGHLIGHT)
PKU = (TEXT, LOGO, UNDERLAY)
PUBLAYNET = (TEXT, "title", "list", "table", "figure")

PUBLISHED: dict[str, str | None] = {
    **{name: name for name in (*CGL, *PUBLAYNET, PRODUCT)},
    **dict(zip(("文字", "衬底", "符号元素", "强调突出子部分文字"), CGL[1:], strict=True)),
    **dict.fromkeys(("product mask", "product_mask", "product image", "product_image"), PRODUCT),
    **dict.fromkeys(("selling point", "selling_point", "selling points", "selling_points"), TEXT),
}


def numbered(names: Iterable[str]) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(names, start=1)}


def class_map(known: Mapping[str, str | None], own: Mapping[str, str | None]) -> dict[str, str | None]:
    """From a file's class to its label, or to None if its boxes are dropped. `own` may name either of the two."""
    # A highlight marks part of a text box, so it would teach overlaps. RALF drops it too.
    renamed = {HIGHLIGHT: None, **own}
    return {**{name: label and renamed.get(label, label) for name, label in known.items()}, **own}


def domain_of(classes: Iterable[str]) -> str:
    names = set(classes)
    return DOCUMENT if names <= {*PUBLAYNET} and names - {TEXT} else POSTER
