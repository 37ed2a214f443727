"""Measures the criteria that are matters of degree. 0 is flawless, and `design.costs` says what each one costs."""

import cv2
import numpy as np

from layoutloop.adapting.canvases import photos_of
from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import style_of
from layoutloop.export.colours import luminance
from layoutloop.export.dressing import Dressing
from layoutloop.export.lettering import columns, has_shape
from layoutloop.export.roles import logo_places
from layoutloop.grid.scale import TypeScale, whole_area
from layoutloop.kit.brand import is_strip, mean_side
from layoutloop.layout.geometry import (
    Edges,
    areas,
    column_lines,
    from_boxes,
    hull,
    intersections,
    ious,
    shared_spans,
    within,
)
from layoutloop.layout.photographs import in_frame
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import COPY_ROLES, Layout
from layoutloop.layout.saliency import Saliency, pixel_window, saliency_under

Amounts = dict[str, float]

_CLEAR_HIERARCHY, _FULL_HEADLINE, _SHARP_SCALE = 1.5, 0.9, 1.4
# Of the canvas: a large subject, and one on a strip.
_LARGE, _LARGE_ON_A_STRIP = 0.22, 0.07
# In mean sides of the canvas: the radius of a hole and the height of a band that are not yet one, and lines that meet.
_HOLE, _BAND, _IN_LINE = 0.13, 0.11, 0.003
_GRID, _ENOUGH_ROOM, _CUT = 48, 0.85, 0.1
_NEAR_SHAPE = 0.35
# In a poster that has none of its ad's boxes, and for each pair of roles that lie on each other only in one of the two.
_UNLIKE = (12, 2)


def amounts_of(work: Dressing, scale: TypeScale, saliency: Saliency, survey: Survey | None) -> Amounts:
    """Without a `survey`, the photograph is not measured."""
    layout, canvas = work.result, work.layout.canvas
    shown = layout.pixel_edges
    for place, text in work.texts.items():
        if not has_shape(layout.elements[place], layout.roles[place]):
            shown[place] = from_boxes(text.block)[0]
    marks = [*work.texts, *logo_places(layout)]
    amounts = {"left_out": float(len(layout.left_out)), "empty_room": _holes(layout, shown)}
    if marks:
        nearest = np.hstack([shown[marks, :2], whole_area(canvas)[2:] - shown[marks, 2:]]).min()
        room = min(nearest / max(scale.brand.margin_on(canvas), 1), _least_gap(work, scale, shown, marks))
        amounts["tight_margin"] = 3 * max(1 - room / _ENOUGH_ROOM, 0)
        hidden = saliency_under(shown[marks] / np.tile(whole_area(canvas)[2:], 2), saliency)
        amounts["on_the_subject"] = float(hidden.mean() + hidden.max()) / 2
        amounts["off_grid"] = _out_of_line(layout, shown, marks) if not is_strip(canvas) else 0
    products = [place for place, role in enumerate(layout.roles) if role == "picture"]
    if products:
        amounts["small_product"] = _smallness(float(areas(layout.edges)[products].sum()), layout)
    return amounts | _of_copy(work, scale, shown) | (_of_photos(layout, survey) if survey else {})


def _least_gap(work: Dressing, scale: TypeScale, shown: Edges, marks: list[int]) -> float:
    """As a share of the usual one, between any two marks or photographs that do not lie on each other."""
    frames = from_boxes([one.box for one in photos_of(work.result) if one.box])
    edges, headline = np.vstack([shown, frames]), max((one.size for one in work.texts.values()), default=0)
    usual = scale.usual_gaps([*work.result.roles, *["photo"] * len(frames)], headline).clip(min=0.01)
    shares = (-shared_spans(edges, edges) / usual).max(axis=2)[np.ix_(marks, [*marks, *range(len(shown), len(edges))])]
    return float(shares[shares > 0].min(initial=1))


def _smallness(share: float, layout: Layout) -> float:
    return max(1 - (share / (_LARGE_ON_A_STRIP if is_strip(layout.canvas) else _LARGE)) ** 0.5, 0)


def _of_copy(work: Dressing, scale: TypeScale, shown: Edges) -> Amounts:
    if not work.texts:
        return {}
    layout, (first, lead), *others = work.layout, *work.texts.items()
    plain = [text.size for place, text in others if work.roles[place] not in ("price", "button")]
    frames = from_boxes([photo.box for photo in photos_of(layout) if photo.box])
    bare = [one for one in work.texts if not has_shape(layout.elements[one], layout.roles[one])]
    on_photo = (one for one in bare if intersections(shown[[one]], frames).any())
    grounds = [np.sqrt(luminance(work.under(work.texts[one].block)[::7])) for one in on_photo]
    stacks = columns(layout)
    message = [one for one in work.texts if work.roles[one] in ("subline", "body")]
    wanted = (
        scale.guides_headline * scale.guides_scale if scale.guides_headline else _FULL_HEADLINE * scale.bold_headline
    )
    widths = [line.width for line in lead.lines]
    offer = [one for one in work.texts if work.roles[one] == "button" or (work.roles[one] == "price" and one in bare)]
    is_split = len(offer) == 2 and -shared_spans(shown[offer], shown[offer])[0, 1].min() > 2.5 * np.ptp(
        shown[offer[1], 1::2]
    )
    return {
        "small_headline": max(1 - lead.size / wanted, 0)
        + 0.06 * max(len(widths) - 2, 0) * (1 + 3 * is_strip(layout.canvas)),
        "weak_hierarchy": max(_CLEAR_HIERARCHY - lead.size / max([*plain, 1]), 0),
        "scattered_copy": float(
            sum(stacks[message] != stacks[first]) + 2 * is_split + sum(len(text.lines) - 1 for _, text in others) / 2
        ),
        "uneven_ground": max((float(np.ptp(np.quantile(one, (0.03, 0.97)))) for one in grounds), default=0),
    }


