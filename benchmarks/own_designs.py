"""What the rubric and the generator learn from one source: `python benchmarks/own_designs.py WORKSPACE SOURCE`.

The workspace has the `tune` preset, that source, and a trained `generator`. The sheet goes to own_designs.png in it.
"""

import argparse
import os
import zlib
from pathlib import Path

import numpy as np
import torch

from layoutloop.designer.candidates import mended
from layoutloop.evaluation.rubric import rubric_report
from layoutloop.fid.training import train_fid
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.instruction import example_for
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.geometry import areas, intersections
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.layout.structure import copy_boxes
from layoutloop.metrics.frechet import frechet_distance
from layoutloop.metrics.graphic import max_iou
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
FROM_SCRATCH = 0.005  # the default learning rate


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
        show(name, list(filter(None, (mended(one, one, raw, given) for one, raw in zip(briefs, drawn, strict=True)))))
    write_sheet(Path("own_designs.png"), rows)

    (earlier := paths.LOCAL_STATE / "before-more-data").mkdir(exist_ok=True)
    fewer = [one for one, draw in zip(every, np.random.default_rng(0).random(len(every)), strict=True) if draw > ADDED]
    (before := trained(fewer, steps, runtime)).save(earlier)
    of_all = [one.layout for one in SAMPLES.read(paths.SAMPLES) if one.split != "train"]

    def show_losses(name: str, model: LayoutGenerator) -> None:
        print(f"{name} | {loss_on(model, of_all):.3f} | {loss_on(model, held_out):.3f}")

    print("training | held-out loss on all sources | on this source")
    show_losses(f"{steps} steps from scratch", scratch)
    show_losses(f"the same without {ADDED:.0%} of the data", before)
    for rate, start in ((FROM_SCRATCH / 5, earlier), (FROM_SCRATCH / 20, earlier), (FROM_SCRATCH, None)):
        name = f"{steps // 5} steps at {rate} from {'that model' if start else 'scratch'}"
        show_losses(name, trained(every, steps // 5, runtime, rate, start))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("source")
    main(**vars(parser.parse_args()))
