"""What the models learn from: each past ad many times, guided by the others of its look."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from layoutloop.adapting.guides import example_of
from layoutloop.adapting.parts import area, edges_of
from layoutloop.adapting.template import Template
from layoutloop.errors import UserError
from layoutloop.house.house import House, no_subject
from layoutloop.house.looks import look_of, looks_of, of_the_brand, ornament_name, shape_of
from layoutloop.house.reading import shrunk
from layoutloop.layout.photographs import rounded
from layoutloop.layout.records import PHOTO, TEXT, UNDERLAY, Brief, Canvas, Element, Layout, Look
from layoutloop.layout.samples import Sample

# Begins the number in the id of each further example of an ad.
FURTHER = "#"

_LABELS = {"logo": "logo", "photo": PHOTO, "picture": "product", "container": UNDERLAY, "ornament": "embellishment"}
# So many examples are made of a few ads, which would otherwise be lost among the synthetic ones.
_EXAMPLES = 1000
_ADAPTED, _UNGUIDED, _SAME_SHAPE = 0.3, 0.05, 0.5
_DROPPED, _LONGER = 0.25, 0.3
_FEWEST_TO_LEARN = 5
_SIDE = 192


def record_of(ad: Layout, reference: Layout | None, limit: int) -> Layout:
    """In the usual classes, and on its canvas. Of too many parts, the smallest ornaments go first."""
    record, page = example_of(ad, reference, no_subject), np.tile([ad.canvas.width, ad.canvas.height], 2)
    elements = []
    for one in record.elements:
        edges = edges_of(one)
        edges = np.hstack([edges[:2], np.maximum(edges[2:], edges[:2] + 1)]).clip(0, page)
        if (edges[2:] - edges[:2]).min() >= 0.5:
            elements.append(one.model_copy(update={"label": _LABELS.get(one.role or "", TEXT), "box": rounded(edges)}))
    kept = sorted(elements, key=lambda one: (one.role == "ornament", -area(edges_of(one))))[:limit]
    return record.model_copy(update={"elements": tuple(one for one in elements if one in kept)})


def never_held_out(ads: Sequence[Sample]) -> set[str]:
    """The keys of a few ads of each look, and of one in each of its shapes: those that the hash would keep anyway."""
    keys = {id(one.layout): one.keys[0] for one in ads}
    found = set[str]()
    for own in looks_of([one.layout for one in ads]).values():
        own.sort(key=lambda ad: abs(int(keys[id(ad)][:16], 16) / 2**64 - 0.5))
        by_shape = {shape_of(ad): ad for ad in reversed(own)}
        found.update(keys[id(ad)] for ad in (*own[:_FEWEST_TO_LEARN], *by_shape.values()))
    return found


def learned_looks(training: Sequence[Layout], side: int = _SIDE) -> dict[str, list[Layout]]:
    """The ads' own pictures have at most that side."""
    return {name: [_small(ad, side) for ad in of_the_brand(name, ads)] for name, ads in looks_of(training).items()}


def _small(ad: Layout, side: int) -> Layout:
    return ad.model_copy(
        update={"elements": tuple(one if ornament_name(one) else shrunk(one, side) for one in ad.elements)}
    )


def as_learned(held_out: Sequence[Layout], training: Sequence[Layout]) -> list[Layout]:
    """Each of them that is in a look of the training ads, read as those were."""
    looks = looks_of(training)
    names = [look_of(ad, looks) for ad in held_out]
    by_look = {name: [ad for ad, own in zip(held_out, names, strict=True) if own == name] for name in looks}
    return [ad for name, ads in by_look.items() if ads for ad in of_the_brand(name, [*looks[name], *ads])[-len(ads) :]]


def brief_of(ad: Layout, size: tuple[float, float] | None = None) -> Brief:
    """Its copy and its own pictures, in its look."""
    width, height = size or (ad.canvas.width, ad.canvas.height)
    given = [one for one in ad.elements if one.text or (one.image and one.role in ("photo", "picture"))]
    photo = next((one for one in given if one.role == PHOTO), None)
    elements = [
        Element(
            label=_LABELS.get(one.role or "", TEXT), role=one.role, text=one.text, image=None if one.text else one.image
        )
        for one in given
        if one is not photo
    ]
    look = Look(name=ad.canvas.look and ad.canvas.look.name)
    return Brief(
        id=ad.id, canvas=Canvas(width=width, height=height, image=photo and photo.image, look=look), elements=elements
    )


def examples(rows: Sequence[Sample], whole: Mapping[str, Layout]) -> Iterator[Sample]:
    """`rows` are the ads as they were split, and `whole` has their designs by id. Only training ads guide."""
    training = [whole[row.id] for row in rows if row.split == "train"]
    looks = learned_looks(training)
    ads = {ad.id: ad for own in looks.values() for ad in own}
    times, rng = max(_EXAMPLES // max(len(ads), 1), 1), np.random.default_rng(0)
    held_out = {ad.id: ad for ad in as_learned([whole[row.id] for row in rows if row.split != "train"], training)}
    house, further = House(looks), list[Sample]()
    for row in rows:
        limit = len(row.layout.elements)
        if ad := held_out.get(row.id):
            yield replace(row, layout=record_of(ad, next(iter(house.ads_for(brief_of(ad), 1)), None), limit))
        elif ad := ads.get(row.id):
            others = [one for one in looks[str((ad.canvas.look or Look()).name)] if one is not ad]
            first, *rest = (record_of(design, guide, limit) for design, guide in _lessons(ad, others, times, rng))
            yield replace(row, layout=first)
            further += [replace(row, id=f"{row.id}{FURTHER}{number}", layout=one) for number, one in enumerate(rest, 1)]
        else:
            yield row
    yield from further


def _lessons(
    ad: Layout, others: Sequence[Layout], count: int, rng: np.random.Generator
) -> Iterator[tuple[Layout, Layout | None]]:
    """Each a design and its guide. The first is the ad itself."""
    template = Template(ad, no_subject)
    alike = [one for one in others if shape_of(one) == shape_of(ad)]
    for number in range(count):
        design, guides = ad, alike if alike and rng.random() < _SAME_SHAPE else others
        if number and rng.random() < _ADAPTED:
            with suppress(UserError):  # the copy does not fit
                design, guides = template.adapt(_other_copy(ad, [ad, *others], rng)), [*guides, ad]
        is_guided = guides and rng.random() >= _UNGUIDED
        yield design, guides[int(rng.integers(len(guides)))] if is_guided else None


def _other_copy(ad: Layout, ads: Sequence[Layout], rng: np.random.Generator) -> Brief:
    """With fewer texts, or longer ones."""
    elements, dropped = [], []
    for one in (one for one in ad.elements if one.text):
        texts = [str(text.text) for other in ads for text in other.elements if text.text and text.role == one.role]
        is_longer = one.role in ("headline", "subline", "body") and rng.random() < _LONGER
        if one.role != "headline" and rng.random() < _DROPPED:
            dropped.append(str(one.id))
        else:
            text = " ".join(rng.choice(texts, 1 + is_longer))
            elements.append(Element(id=one.id, label=TEXT, role=one.role, text=text))
    canvas = Canvas(width=ad.canvas.width, height=ad.canvas.height)
    return Brief(id=ad.id, canvas=canvas, elements=elements, left_out=dropped)