def _out_of_line(layout: Layout, shown: Edges, marks: list[int]) -> float:
    """Half for each text that shares no line with another mark. A price and a button in a row count as one."""
    marks = [one for one in marks if style_of(layout.elements[one]).shape != "ellipse"]
    edges, offer = shown[marks], [at for at, one in enumerate(marks) if layout.roles[one] in ("price", "button")]
    across, down = shared_spans(edges[offer], edges[offer])[0, 1] if len(offer) == 2 else (0, 0)
    if -across < 2 * down and down > 0:
        edges = np.vstack([np.delete(edges, offer, axis=0), hull(edges[offer])])
    lines = column_lines(edges)
    distances = np.abs(lines[:, None] - lines[None]).min(axis=2) + np.diag(np.full(len(edges), np.inf))
    is_central = np.abs(lines[:, 1] - layout.canvas.width / 2) < 1
    is_alone = (distances.min(axis=1, initial=np.inf) > _IN_LINE * mean_side(layout.canvas) + 1) & ~is_central
    return float(is_alone.sum()) / 2 if len(edges) > 2 else 0


def _holes(layout: Layout, shown: Edges) -> float:
    """By the largest circle that holds nothing, and the blank band at the top or the foot."""
    canvas = layout.canvas
    page, unit = whole_area(canvas)[2:], mean_side(canvas) / _GRID
    free = np.ones(np.ceil(page[::-1] / unit).astype(int), np.uint8)
    contents = shown[[one.has_content and one.role != "ornament" for one in layout.elements]]
    photos = from_boxes([one.box for one in photos_of(layout) if one.box])
    for edges in np.vstack([contents.reshape(-1, 4), photos, from_boxes(canvas.keep_clear or ())]):
        free[pixel_window(edges / np.tile(page, 2), free.shape)] = 0
    radius = cv2.distanceTransform(np.pad(free, 1), cv2.DIST_L2, 3).max() / _GRID
    bands = (
        np.argwhere(free.min(axis=1) == 0)[[0, -1], 0] * (1, -1) + (0, len(free) - 1) if not free.all() else free[:0]
    )
    return max(float(radius) / _HOLE - 1, 0) + max(float(bands.max(initial=0)) / _GRID / _BAND - 1, 0)


def _of_photos(layout: Layout, survey: Survey) -> Amounts:
    amounts, whole = Amounts(), whole_area(layout.canvas)
    for photo in photos_of(layout)[:1]:
        assert photo.image is not None and photo.box is not None
        if not (crop := photo.style and photo.style.crop):
            continue
        subject, size = survey(photo.image), np.tile(picture_size(photo.image), 2)
        window, bounds = within(from_boxes(photo.box)[0], whole), np.multiply(subject.bounds, size)
        amounts["panel"] = float(2 * (1 - areas(window[None])[0] / whole[2:].prod())) ** 2
        amounts["soft_picture"] = max(float(np.log(photo.box[2] / crop[2] / _SHARP_SCALE)), 0)
        cells = np.argwhere(subject.mask)[:, ::-1]
        if not len(cells):
            amounts["small_subject"] = _smallness(float(areas(window[None])[0] / whole[2:].prod()) / 2, layout)
            continue
        step = (bounds[2:] - bounds[:2]) / len(subject.mask)
        boxes = in_frame(
            np.hstack([bounds[:2] + cells * step, np.tile(step, (len(cells), 1))]).tolist(), photo.box, crop
        )
        shown = intersections(boxes, window[None])[:, 0]
        # A subject's top is missed most. Where the picture itself cuts its foot, more of that may go.
        weights = np.interp(
            cells[:, 1], (cells[:, 1].min(), cells[:, 1].max() + 1), (2, 0.2 if subject.mask[-1].any() else 1)
        )
        cut = np.average(1 - shown / areas(boxes), weights=weights)
        amounts["cropped_subject"] = float(0.3 * cut + _CUT * -np.expm1(-cut / _CUT))  # the first of it matters most
        amounts["small_subject"] = _smallness(1.5 * float(shown.sum() / whole[2:].prod()), layout)
    return amounts


def unlikeness(layout: Layout, ad: Layout) -> float:
    """How far its boxes are from the ad's, which says nothing at a far shape; and how else they lie on each other."""
    change = np.log(layout.canvas.width / layout.canvas.height * ad.canvas.height / ad.canvas.width)
    shared = ious(layout.edges, ad.edges) * (np.array(layout.roles)[:, None] == np.array(ad.roles))
    own, usual = _layering(layout), _layering(ad)
    differences = [pair for pair in own ^ usual if set(pair) <= {*layout.roles, "edge"} & {*ad.roles, "edge"}]
    distance = np.exp(-((change / _NEAR_SHAPE) ** 2)) * (1 - shared.max(axis=1).mean())
    return float(_UNLIKE[0] * distance + _UNLIKE[1] * len(differences))


def _layering(layout: Layout) -> set[tuple[str, str]]:
    """The pairs of roles that lie on each other, where one is a picture or a shape; and those that bleed."""
    edges, roles = layout.edges, layout.roles
    touching = intersections(edges, edges) > 0.05 * np.minimum.outer(areas(edges), areas(edges))
    pairs = {(roles[one], roles[other]) for one, other in np.argwhere(touching) if roles[one] < roles[other]}
    bleeding = {(role, "edge") for role, own in zip(roles, edges, strict=True) if np.abs(own - 0.5).max() > 0.499}
    return {pair for pair in pairs if not set(pair) <= set(COPY_ROLES)} | bleeding
