"""Why a poster got its verdict, in the four steps of Uni-Layout 4.3.2. No model writes it: every number is measured."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from layoutloop.export.colours import luminance
from layoutloop.export.png import render
from layoutloop.export.poster import Poster, Text, layer_names
from layoutloop.layout.geometry import covered_area, from_boxes, shared_spans
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.records import Layout
from layoutloop.layout.saliency import pixel_window
from layoutloop.layout.samples import Fault, is_flat
from layoutloop.layout.structure import is_turned, upright

PASS, FAIL = "Pass.", "Fail."
BAR = 0.5

_LONGEST_COPY, _MOST_NAMED = 40, 3
_INKS = ((0, 0, 0), (255, 255, 255))
_GROUNDS = ("photo", "container", "ornament")


@dataclass(frozen=True)
class Factor:
    """A property that moved the reward's log-odds by `effect`. `elements` are the places of those that decide it."""

    property: str
    value: float | None
    effect: float
    elements: tuple[int, ...]


def verdict_in(steps: dict[str, str]) -> bool | None:
    """The one that a model's prose ends with, if any."""
    return {PASS: True, FAIL: False}.get(steps["holistic"].rpartition(" ")[2])


def explanation(
    layout: Layout,
    poster: Poster | None,
    reward: float,
    factors: Sequence[Factor],
    hard: Sequence[Fault],
    soft: Sequence[Fault],
) -> dict[str, str]:
    names, layout = _names(layout), upright(layout)

    def concerning(what: str, places: Sequence[int]) -> str:
        more = " and others" if len(places) > _MOST_NAMED else ""
        return f"{what} ({', '.join(names[place] for place in places[:_MOST_NAMED])}{more})" if places else what

    is_over = reward >= BAR
    # Rounded down, so that it is never shown on the other side of the bar.
    holistic = [f"The reward is {math.floor(100 * reward) / 100:.2f}, {'not ' * is_over}under the bar of {BAR}."]
    if cause := next((one for one in factors if (one.effect > 0) == is_over), None):
        named = concerning(cause.property, cause.elements)
        value = f", at {cause.value:.3g}" if cause.value is not None else "" if cause.elements else ", which it lacks"
        holistic.append(f"The measurement that {'raised' if is_over else 'lowered'} it most is the {named}{value}.")
    for heading, faults in (("Faults that do not decide the verdict", soft), ("Faults that fail it", hard)):
        if listed := dict.fromkeys(concerning(one.kind.replace("_", " "), one.elements) for one in faults):
            holistic.append(f"{heading}: {'; '.join(listed)}.")
    steps = {
        "glimpse": _glimpse(layout, names),
        "spatial": _spatial(layout, names),
        "aesthetic": _aesthetic(layout, names, poster),
        "holistic": [*holistic, PASS if is_over and not hard else FAIL],
    }
    return {step: " ".join(sentences) or "It has no boxes to measure." for step, sentences in steps.items()}


def _names(layout: Layout) -> list[str]:
    """By its copy; or else by its role, with its layer's name if others have that role too."""
    names, roles = [], layout.roles
    for one, role, layer in zip(layout.elements, roles, layer_names(layout), strict=True):
        copy, kind = " ".join((one.text or "").split()), (one.role or one.label).replace("_", " ")
        if copy:
            names.append(f"“{copy if len(copy) <= _LONGEST_COPY else copy[:_LONGEST_COPY].rstrip() + '…'}”")
        else:
            names.append(f"the {kind}" if roles.count(role) == 1 else f"the {kind} '{layer}'")
    return names


