"""The room that an ad leaves between and around its parts, which a layout that it guides keeps too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.parts import style_of
from layoutloop.layout.geometry import INWARDS, Edges, from_boxes, protrusions, shared_spans
from layoutloop.layout.records import Canvas, Element

_CARD = 0.95  # of the ad's sides; a larger panel is a band or a column
_NEAR = 0.15  # of the canvas's side


class Spacing(NamedTuple):
    """In pixels of the new canvas, across and down. NaN is for a pair of which the ad says nothing.

    `gaps` are between two elements, and `paddings` around the first on the second, which is its card.
    `margins` and each one's `bleeds` go by side: left, top, right and foot.
    """

    gaps: NDArray[np.float64]
    paddings: NDArray[np.float64]
    margins: NDArray[np.float64]
    bleeds: NDArray[np.bool_]

    @property
    def is_card(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.paddings).all(axis=(0, 2)))

    def bled(self, rough: Edges, whole: Edges) -> Edges:
        """Sides that bleed in the ad are at the canvas's edge, if they were near it."""
        return np.where(self.bleeds & (np.abs(rough - whole) < _NEAR * np.tile(whole[2:], 2)), whole, rough)


def spacing_of(elements: Sequence[Element], canvas: Canvas, scale: float) -> Spacing:
    """By their guides, for type that is `scale` times the ad's. Copy that the ad lacks joins the headline's card."""
    edges, page = from_boxes([one.guide or (np.nan,) * 4 for one in elements]), np.array(canvas.guide or (1, 1))
    gaps = -shared_spans(edges, edges).min(axis=2, keepdims=True).clip(max=0).repeat(2, axis=2)
    is_mark = np.array([one.box is None and bool(one.text or one.role == "logo") for one in elements])
    is_panel = np.array([one.box is None and one.role == "container" for one in elements])
    is_card = is_panel & (edges[:, 2:] - edges[:, :2] < _CARD * page).all(axis=1)
    around = (edges - (0, 0, *page)) * INWARDS
    is_card &= (around > 1).all(axis=1)
    is_on = (protrusions(edges) <= 0) & np.outer(is_mark, is_card)
    insets = ((edges[:, None] - edges[None]) * INWARDS).reshape(len(edges), -1, 2, 2).min(axis=2)
    paddings = np.where(is_on[..., None], insets, np.inf).min(axis=0)
    is_on[is_mark & np.isnan(edges[:, 0])] = is_on[[one.role == "headline" for one in elements]].any(axis=0)
    kept = around[is_mark | is_on.any(axis=0)]
    sides = np.nan_to_num(kept[(kept > 1).all(axis=1)].min(axis=0, initial=np.inf), posinf=0)
    usual = sides.reshape(2, 2).min(axis=0).max()  # a side that keeps more has room to spare
    margins = sides.clip(max=usual) * min(canvas.width, canvas.height) / page.min()
    is_solid = np.array([not one.text or bool(style_of(one).fill) for one in elements])
    bleeds = (around <= 1) & is_solid[:, None]
    return Spacing(scale * gaps, scale * np.where(is_on[..., None], paddings, np.nan), margins, bleeds)
