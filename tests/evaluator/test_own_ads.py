"""A team's past ads, and its flat pictures, teach the evaluator."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from layoutloop.evaluator import drawing
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.training import new_evaluator, with_ensemble
from layoutloop.labeling.spoiling import SPOILERS, labels_of_ads, labels_of_designs
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.samples import Preference, Sample, flat_picture
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.tasks import evaluator as stage
from tests.builders import layout_of, section
from tests.designs import ad, changed
from tests.evaluator.test_ensemble import label_of


def own(size, colour="#000000"):
    return changed(ad(), 1, size=size, colour=colour)


def labels_of_the_brand():
    ads = [Sample(f"ads/{size}", "ads", "real", "train", own(size), keys=(str(size),)) for size in range(28, 36)]
    return list(labels_of_ads(ads, [Sample("other", "adverts", "synthetic", "train", own(60, "#00FF00"))]))


def trained(generator, runtime, folder, labels, pairs=()):
    with_ensemble(new_evaluator(generator.vlm, [], []), labels, pairs, section(EvaluatorParams)).save(folder)
    return LayoutEvaluator.load(folder, runtime)


def test_the_labels_say_that_rules_made_them_and_keep_a_copy_with_its_ad():
    labels = labels_of_the_brand()
    assert {one.label_source for one in labels} == {"rules"} and len({one.id for one in labels}) == len(labels)
    assert sum(one.qualified for one in labels) == 8
    assert {fault.kind for one in labels for fault in one.faults} == {"moved", "resized", "recoloured", "other_brand"}
    assert len({(one.sample_id, one.keys) for one in labels}) == 9


def test_any_designs_teach_the_trees_what_spoils_a_poster_and_nothing_of_colour(generator, runtime, tmp_path):
    labels = list(labels_of_designs(Sample(str(row), "adverts", "synthetic", "train", own(32)) for row in range(40)))
    assert {fault.kind for one in labels for fault in one.faults} == {"moved", "resized"}
    evaluator = trained(generator, runtime, tmp_path, labels)
    assert evaluator.ensemble.stack.weights.keys() == {"geometry"}
    copies = [SPOILERS[kind](own(32), np.random.default_rng(seed)) for kind in ("moved", "resized") for seed in (7, 8)]
    assert evaluator.score(copies).max() < 0.5 < evaluator.score([own(32, "#CC0000")])[0]


def test_ads_alone_teach_it_faults_that_it_was_never_shown(generator, runtime, tmp_path):
    evaluator = trained(generator, runtime, tmp_path, labels_of_the_brand())
    assert evaluator.ensemble.stack.weights.keys() == {"likeness"}
    without_price = own(30).model_copy(update={"elements": own(30).elements[:2]})
    assert (evaluator.score([own(31.5), ad("Tea for two"), without_price]) > 0.5).all()
    strange = [changed(ad(), 1, font="DejaVu Serif"), changed(ad(), 3, rotation=20), changed(ad(), 0, shape="ellipse")]
    assert (evaluator.score(strange) < 0.5).all()
    evaluator.score([strange[1]], effects=[effects := []])
    ((feature, effect),) = effects
    assert feature.name.endswith("rotation") and feature.elements == (3,) and effect < 0


def test_peoples_labels_overrule_the_ads(generator, runtime, tmp_path):
    tired = [
        replace(label_of(f"{size}{colour}", own(size, colour), colour != "#000000"), label_source="human")
        for size in np.linspace(28, 36, 20)
        for colour in ("#000000", "#CC0000")
    ]
    evaluator = trained(generator, runtime, tmp_path, [*tired, *labels_of_the_brand()])
    black, red = evaluator.score([own(31), own(31, "#CC0000")])
    assert black < 0.5 < red


def test_it_claims_only_the_kinds_that_it_learned(monkeypatch, caplog):
    monkeypatch.setattr(stage, "read_manifest", lambda _: {"data": {}})
    page = layout_of(("text", 10, 10, 40, 20)).model_copy(update={"domain": "document"})
    shot = flat_picture("shot", encode_picture(Image.new("RGB", (4, 3))))
    theirs = [replace(label_of(one.domain, one, True), label_source="human") for one in (page, shot)]
    assert stage._provenance(labels_of_the_brand(), [], {}, sees_flat=False)["kinds"] == ["poster on a picture"]
    found = stage._provenance([*labels_of_the_brand(), *theirs], [], {}, sees_flat=False)
    assert found["kinds"] == found["taught"] == ["document on a blank canvas"] and "taught the evaluator" in caplog.text


@pytest.mark.parametrize("by_votes", [False, True])
def test_flat_pictures_bring_the_drawing_branch(generator, runtime, tmp_path, monkeypatch, by_votes):
    def mean_colours(_, pictures):
        return np.array([np.tile(np.asarray(one).mean(axis=(0, 1)), 20) for one in pictures])

    def picture(level):
        return flat_picture(str(level), encode_picture(Image.new("RGB", (40, 30), (level,) * 3)))

    monkeypatch.setattr(drawing, "dinov2_features", mean_colours)
    labels = [label_of(level, picture(level), level > 120) for level in range(0, 250, 5)]
    votes = [*map(Preference, labels[25:], labels), *map(Preference, labels[:3], labels[25:])]
    evaluator = trained(generator, runtime, tmp_path, *(([], votes) if by_votes else (labels, [])))
    assert evaluator.ensemble.stack.weights.keys() == {"drawing"}
    dark, light, poster, empty = evaluator.score([picture(31), picture(222), ad(), layout_of()])
    assert max(empty, dark) < 0.5 < poster < light
