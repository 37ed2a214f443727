"""From 300 verdicts to posters in a house style: `python benchmarks/taste_posters.py OUT PHOTO...`.

For each style, the manual's commands run in a new `tune` workspace under OUT. 60 briefs on the first 40 photographs get
five options each, which rules label by the style. The other photographs are the test, before and after those labels.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
from house_styles import airy, centred, clear_top, compact, flush, low
from ruamel.yaml import YAML

from layoutloop import Designer
from layoutloop.layout.files import read_layouts
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.photographs import flattened
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.relations import violations
from layoutloop.metrics.graphic import diversity
from layoutloop.models import LAYOUT_MODELS
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.store.graph import dvc_environment

STYLES = {style.__name__: style for style in (flush, clear_top, airy, low, centred, compact)}
LABELLED, BRIEFS, OPTIONS, FLIPPED, RAW_SAMPLES = 40, 60, 5, 0.02, 8
SIZES = [(1080, 1080), (1200, 628), (1080, 1350)]
COPY = [
    ("Spring sale", "Up to 40% off everything", "Shop now"),
    ("Made to last", "Honest materials, built by hand", "Discover"),
    ("The new collection is here", "From $29, with free delivery", "Order today"),
    ("Less, but better", "Designed for every day", "Learn more"),
    ("春季新品上市", "全场低至五折 限时三天", "立即购买"),
]


def brief_for(photo: Path, size: tuple[int, int], copy: tuple[str, str, str]) -> Brief:
    texts = [
        {"id": name, "label": "text", "text": text} for name, text in zip(("head", "sub", "label"), copy, strict=True)
    ]
    return Brief(
        id=f"{photo.stem}-{size[0]}x{size[1]}",
        canvas={"image": photo, "width": size[0], "height": size[1]},
        elements=[*texts, {"id": "button", "label": "underlay"}],
        relations=[{"subject": "label", "relation": "overlaps", "object": "button"}],
    )


def briefs_on(photos: list[Path]) -> list[Brief]:
    return [brief_for(one.resolve(), SIZES[n % len(SIZES)], COPY[n % len(COPY)]) for n, one in enumerate(photos)]


def passes(posters: list[Layout], rubric: RubricJudge) -> np.ndarray:
    """A result's saliency map is that of the uncut photograph."""
    return rubric.score([one.model_copy(update={"canvas": flattened(one.canvas)}) for one in posters]) > 0


def run(workspace: Path, *arguments: str) -> None:
    subprocess.run(["layoutloop", *arguments], cwd=workspace, env=dvc_environment(), capture_output=True, check=True)


def teach(workspace: Path, photos: list[Path], style: str, method: str, seed: int, stages: list[str]) -> str:
    workspace.mkdir(parents=True)
    run(workspace, "init", ".", "--preset", "tune")
    params = YAML().load(workspace / "params.yaml")
    params["runtime"]["seed"], params["align_diffusion"]["method"] = seed, method
    YAML().dump(params, workspace / "params.yaml")
    briefs = (brief.model_dump(exclude_none=True, warnings=False) for brief in briefs_on((2 * photos)[:BRIEFS]))
    (workspace / "briefs.jsonl").write_text("\n".join(json.dumps(brief, default=str) for brief in briefs))
    choices = ("--keep", str(OPTIONS), "--seed", str(seed), "--export", "none")
    folder = workspace.with_name(f"options-{seed}")  # the same for every style
    if not (folder / "layouts.jsonl").exists():
        run(workspace, "generate", "briefs.jsonl", *choices, "--out", str(folder))
    options, rubric = read_layouts(folder / "layouts.jsonl"), RubricJudge(Designer.load(workspace).rubric)
    verdicts = passes(options, rubric) & np.array(list(map(STYLES[style], options)))
    verdicts ^= np.random.default_rng(seed).random(len(options)) < FLIPPED
    rows = (f"{layout.id},{verdict}" for layout, verdict in zip(options, verdicts, strict=True))
    (workspace / "labels.csv").write_text("\n".join(["id,qualified", *rows]))
    given = ("labels.csv", "--layouts", str(folder / "layouts.jsonl"), "--labelled-by", "rules", "--credit", style)
    run(workspace, "labels", "import", *given)
    started = time.monotonic()
    for target in [[stage] for stage in stages] or [[]]:
        run(workspace, "run", *target)
    return f"{verdicts.sum()} of {len(options)} labels are qualified; the run took {time.monotonic() - started:.0f} s"


def measure(workspace: Path, briefs: list[Brief], style: str, seed: int) -> None:
    designer = Designer.load(workspace)

    def show(name: str, layouts: list[Layout], spread: float | None) -> None:
        followed, passed = (
            np.mean(list(map(STYLES[style], layouts))),
            passes(layouts, RubricJudge(designer.rubric)).mean(),
        )
        area = np.mean([covered_area(layout.edges) for layout in layouts])
        broken = np.mean([any(violations(layout)) for layout in layouts])
        print(f"{name} | {followed:.1%} | {passed:.1%} | {spread or 0:.2f} | {area:.3f} | {broken:.1%}", flush=True)

    print("model | follow the style | pass the rubric | diversity | covered area | break a relation")
    for model in (name for name, one in LAYOUT_MODELS.items() if (workspace / one.folder).is_dir()):
        drawn = [
            one for brief in briefs for one in designer.options(brief, RAW_SAMPLES, model=model, seed=seed, raw=True)
        ]
        show(f"{model}, raw", drawn, diversity(drawn[::2], drawn[1::2]))
    show("default generate", [designer.generate(brief, seed=seed) for brief in briefs], None)


def main(out: Path, photos: list[Path], styles: list[str], seeds: list[int], method: str, stages: list[str]) -> None:
    for style in styles:
        for seed in seeds:
            workspace = out.resolve() / f"{style}-{method}-{seed}"
            try:
                print(f"\n{workspace.name}: {teach(workspace, photos[:LABELLED], style, method, seed, stages)}")
            except subprocess.CalledProcessError as error:
                print(f"\n{workspace.name}: {error.stderr.decode().splitlines()[-1]}")
            else:
                measure(workspace, briefs_on(photos[LABELLED:]), style, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--styles", nargs="+", choices=STYLES, default=list(STYLES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--method", choices=("dmpo", "ranked"), default="dmpo")
    parser.add_argument("--stages", nargs="+", default=[], help="to run, with those that they need; by default all")
    main(**vars(parser.parse_args()))
