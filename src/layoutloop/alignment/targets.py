"""The layouts whose briefs the alignments and the distillation are asked, and what their models are made from."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageOps

from layoutloop.adapting.canvases import preview_for
from layoutloop.adapting.cropping import with_own_map
from layoutloop.adapting.guides import as_seen
from layoutloop.adapting.parts import restyled
from layoutloop.datasets.selection import kind_of
from layoutloop.evaluator.scene import in_one_form
from layoutloop.house.house import no_subject
from layoutloop.labeling.entries import IMPORT_PREFIX
from layoutloop.labeling.spoiling import is_design
from layoutloop.layout.photographs import flattened
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.models import LayoutModel
from layoutloop.store.spool import Spool
from layoutloop.store.tables import LABELS, read_pairs

_LEAST_CROP = 0.7
_OF_THE_PICTURE = ("frame", "crop", "focus", "faces", "backdrop", "photo")
_OF_THE_LABELS = ("label_source", "label_credits", "self_checked_labels", "not_accepted", "imported")


def of_judged_kinds(samples: Iterable[Sample], evaluator: Mapping[str, Any]) -> Iterator[Layout]:
    """A team may have labelled only some kinds, or have brought only its past ads. `evaluator` is its manifest."""
    kinds = evaluator.get("imported", {}).get("kinds")
    if sources := evaluator.get("own_ads"):
        samples = (sample for sample in samples if sample.source in sources)
    return (sample.layout for sample in samples if kinds is None or kind_of(sample.layout) in kinds)


def with_imported(
    layouts: Iterable[Layout], labels: Path, manifest: Mapping[str, Any], model: LayoutModel
) -> Spool[Layout]:
    """Imported training layouts are the team's real briefs. They make up at least half, on other crops if need be.

    `manifest` is that of any model that learned from the labels.
    """
    given = Spool(layouts)
    if "imported" not in manifest:
        return given
    every = chain(LABELS.read(labels, split="train"), (pair.better for pair in read_pairs(labels, split="train")))
    imported = (one.layout for one in every if one.batch.startswith(IMPORT_PREFIX) and one.layout.elements)
    own = Spool(as_asked(one, model) for one in imported)
    rows, rng = islice(cycle(range(len(own))), max(len(given) - len(own), 0)), np.random.default_rng(0)
    return Spool(chain(given, own, (_on_another_crop(own[row], rng) for row in rows)))


def as_asked(layout: Layout, model: LayoutModel) -> Layout:
    """In the form in which `generate` asks that model. What it learned in another form would not reach a poster."""
    if not (model.places_photos and is_design(layout)):
        return layout.model_copy(update={"canvas": preview_for(flattened(layout.canvas), model.picture_side)})
    survey, design = with_own_map(no_subject, layout.canvas), in_one_form(layout)[0]
    # The crop and the copy's side follow from the boxes, which the model is to choose.
    elements = (as_seen(restyled(one, crop=None) if one.role == "photo" else one, survey) for one in design.elements)
    look = design.canvas.look and design.canvas.look.model_copy(update={"side": None})
    canvas = design.canvas.model_copy(update={"look": look, **dict.fromkeys(_OF_THE_PICTURE)})
    return design.model_copy(update={"canvas": canvas, "elements": tuple(elements)})


def _on_another_crop(layout: Layout, rng: np.random.Generator) -> Layout:
    """Its boxes may then lie on the subject. On a few pictures, a model would learn each one's free places."""
    kept, is_mirrored = rng.uniform(_LEAST_CROP, 1, 2), rng.random() < 0.5
    corner = rng.random(2) * (1 - kept)

    def cropped(name: str, mode: str) -> bytes | None:
        if (picture := getattr(layout.canvas, name)) is None:
            return None
        image = open_picture(picture, mode)
        image = image.resize(image.size, box=(*corner * image.size, *(corner + kept) * image.size))
        return encode_picture(ImageOps.mirror(image) if is_mirrored else image, "BMP")

    pictures = {"image": cropped("image", "RGB"), "saliency": cropped("saliency", "L")}
    return layout.model_copy(update={"canvas": layout.canvas.model_copy(update=pictures)})


def provenance(model: Mapping[str, Any], evaluator: Mapping[str, Any]) -> dict[str, Any]:
    """An aligned or distilled model's, from the manifests of the two that it is made from."""
    return {
        "data": model["data"] | evaluator["data"],
        **{key: evaluator[key] for key in _OF_THE_LABELS if key in evaluator},
        **({"started_from": model["started_from"] | {"kept": False}} if "started_from" in model else {}),
    }
