"""How near the models come to a brand's held-out ads, and new posters to set beside its own."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from layoutloop.errors import UserError
from layoutloop.export.drawing import draw
from layoutloop.export.png import render
from layoutloop.house import House
from layoutloop.house.examples import brief_of, record_of
from layoutloop.house.looks import shape_of
from layoutloop.layout.geometry import Edges, from_boxes, ious
from layoutloop.layout.records import Brief, Canvas, Layout
from layoutloop.metrics.statistics import mean_interval
from layoutloop.models import LayoutModel
from layoutloop.render.sheets import Cell, Finished

log = logging.getLogger(__name__)

NEAREST = "nearest training ad"

_SAMPLES, _SHOWN = 8, 6
_NEW_SIZES = ((1080, 1920), (300, 250), (970, 250), (300, 600), (1200, 628), (1080, 1080))
# Samples only copy if they are this near their guides, and so much nearer than they are to the held-out ads.
_COPIED, _NEARER = 0.85, 0.02

Models = Mapping[str, tuple[LayoutModel, Any]]


def guided_records(ads: Sequence[Layout], house: House, limit: int, *, by_other_shapes: bool = False) -> list[Layout]:
    """Each guided by the nearest training ad of its look, or by the nearest that has another shape."""
    records = []
    for ad in ads:
        name, brief = ad.canvas.look and ad.canvas.look.name, brief_of(ad)
        own = [one for one in house.looks.get(str(name), ()) if not by_other_shapes or shape_of(one) != shape_of(ad)]
        guides = House({str(name): own}).ads_for(brief, 1) if own else []
        records += [record_of(ad, guide, limit) for guide in guides]
    return records


def _guides(record: Layout) -> Edges:
    """As `Layout.edges`. An element without one has no area."""
    boxes = from_boxes([one.guide or (0, 0, 0, 0) for one in record.elements])
    return (boxes / np.tile(record.canvas.guide or (1, 1), 2)).clip(0, 1)


def _mean_iou(first: Edges, second: Edges) -> float:
    return float(np.diag(ious(first.clip(0, 1), second)).mean())


def nearness(records: Sequence[Layout], models: Models, seed: int) -> dict[str, Any]:
    """By proposer: the mean IoU of its raw boxes with the ads', element by element, and with their guides'."""
    found: dict[str, Any] = {NEAREST: {"iou": mean_interval([_mean_iou(_guides(one), one.edges) for one in records])}}
    briefs = [
        Brief(**dict(one) | {"elements": [part.model_copy(update={"box": None}) for part in one.elements]})
        for one in records
    ]
    for name, (model, sampling) in models.items():
        if any(map(model.objection, briefs)):
            continue
        samples = iter(model.generate([brief for brief in briefs for _ in range(_SAMPLES)], sampling, seed))
        drawn = [(record, [next(samples).edges for _ in range(_SAMPLES)]) for record in records]
        found[name] = {
            "iou": mean_interval([np.mean([_mean_iou(one, record.edges) for one in own]) for record, own in drawn]),
            "iou_with_guide": float(np.mean([_mean_iou(one, _guides(record)) for record, own in drawn for one in own])),
        }
    return found


def only_copies(figures: Mapping[str, Any]) -> bool:
    """Of one model's entry in `nearness`."""
    return bool(figures["iou_with_guide"] >= max(_COPIED, figures["iou"]["mean"] + _NEARER))


def _cell(layout: Layout, caption: str) -> Cell:
    return Finished(layout.id, render(draw(layout)).convert("RGB")), caption


def poster_rows(
    training: Sequence[Layout], held_out: Sequence[Layout], generate: Callable[[Brief], Layout]
) -> tuple[list[tuple[str, list[Cell]]], list[str | None]]:
    """A sheet's rows, and what made each new poster. Without held-out ads, each takes the next one's pictures."""
    shown, made_by = training[:: max(len(training) // _SHOWN, 1)][:_SHOWN], []
    ads = held_out[:: max(len(held_out) // _SHOWN, 1)][:_SHOWN]
    briefs = [brief_of(ad) for ad in ads or shown]
    if not ads:
        photos = [brief.canvas.image for brief in (*briefs[1:], briefs[0])]
        briefs = [
            _on(brief, image=photo) if photo and brief.canvas.image else brief
            for brief, photo in zip(briefs, photos, strict=True)
        ]
    known = {shape_of(ad) for ad in (*training, *held_out)}
    sizes = [{"width": width, "height": height} for width, height in _NEW_SIZES]
    sizes = [size for size in sizes if shape_of(Brief(canvas=Canvas(**size))) not in known][:3]

    def cells(briefs: Sequence[Brief]) -> Iterator[Cell]:
        for brief in briefs:
            try:
                layout = generate(brief)
            except UserError as error:
                log.warning("warning: no new poster for %s: %s", brief.id, error)
                continue
            made_by.append(layout.made_by)
            yield _cell(layout, f"{layout.canvas.width:g} x {layout.canvas.height:g}, by {layout.made_by}")

    resized = [_on(brief, **size) for brief, size in zip(briefs, cycle(sizes), strict=False)]
    return [
        ("Your ads, which the run learned from", [_cell(ad, str(ad.id)) for ad in shown]),
        ("Your ads that were held out", [_cell(ad, str(ad.id)) for ad in ads]),
        ("New, from their copy and pictures", list(cells(briefs))),
        ("New, at sizes that no ad has", list(cells(resized))),
    ], made_by


def _on(brief: Brief, **changes: Any) -> Brief:
    return brief.model_copy(update={"canvas": brief.canvas.model_copy(update=changes)})
