"""A rough layout keeps the spacing of the ad that guides it."""

import pytest

from layoutloop.designer.fit import Fitter
from layoutloop.export.drawing import INSTALLED
from layoutloop.grid.scale import TypeScale
from layoutloop.kit.brand import NO_BRAND
from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.records import Brief, Layout

CANVAS = {"width": 1000, "height": 1000, "guide": (1000, 1000)}


def fitted(*placed, on_drawn_shapes=()):
    """The edges of elements, each given with its rough box."""
    brief = Brief(canvas=CANVAS, elements=[one for one, _ in placed])
    rough = Layout(canvas=CANVAS, elements=[one | {"box": box} for one, box in placed])
    return Fitter(TypeScale(brief, INSTALLED, NO_BRAND, on_drawn_shapes), rough, PLAIN).fitted().pixel_edges


def copy(role, text, size=None, guide=None):
    return {"label": "text", "role": role, "text": text, "guide": guide, "style": {"size": size, "align": "left"}}


def panel(guide):
    return {"label": "underlay", "role": "container", "guide": guide, "style": {"fill": "#EFE6D8"}}


def test_a_card_keeps_its_padding_and_its_margin_and_takes_copy_that_the_ad_lacks():
    card, *marks = fitted(
        (panel((420, 620, 500, 300)), (480, 700, 520, 300)),
        (copy("headline", "Time for tea", 50, (460, 660, 420, 70)), (485, 700, 420, 70)),
        (copy("subline", "Clay pots", 25, (460, 840, 420, 40)), (485, 790, 420, 40)),
        (copy("price", "£32"), (400, 930, 120, 60)),
    )
    assert max(card[2:]) < 921
    assert all(min(*(one[:2] - card[:2]), *(card[2:] - one[2:])) > 39 for one in marks)


def test_no_sliver_of_ground_is_left_between_a_band_and_a_photograph():
    band, photo, _ = fitted(
        (panel((0, 0, 1000, 120)), (0, 0, 1000, 115)),
        ({"label": "photo", "role": "photo", "guide": (0, 120, 1000, 600)}, (0, 127, 1000, 600)),
        (copy("headline", "Time for tea", 50, (60, 800, 420, 70)), (60, 800, 420, 70)),
    )
    assert band[3] == pytest.approx(photo[1], abs=0.5)


def test_a_band_of_copy_and_a_photograph_bleed_as_their_guides_do():
    footer = copy("small_print", "Terms apply", 20, (0, 940, 1000, 60))
    photo, _, band = fitted(
        ({"label": "photo", "role": "photo", "guide": (0, 0, 1000, 600)}, (60, 0, 940, 600)),
        (copy("headline", "Time for tea", 50, (60, 700, 420, 70)), (60, 700, 420, 70)),
        (footer | {"style": footer["style"] | {"fill": "#15181C"}}, (40, 910, 930, 60)),
    )
    assert [*photo[:3], band[0], *band[2:]] == pytest.approx([0, 0, 1000, 0, 1000, 1000], abs=0.5)


def test_a_price_on_a_star_keeps_the_stars_size():
    _, badge = fitted(
        (copy("headline", "Time for tea", 50, (60, 700, 420, 70)), (60, 700, 420, 70)),
        (copy("price", "£32", 25, (700, 60, 190, 190)), (700, 60, 190, 190)),
        on_drawn_shapes=[1],
    )
    assert badge[2:] - badge[:2] == pytest.approx([190, 190], rel=0.05)
