"""From 300 verdicts to posters in a house style: `python benchmarks/taste_posters.py WORKSPACE OUT PHOTO...`.

WORKSPACE has its diffusion model and an evaluator, and is copied to OUT. 60 briefs on the first 40 photographs get five
options each, which rules label by the style. Each other photograph gets one poster, before and after those labels.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from house_styles import airy, centred, clear_top, compact, flush, low
from posters import COPY, SIZES, brief_for
from ruamel.yaml import YAML

from layoutloop.layout.files import read_layouts
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.store.graph import dvc_environment

STYLES = (flush, clear_top, airy, low, centred, compact)
LABELLED, BRIEFS, OPTIONS, FLIPPED = 40, 60, 5, 0.02


def main(workspace: Path, out: Path, photos: list[Path]) -> None:
    def run(*command: str) -> str:
        return subprocess.check_output(command, cwd=out, env=dvc_environment(), text=True, stderr=subprocess.DEVNULL)

    def write_briefs(name: str, chosen: list[Path]) -> None:
        briefs = (brief_for(one.resolve(), SIZES[n % len(SIZES)], COPY[n % len(COPY)]) for n, one in enumerate(chosen))
        lines = (json.dumps(brief.model_dump(exclude_none=True, warnings=False), default=str) for brief in briefs)
        (out / name).write_text("\n".join(lines))

    shutil.copytree(workspace, out, symlinks=True)
    write_briefs("labelled.jsonl", (2 * photos[:LABELLED])[:BRIEFS])
    write_briefs("tested.jsonl", photos[LABELLED:])
    run("layoutloop", "generate", "labelled.jsonl", "--keep", str(OPTIONS), "--export", "none", "--out", "options")
    run("layoutloop", "generate", "tested.jsonl", "--out", "before")
    options, before = (read_layouts(out / name / "layouts.jsonl") for name in ("options", "before"))
    rubric, yaml = RubricJudge(RubricParams.load(out / "params.yaml")), YAML()
    params = yaml.load(out / "params.yaml")
    params["gate"]["label_sources"] = ["imported"]
    yaml.dump(params, out / "params.yaml")
    print(f"{rubric.score(before).mean():.0%} pass the rubric before")
    print("style | qualified labels | follow it before | after | pass the rubric after")
    for style in STYLES:
        verdicts = rubric.score(options).astype(bool) & np.array(list(map(style, options)))
        verdicts ^= np.random.default_rng(0).random(len(options)) < FLIPPED
        rows = (f"{layout.id},{verdict}" for layout, verdict in zip(options, verdicts, strict=True))
        (out / "labels.csv").write_text("\n".join(["id,qualified", *rows]))
        given = ("labels.csv", "--layouts", "options/layouts.jsonl", "--labelled-by", "rules")
        name = run("layoutloop", "labels", "import", *given, "--credit", style.__name__).partition(":")[0]
        figures = f"{style.__name__} | {verdicts.sum()} of {len(options)} | {np.mean(list(map(style, before))):.0%}"
        try:
            run("dvc", "repro", "evaluator")
        except subprocess.CalledProcessError:
            print(figures, "| `dvc repro evaluator` failed", flush=True)
        else:
            run("layoutloop", "generate", "tested.jsonl", "--out", style.__name__)
            after = read_layouts(out / style.__name__ / "layouts.jsonl")
            print(figures, f"| {np.mean(list(map(style, after))):.0%} | {rubric.score(after).mean():.0%}", flush=True)
        run("layoutloop", "labels", "withdraw", name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    main(**vars(parser.parse_args()))
