"""Labels that rules make of a team's own ads: each passes, and its spoiled copies and other brands' posters fail."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import as_hex, from_hex, miniature
from layoutloop.layout.photographs import with_picture
from layoutloop.layout.pictures import Picture, encode_picture
from layoutloop.layout.records import NO_STYLE, Layout
from layoutloop.layout.samples import OWN_ADS, Fault, Label, Sample

Spoiler = Callable[[Layout, np.random.Generator], Layout]

# An ad is compared with the others, so a few are needed.
FEWEST_ADS = 3

_MOST_ADS, _COPIES_OF_A_KIND, _SIDE = 300, 2, 256
# As shares of the canvas, as factors, and as a distance in sRGB.
_MOVES, _SCALES, _OTHER_COLOUR = (0.12, 0.4), (1.6, 3), 120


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


def _resized(ad: Layout, rng: np.random.Generator) -> Layout:
    place, factor = _any_content(ad, rng), rng.uniform(*_SCALES) ** rng.choice((-1, 1))
    corner, sides = np.reshape(ad.elements[place].box or (), (2, 2))
    box = np.hstack([corner + (1 - factor) * sides / 2, factor * sides]).tolist()
    return changed(ad, place, box=tuple(box), style=(ad.elements[place].style or NO_STYLE).scaled(factor))


def _other_colour(than: str | None, rng: np.random.Generator) -> str:
    while np.linalg.norm((colour := rng.integers(256, size=3)) - from_hex(than or "#000000")) < _OTHER_COLOUR:
        pass
    return f"#{as_hex(tuple(colour.tolist()))}"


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


def _label(sample: Sample, layout: Layout, fault: str | None = None, number: int = 0) -> Label:
    name, split = (
        f"{sample.id}@{fault}-{number}" if fault else sample.id,
        "train" if sample.split == "train" else "test",
    )
    return Label(
        *(name, sample.source, sample.origin, split, layout.model_copy(update={"id": name})),
        keys=sample.keys,
        sample_id=sample.id,
        temperature=None,
        rendering=None,
        label_source="rules",
        batch=OWN_ADS,
        qualified=fault is None,
        faults=(Fault(fault, (), ""),) if fault else (),
        answers=(),
    )


def labels_of_ads(
    ads: Sequence[Sample], strangers: Iterable[Sample], spoilers: dict[str, Spoiler] = SPOILERS, seed: int = 0
) -> Iterator[Label]:
    """Each ad has copy. `strangers` are other brands' posters, of which there is one for each ad at most."""
    ads, rng = ads[:: len(ads) // (_MOST_ADS + 1) + 1], np.random.default_rng(seed)
    for sample in ads:
        pictured = (with_picture(one, one.image and _small_picture(one.image)) for one in sample.layout.elements)
        yield _label(sample, ad := sample.layout.model_copy(update={"elements": tuple(pictured)}))
        for kind, spoil in spoilers.items():
            yield from (_label(sample, spoil(ad, rng), kind, number) for number in range(_COPIES_OF_A_KIND))
    yield from (_label(one, one.layout, "other_brand") for one, _ in zip(strangers, ads, strict=False))
