"""A pair is one item of a batch: two layouts of one brief, and one of four answers on them."""

from collections.abc import Iterable

LEFT, RIGHT, BOTH_GOOD, BOTH_BAD = "left", "right", "both_good", "both_bad"
# What each answer says of the left layout and of the right one: which is better, or whether both are qualified.
CHOICES = {LEFT: (True, False), RIGHT: (False, True), BOTH_GOOD: (True, True), BOTH_BAD: (False, False)}

# Anything that can be typed may be part of a layout's id.
_BETWEEN = "\0"


def item_id(layouts: Iterable[str]) -> str:
    return _BETWEEN.join(layouts)


def layouts_in(item: str) -> list[str]:
    """The ids of a pair's two layouts, or of any other item's one."""
    return item.split(_BETWEEN)
