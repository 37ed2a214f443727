"""From 300 verdicts to posters in a house style: `python benchmarks/taste_posters.py OUT PHOTO...`.

For each style, the manual's commands run in a `tune` workspace under OUT. 60 briefs on the first 40 photographs get
five options each, which rules label by the style. The other photographs are the test, before and after those labels.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from house_styles import airy, centred, clear_top, compact, flush, low
from ruamel.yaml import YAML

from layoutloop import Designer
from layoutloop.layout.files import read_layouts
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.photographs import flattened
from layoutloop.layout.records import Brief, Layout
from layoutloop.metrics.graphic import diversity
from layoutloop.models import LAYOUT_MODELS
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.store.graph import dvc_environment

STYLES = {style.__name__: style for style in (flush, clear_top, airy, low, centred, compact)}
LABELLED, BRIEFS, OPTIONS, FLIPPED, RAW_SAMPLES = 40, 60, 5, 0.02, 8
OPTIONS_FILE, ALIGNED = "options/layouts.jsonl", ("aligned", "diffusion-aligned")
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


def with_options(workspace: Path, photos: list[Path], seed: int) -> None:
    """And with the stages that need no label, which are the same for every style."""
    workspace.mkdir(parents=True)
    run(workspace, "init", ".", "--preset", "tune")
    params = YAML().load(workspace / "params.yaml")
    params["runtime"]["seed"] = seed
    YAML().dump(params, workspace / "params.yaml")
    briefs = (brief.model_dump(exclude_none=True, warnings=False) for brief in briefs_on((2 * photos)[:BRIEFS]))
    (workspace / "briefs.jsonl").write_text("\n".join(json.dumps(brief, default=str) for brief in briefs))
    choices = ("--keep", str(OPTIONS), "--seed", str(seed), "--export", "none", "--out", "options")
    run(workspace, "generate", "briefs.jsonl", *choices)
    run(workspace, "run", "rule_labels")


def teach(workspace: Path, style: str, seed: int, stage: list[str]) -> None:
    options, rubric = read_layouts(workspace / OPTIONS_FILE), RubricJudge(Designer.load(workspace).rubric)
    verdicts = passes(options, rubric) & np.array(list(map(STYLES[style], options)))
    print(f"\n{workspace.name}: {verdicts.sum()} of {len(options)} options are qualified", flush=True)
    verdicts ^= np.random.default_rng(seed).random(len(options)) < FLIPPED
    rows = (f"{layout.id},{verdict}" for layout, verdict in zip(options, verdicts, strict=True))
    (workspace / "labels.csv").write_text("\n".join(["id,qualified", *rows]))
    given = ("labels.csv", "--layouts", OPTIONS_FILE, "--labelled-by", "rules", "--credit", style)
    run(workspace, "labels", "import", *given)
    run(workspace, "run", *stage)


def measure(designer: Designer, briefs: list[Brief], models: list[str], styles: list[str], seed: int) -> None:
    def show(name: str, layouts: list[Layout]) -> None:
        shares = [np.mean(list(map(STYLES[style], layouts))) for style in styles]
        shares.append(passes(layouts, RubricJudge(designer.rubric)).mean())
        spread = diversity(layouts[::2], layouts[1::2]) if name in models else np.nan
        area = np.mean([covered_area(layout.edges) for layout in layouts])
        print(name, *(f"{one:.1%}" for one in shares), f"{spread:.2f}", f"{area:.3f}", sep=" | ", flush=True)

    print("model", *styles, "pass the rubric | diversity | covered area", sep=" | ")
    for model in models:
        drawn = (designer.options(brief, RAW_SAMPLES, model=model, seed=seed, raw=True) for brief in briefs)
        show(model, [one for own in drawn for one in own])
    show("generate", [designer.generate(brief, seed=seed) for brief in briefs])


def main(out: Path, photos: list[Path], styles: list[str], seeds: list[int], stage: list[str]) -> None:
    survey = Designer.load().surveyor.surveyed
    briefs = [one.model_copy(update={"canvas": survey(one.canvas)}) for one in briefs_on(photos[LABELLED:])]
    for seed in seeds:
        if not (start := out.resolve() / f"options-{seed}").exists():
            with_options(start, photos[:LABELLED], seed)
            measure(Designer.load(start), briefs, ["generator", "diffusion"], list(STYLES), seed)
        for style in styles:
            teach(workspace := shutil.copytree(start, start.with_name(f"{style}-{seed}")), style, seed, stage)
            aligned = [name for name in ALIGNED if any((workspace / LAYOUT_MODELS[name].folder).glob("*.safetensors"))]
            measure(Designer.load(workspace), briefs, aligned, [style], seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--styles", nargs="*", choices=STYLES, default=list(STYLES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--stage", nargs=1, default=[], help="to run, with those that it needs; by default all")
    main(**vars(parser.parse_args()))
