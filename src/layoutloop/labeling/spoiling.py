"""Labels that rules make of finished designs: each passes, and its spoiled copies fail."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import from_hex, hex_colour, miniature
from layoutloop.export.dressing import is_all_dressed
from layoutloop.layout.geometry import areas
from layoutloop.layout.photographs import with_picture
from layoutloop.layout.pictures import Picture, encode_picture
from layoutloop.layout.records import NO_STYLE, Layout
from layoutloop.layout.samples import ANY_DESIGNS, OWN_ADS, Fault, Label, Sample, Split

Spoiler = Callable[[Layout, np.random.Generator], Layout]

# An ad is compared with the others, so a few are needed.
FEWEST_ADS = 3

_MOST_ADS, _COPIES_OF_A_KIND, _SIDE = 300, 2, 256
# As shares of the canvas, as factors, and as a distance in sRGB.
_MOVES, _SCALES, _OTHER_COLOUR = (0.12, 0.4), (1.6, 3), 120
_NUDGE, _NUDGED_SCALES = 0.01, (0.75, 1.05)


def changed(ad: Layout, place: int, **keys: Any) -> Layout:
    elements = list(ad.elements)
    elements[place] = elements[place].model_copy(update=keys)
    return ad.model_copy(update={"elements": tuple(elements)})


def _any_content(ad: Layout, rng: np.random.Generator) -> int:
    return int(
        rng.choice([at for at, one in enumerate(ad.elements) if one.text or (one.image and one.role != "ornament")])
    )


def _moved(ad: Layout, rng: np.random.Generator) -> Layout:
    """Towards the side that has more room."""
    place, axis = _any_content(ad, rng), rng.integers(2)
    box, side = list(ad.elements[place].box or ()), (ad.canvas.width, ad.canvas.height)[axis]
    box[axis] += rng.uniform(*_MOVES) * side * (1 if 2 * box[axis] + box[axis + 2] < side else -1)
    return changed(ad, place, box=tuple(box))


def _scaled(ad: Layout, place: int, factor: float, shift: ArrayLike = 0) -> Layout:
    corner, sides = np.reshape(ad.elements[place].box or (), (2, 2))
    box = np.hstack([corner + (1 - factor) * sides / 2 + shift, factor * sides]).tolist()
    return changed(ad, place, box=tuple(box), style=(ad.elements[place].style or NO_STYLE).scaled(factor))


def _resized(ad: Layout, rng: np.random.Generator) -> Layout:
    return _scaled(ad, _any_content(ad, rng), rng.uniform(*_SCALES) ** rng.choice((-1, 1)))


def _nudged(design: Layout, rng: np.random.Generator) -> Layout:
    """No worse, but off its grid. Otherwise trees would learn that grid, and fail every other."""
    for place in np.flatnonzero(areas(design.edges) < 0.9).tolist():
        shift = rng.normal(0, _NUDGE, 2) * (design.canvas.width, design.canvas.height)
        design = _scaled(design, place, rng.uniform(*_NUDGED_SCALES), shift)
    return design


def _other_colour(than: str | None, rng: np.random.Generator) -> str:
    while np.linalg.norm((colour := rng.integers(256, size=3)) - from_hex(than or "#000000")) < _OTHER_COLOUR:
        pass
    return hex_colour(tuple(colour.tolist()))


def _recoloured(ad: Layout, rng: np.random.Generator) -> Layout:
    """One text, or the shape that it is on."""
    place = int(rng.choice([at for at, one in enumerate(ad.elements) if one.text]))
    style = ad.elements[place].style or NO_STYLE
    key = "fill" if style.fill and rng.random() < 0.5 else "colour"
    return changed(ad, place, style=style.model_copy(update={key: _other_colour(getattr(style, key), rng)}))


SPOILERS: dict[str, Spoiler] = {"moved": _moved, "resized": _resized, "recoloured": _recoloured}


@lru_cache(maxsize=16)
def _small_picture(picture: Picture) -> bytes:
    small = miniature(open_element(picture), _SIDE)
    return encode_picture(small, "JPEG" if small.mode == "RGB" else "PNG")


def _label(sample: Sample, layout: Layout, batch: str, fault: str | None = None, number: int = 0) -> Label:
    name = f"{sample.id}@{fault}-{number}" if fault else sample.id
    split: Split = "train" if sample.split == "train" else "test"
    return Label(
        *(name, sample.source, sample.origin, split, layout.model_copy(update={"id": name})),
        keys=sample.keys,
        sample_id=sample.id,
        temperature=None,
        rendering=None,
        label_source="rules",
        batch=batch,
        qualified=fault is None,
        faults=(Fault(fault, (), ""),) if fault else (),
        answers=(),
    )


def _with_copies(
    sample: Sample, design: Layout, batch: str, kinds: Iterable[str], rng: np.random.Generator
) -> Iterator[Label]:
    pictured = (with_picture(one, one.image and _small_picture(one.image)) for one in design.elements)
    yield _label(sample, design := design.model_copy(update={"elements": tuple(pictured)}), batch)
    for kind, number in product(kinds, range(_COPIES_OF_A_KIND)):
        yield _label(sample, SPOILERS[kind](design, rng), batch, kind, number)


def is_design(layout: Layout) -> bool:
    return is_all_dressed(layout) and any(one.text for one in layout.elements)


def labels_of_designs(designs: Iterable[Sample]) -> Iterator[Label]:
    """What spoils any brand's poster. Another colour does not."""
    rng = np.random.default_rng(0)
    for sample in designs:
        yield from _with_copies(sample, _nudged(sample.layout, rng), ANY_DESIGNS, ("moved", "resized"), rng)


def labels_of_ads(
    ads: Sequence[Sample], strangers: Iterable[Sample], kinds: Collection[str] = tuple(SPOILERS), seed: int = 0
) -> Iterator[Label]:
    """Each ad has copy. `strangers` are other brands' posters, of which one fails for each ad at most."""
    ads, rng = ads[:: len(ads) // (_MOST_ADS + 1) + 1], np.random.default_rng(seed)
    for sample in ads:
        yield from _with_copies(sample, sample.layout, OWN_ADS, kinds, rng)
    yield from (_label(one, one.layout, OWN_ADS, "other_brand") for one in islice(strangers, len(ads)))
