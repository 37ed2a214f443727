"""Finished workspaces, of any release, on the same held-out layouts: `python benchmarks/presets.py WORKSPACE...`.

Each model draws one raw sample of each brief, with its classes given, at temperature 1. The briefs are of the test
layouts that all workspaces have. FID is from the first workspace's network, and Vio is with a tenth of the relations.
"""

import sys
from contextlib import chdir
from pathlib import Path

import numpy as np

from layoutloop.diffusion.briefs import shuffled
from layoutloop.evaluation.diffusion import Trial
from layoutloop.fid.network import FidNetwork
from layoutloop.layout.records import Layout
from layoutloop.metrics.graphic import diversity
from layoutloop.models import FAMILIES, LAYOUT_MODELS
from layoutloop.params.diffusion import SamplerParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

BRIEFS = 1000


def shared(workspaces: list[Path], source: str) -> list[Layout]:
    tests = [
        {one.id: one.layout for one in SAMPLES.read(workspace / paths.SAMPLES, split="test", source=source)}
        for workspace in workspaces
    ]
    same = [one for key, one in tests[0].items() if all(key in own and own[key].labels == one.labels for own in tests)]
    return same[:BRIEFS]


def main(workspaces: list[Path]) -> None:
    runtime, rng = Runtime.for_inference(), np.random.default_rng(0)
    with chdir(workspaces[-1]):
        rubric, sampler = RubricJudge(load_rubric()), SamplerParams.load()
    fid = FidNetwork.load(workspaces[0] / paths.FID)
    for source in ("posters", "documents"):
        real = [shuffled(one, rng) for one in shared(workspaces, source)]
        briefs, trial = [one.brief() for one in real], Trial(real, sampler, "ralf", 0, fid)
        for name in (name for family in FAMILIES.values() for name in family):
            for workspace in workspaces:
                model, is_diffusion = LAYOUT_MODELS[name].load(workspace, runtime), name in FAMILIES["diffusion"]
                if model.objection(briefs[0]):
                    continue
                drawn = model.generate(briefs, sampler if is_diffusion else 1.0, 0)
                again = model.generate(briefs[: BRIEFS // 4], sampler if is_diffusion else 1.0, 1)
                figures = {"pass": rubric.score(drawn).mean(), "diversity": diversity(drawn[: len(again)], again)}
                if source == "posters":
                    sets = {"given": drawn} | ({"related": trial.draw(model, "relation")} if is_diffusion else {})
                    measured = trial.measure(sets)
                    figures |= {key: measured["given"][key] for key in ("fid", "occ", "und_s")}
                    figures["vio"] = measured.get("related", {}).get("vio")
                cells = (f"{key} {value:.3f}" for key, value in figures.items() if value is not None)
                print(f"{len(real)} {source}", name, workspace.name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main([Path(one).resolve() for one in sys.argv[1:]])