def _glimpse(layout: Layout, names: list[str]) -> Iterator[str]:
    canvas, count = layout.canvas, len(layout.elements)
    size = f"{canvas.width:.0f} x {canvas.height:.0f} px"
    if is_flat(layout):
        yield f"A flat picture of {size}."
        return
    yield f"A {layout.domain} of {size}, with {count} element{'s' * (count != 1)}."
    if texts := [name for name, one in zip(names, layout.elements, strict=True) if (one.text or "").strip()]:
        yield f"It says {', '.join(texts)}."
    frames = [one.box for one in layout.elements if one.role == "photo" and one.box]
    if frames := frames + ([] if canvas.image is None else [frame_of(canvas)[0]]):
        share = covered_area(from_boxes(frames) / np.tile([canvas.width, canvas.height], 2))
        yield f"{'The photograph takes' if len(frames) == 1 else 'Photographs take'} {share:.0%} of it."


def _spatial(layout: Layout, names: list[str]) -> Iterator[str]:
    """Of the copy, the logos and the products. Anything may lie on the others."""
    if not (places := [place for place, role in enumerate(layout.roles) if role not in _GROUNDS]):
        return
    edges = layout.pixel_edges
    if len(places) > 1:
        spans = shared_spans(edges, edges)
        gaps = np.linalg.norm(spans.clip(max=0), axis=2)
        one, other = max(combinations(places, 2), key=lambda pair: (-gaps[pair], spans[pair].min()))
        across, down = np.round(spans[one, other])
        if min(across, down) > 0:
            yield f"The boxes of {names[one]} and {names[other]} overlap by {across:.0f} x {down:.0f} px."
        else:
            yield f"The nearest boxes, of {names[one]} and {names[other]}, are {gaps[one, other]:.0f} px apart."
    margins = np.hstack([edges[:, :2], (layout.canvas.width, layout.canvas.height) - edges[:, 2:]]).min(axis=1)
    outermost = min(places, key=margins.__getitem__)
    if (margin := round(margins[outermost])) < 0:
        yield f"The box of {names[outermost]} runs {-margin} px off the canvas."
    else:
        yield f"Nearest to an edge is the box of {names[outermost]}, at {margin} px."


def _aesthetic(layout: Layout, names: list[str], poster: Poster | None) -> Iterator[str]:
    if places := [place for place, role in enumerate(layout.roles) if role not in _GROUNDS]:
        yield f"The boxes of its contents cover {covered_area(layout.edges[places]):.0%} of the canvas."
    if poster is None or not (texts := poster.texts):
        return
    name_of = dict(zip(layer_names(layout), names, strict=True))
    turned = {name: at for at, name in enumerate(layer_names(layout)) if is_turned(layout.elements[at])}
    largest, smallest = (choose(texts, key=lambda text: text.size) for choose in (max, min))
    yield f"The largest type is {largest.size:.0f} px, in {name_of[largest.name]}."
    if round(smallest.size) < round(largest.size):
        yield f"The smallest is {smallest.size:.0f} px, in {name_of[smallest.name]}."
    bare = np.asarray(render(replace(poster, layers=[one for one in poster.layers if not isinstance(one, Text)])))
    # In two inks, since its own may be that of its ground.
    inks = ([replace(one, colour=ink) if isinstance(one, Text) else one for one in poster.layers] for ink in _INKS)
    is_inked = np.not_equal(*(np.asarray(render(replace(poster, layers=layers))) for layers in inks)).any(axis=2)

    def contrast(text: Text) -> float:
        """WCAG's ratio, against the median of the pixels behind its letters. Its lines are taller than those."""
        own = from_boxes(text.block)[0] / np.tile(poster.size, 2)
        window = pixel_window(layout.edges[turned[text.name]] if text.name in turned else own, bare.shape)
        ground, inked = bare[window], is_inked[window]
        if inked.any():
            rows, columns = (slice(one.min(), one.max() + 1) for one in inked.nonzero())
            ground = ground[rows, columns]
        ratio = float((luminance(text.colour) + 0.05) / (np.median(luminance(ground)) + 0.05))
        return max(ratio, 1 / ratio)

    faintest = min(texts, key=contrast)
    yield f"The least contrast of any copy is {contrast(faintest):.1f}:1, in {name_of[faintest.name]}."
