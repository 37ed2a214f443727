"""What the rubric and the generator learn from one source: `python benchmarks/own_designs.py WORKSPACE SOURCE`.

The workspace has the `tune` preset, that source, and a trained `generator`. The sheet goes to own_designs.png in it.
"""

import argparse
import os
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from layoutloop.designer.fit import Fitter
from layoutloop.evaluation.rubric import rubric_report
from layoutloop.export.drawing import INSTALLED
from layoutloop.fid.training import train_fid
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.instruction import example_for
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.grid.scale import TypeScale
from layoutloop.kit.brand import NO_BRAND
from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.geometry import areas, intersections
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.layout.structure import copy_boxes
from layoutloop.metrics.frechet import frechet_distance
from layoutloop.metrics.graphic import max_iou
from layoutloop.model_sets import STARTER_MODELS
from layoutloop.params.data import LimitsParams
from layoutloop.params.diffusion import FidParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.rubric.learning import learn_conventions
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import answer_log_probs

FOLDS, DRAWS, TEMPERATURE, ADDED = 5, 4, 0.7, 0.05
FROM_SCRATCH, WARM = 0.005, 0.00025  # learning rates


def rubric_by_folds(samples: list[Sample]) -> None:
    """Each poster or group is held out once, since one split holds too few of them."""
    params, domain = RubricParams.load(), samples[0].layout.domain
    folds = np.array([zlib.crc32(one.keys[0].encode()) % FOLDS for one in samples])
    for name in ("as written", "learned"):
        reports = []
        for fold in range(FOLDS):
            seen = [one.layout for one, own in zip(samples, folds, strict=True) if own != fold]
            rubric = params.over({domain: learn_conventions(seen, params)} if name == "learned" else {})
            reports.append(rubric_report([samples[row] for row in np.flatnonzero(folds == fold)], rubric, 0))
        rates = [one["pass_rate"] for one in reports]
        passed = np.average(rates, weights=[one["layouts"] for one in reports])
        print(f"rubric, {name}: passes {passed:.1%} (folds {min(rates):.0%} to {max(rates):.0%})")
        for kind in ("overlap", "misaligned"):
            planted = [one["planted"][kind] for one in reports]
            counts = [one["count"] for one in planted]
            caught = np.average([one["caught"] for one in planted], weights=counts)
            print(f"  catches {caught:.1%} of {sum(counts)} {kind}")


@torch.no_grad()
def loss_on(generator: LayoutGenerator, layouts: list[Layout]) -> float:
    """In nats for each token of the answers."""
    vlm = generator.vlm
    vlm.model.eval()
    batch = vlm.batch([example_for(vlm, one, generator.copy_tokens, is_open=False) for one in layouts])
    log_probs = answer_log_probs(vlm.model, batch)
    return float(-log_probs.sum() / (log_probs != 0).sum())


def copy_on_others(layouts: list[Layout]) -> float:
    """The share of texts that lie at least half on a panel or a picture."""
    shares = []
    for layout in map(load_rubric().conventions(layouts[0].domain).with_roles, layouts):
        edges, grounds = layout.edges, np.isin(layout.roles, ["container", "picture"])
        texts = edges[copy_boxes(layout)]
        shares += list(intersections(texts, edges[grounds]).max(axis=1, initial=0) >= areas(texts) / 2)
    return float(np.mean(shares))


def trained(
    layouts: list[Layout], steps: int, runtime: Runtime, rate: float = FROM_SCRATCH, earlier: Path | None = None
) -> LayoutGenerator:
    params = GeneratorParams.load()
    params = params.model_copy(
        update={"train": params.train.model_copy(update={"steps": steps, "learning_rate": rate})}
    )
    generator = new_generator(layouts, params, LimitsParams.load(), runtime, earlier)
    train_generator(generator, layouts, params)
    return generator


def warm_start(
    name: str, whole: LayoutGenerator, start: Path | None, rate: float, source: str, runtime: Runtime
) -> None:
    """`whole` was trained from `start` on all the data. Another gets 95% of it, and then all for a fifth as long."""
    samples, steps = list(SAMPLES.read(paths.SAMPLES)), GeneratorParams.load().train.steps
    every, held_out = (
        [one.layout for one in samples if one.split == "train"],
        [o for o in samples if o.split != "train"],
    )
    sets = [[one.layout for one in held_out if wanted in (None, one.source)] for wanted in (None, source)]

    def show(row: str, model: LayoutGenerator) -> None:
        print(row, *(f"{loss_on(model, layouts):.3f}" for layouts in sets), sep=" | ")

    fewer = [one for one, draw in zip(every, np.random.default_rng(0).random(len(every)), strict=True) if draw > ADDED]
    show(f"{steps} steps from {name}", whole)
    show(f"the same without {ADDED:.0%} of the data", before := trained(fewer, steps, runtime, rate, start))
    with TemporaryDirectory() as earlier:
        before.save(Path(earlier))
        show(f"then {steps // 5} steps on all", trained(every, steps // 5, runtime, WARM, Path(earlier)))
    show(f"{steps // 5} steps from {name}", trained(every, steps // 5, runtime, rate, start))


def main(workspace: Path, source: str) -> None:
    os.chdir(workspace)
    runtime, own = Runtime.start(RuntimeParams.load()), list(SAMPLES.read(paths.SAMPLES, source=source))
    rubric_by_folds(own)
    steps, held_out = GeneratorParams.load().train.steps, [one.layout for one in own if one.split != "train"]
    seen = [one.layout for one in own if one.split == "train"]
    every = [one.layout for one in SAMPLES.read(paths.SAMPLES, split="train")]
    fid, conventions = train_fid(seen, FidParams.load(), runtime), load_rubric().conventions(seen[0].domain)
    briefs, rows = [one.brief() for one in held_out] * DRAWS, []

    def show(name: str, layouts: list[Layout], loss: float = np.nan) -> None:
        distance = frechet_distance(fid.features(held_out), fid.features(layouts))
        likeness, matched = max_iou(layouts, held_out)
        print(f"{name} | {loss:.3f} | {likeness:.3f} ({matched:.0%}) | {distance:.1f} | {copy_on_others(layouts):.1%}")
        rows.append((name, [(one, "") for one in layouts[: 7 * COLUMNS : 7]]))

    print(f"{len(held_out)} held-out pages, {len(seen)} to train on")
    print("model | loss | Max IoU (matched) | FID | copy on others")
    show("held-out pages", held_out)
    show("training pages", seen)
    scratch = trained(every, steps, runtime)
    for name, model in (
        ("from scratch", scratch),
        ("from the starter", LayoutGenerator.load(paths.GENERATOR, runtime)),
    ):
        drawn = model.generate(briefs, TEMPERATURE, 0)
        show(name, drawn, loss_on(model, held_out))
    for name, given in (("repaired", conventions), ("repaired without conventions", PLAIN)):
        pairs = zip(briefs, drawn, strict=True)
        fitted = (Fitter(TypeScale(one, INSTALLED, NO_BRAND), raw, given).fitted() for one, raw in pairs)
        show(name, list(filter(None, fitted)))
    write_sheet(Path("own_designs.png"), rows)
    print("training | held-out loss on all sources | on this source")
    warm_start("scratch", scratch, None, FROM_SCRATCH, source, runtime)
    tuned, rate = LayoutGenerator.load(paths.GENERATOR, runtime), GeneratorParams.load().train.learning_rate
    warm_start("the starter", tuned, STARTER_MODELS / paths.GENERATOR.name, rate, source, runtime)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("source")
    main(**vars(parser.parse_args()))
