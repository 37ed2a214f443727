"""Makes a release's fixture: `PYTHONPATH=RELEASE/src python -m tests.releases.make_fixture DIR ARCHIVE`.

It holds a small workspace as the release's own commands left it:

- every model, table and report of a `smoke` run;
- accepted verdicts and pairs from Label Studio's files, and one batch that is still open;
- imported verdicts, imported pairs, a withdrawn import, and picks from the web page;
- an export in `exported`, and results of `generate` in `posters`, made from the pictures in `assets`. Of the three
  options in `on-a-photograph`, the last has its copy on the picture.

All data and pictures are drawn. Scripts gave all labels: Label Studio's accounts apply the rubric, and the imports and
picks prefer the option whose first text lies lowest. Prefect's history is left out, since it holds absolute paths.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from itertools import count
from pathlib import Path

import httpx
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from layoutloop.datasets.synthetic.scenes import draw_cutout
from layoutloop.labeling.journal import Journal
from layoutloop.params.labels import RubricParams
from layoutloop.params.section import read_params
from tests.builders import write_json
from tests.labeling.team import Judge, annotation, question_of
from tests.pipeline.workspaces import IDENTITY, environment, run, set_params, smoke_workspace
from tests.releases.fixtures import JOURNAL

ACCOUNTS = {"annotate": 1, "inspect": 2, "audit": 3}
TOKEN = "a-token-for-the-picks"
LEFT_OUT = (".dvc/tmp", ".git/hooks", ".git/logs", ".layoutloop/prefect")

answered, task_ids = set(), count(1)


def start(workspace):
    smoke_workspace(workspace)
    sources = read_params(workspace / "params.yaml")["sources"]
    counts = {"posters": 120, "products": 60, "adverts": 30, "documents": 60}
    people = {"annotators": ["1"], "inspectors": ["2"], "auditors": ["3"], "via": "files"}
    set_params(
        workspace,
        sources={name: source | {"origin": "synthetic"} for name, source in sources.items()},
        synthetic={kind: {"kind": kind, "count": size, "seed": 1} for kind, size in counts.items()},
        sample={"train_briefs": 40},
        people=people | {"items": {"train": 24, "test": 8}, "pairs": {"train": 16, "test": 0}},
        distil_diffusion={"timesteps": [500, 50]},
        serve={"picks": True},
    )
    run(workspace, "dvc", "add", *(source["path"] for source in sources.values()))
    run(workspace, "dvc", "repro", "evaluator")


def answer_batches(workspace, rounds):
    """Through the files that a team without the API carries to Label Studio and back."""
    run(workspace, "layoutloop", "labels", "sync")
    judge = Judge(Journal(workspace / JOURNAL), RubricParams.load(workspace / "params.yaml"))
    for _ in range(rounds):
        files = sorted(set(workspace.glob(".layoutloop/tasks/*/tasks-*.json")) - answered)
        answered.update(files)
        tasks = [task for path in files for task in json.loads(path.read_text())]
        for task in tasks:
            account = ACCOUNTS[question_of(task).step.stage]
            task |= {"id": next(task_ids), "annotations": [annotation(account, judge.result(task))]}
        run(workspace, "layoutloop", "labels", "sync", "--export", write_json(workspace.parent / "export.json", tasks))


def label_in_studio(workspace):
    answer_batches(workspace, rounds=3)
    set_params(workspace, people={"items": {"train": 32, "test": 8}})
    answer_batches(workspace, rounds=1)


def options(workspace):
    """For each of twenty briefs, with the lowest first."""
    briefs = [
        {"id": f"sale{number}", "canvas": {"width": 300, "height": 400}}
        | {"elements": [{"label": "text", "text": f"Sale {number}"}]}
        for number in range(20)
    ]
    choices = ("--model", "generator", "--raw", "--keep", "3", "--export", "none", "--out", "posters/options")
    run(workspace, "layoutloop", "generate", write_json(workspace / "briefs.json", briefs).name, *choices)
    for sheet in workspace.glob("posters/options/*.png"):
        sheet.unlink()
    by_brief = defaultdict(list)
    for layout in map(json.loads, (workspace / "posters/options/layouts.jsonl").read_text().splitlines()):
        by_brief[layout["id"].partition("-")[0]].append(layout)
    return [sorted(some, key=lambda one: -one["elements"][0]["box"][1]) for some in by_brief.values()]


def bring(workspace, name, rows):
    (workspace / name).write_text("\n".join(rows))
    given = ("--layouts", "posters/options/layouts.jsonl", "--labelled-by", "rules", "--origin", "synthetic")
    return run(workspace, "layoutloop", "labels", "import", name, *given, "--credit", "A script").stdout


def import_and_pick(workspace):
    sets = options(workspace)
    mistaken = bring(workspace, "mistaken.csv", ["id,qualified", f"{sets[0][0]['id']},no"])
    run(workspace, "layoutloop", "labels", "withdraw", mistaken.partition(":")[0])
    verdicts = [f"{some[0]['id']},yes,\n{some[-1]['id']},no,too high" for some in sets[:10]]
    bring(workspace, "verdicts.csv", ["id,qualified,faults", *verdicts])
    bring(workspace, "pairs.csv", ["better,worse", *(f"{some[0]['id']},{some[-1]['id']}" for some in sets[10:17])])
    command = ["layoutloop", "serve", "--port", "0"]
    variables, headers = environment(LAYOUTLOOP_TOKEN=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    with subprocess.Popen(command, cwd=workspace, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            for best, *others in sets[17:]:
                pick = {"picked": best, "others": others, "labelled_by": "rules"}
                httpx.post(
                    f"{url}/v1/picks", json=pick, headers=headers, timeout=300, trust_env=False
                ).raise_for_status()
        finally:
            server.terminate()


def finish(workspace):
    """The sheets are shrunk, since they would be most of the archive."""
    set_params(workspace, gate={"label_sources": ["rules", "human", "imported"]})
    run(workspace, "layoutloop", "labels", "sync")
    run(workspace, "dvc", "repro")
    for path in workspace.glob("reports/sheets/*.png"):
        Image.open(path).reduce(8).save(path)
    run(workspace, "dvc", "commit", "--force")
    run(workspace, "layoutloop", "run", "report", "--force")
    run(workspace, "dvc", "gc", "--workspace", "--force")
    run(workspace, "dvc", "add", "data/labels")
    run(workspace, "layoutloop", "export", "--out", "exported")


def draw_assets(folder):
    folder.mkdir(exist_ok=True)
    sky = ImageOps.colorize(Image.linear_gradient("L").resize((480, 480)), "#dcecf4", "#a9c4cf")
    for name, subject in (("close", (20, 15, 460, 465)), ("wide", (120, 225, 360, 465))):
        picture, mask = sky.copy(), Image.new("L", (480, 480))
        ImageDraw.Draw(picture).ellipse(subject, "#d2452b", "#f5eedf", width=12)
        ImageDraw.Draw(mask).ellipse(subject, 255)
        picture.save(folder / f"{name}.jpg")
        mask.save(folder / f"{name}-mask.png")
    draw_cutout(np.random.default_rng(3), (160, 240)).save(folder / "product.png")
    logo = Image.new("RGBA", (150, 50))
    ImageDraw.Draw(logo).rounded_rectangle((0, 0, 149, 49), 20, "#0b1f4b")
    logo.save(folder / "logo.png")


def make_posters(workspace):
    draw_assets(workspace / "assets")
    asked = {
        "beside-a-panel": "--background assets/close.jpg --saliency assets/close-mask.png --size 600x314",
        "on-a-photograph": "--background assets/wide.jpg --saliency assets/wide-mask.png --size 400x400 --keep 3",
        "product": "--product assets/product.png --logo assets/logo.png --button Order --price £19 --size 400x500",
    }
    for name, choices in asked.items():
        copy = ("--text", "Spring sale", "--text", "Ends on Sunday")
        run(workspace, "layoutloop", "generate", *copy, *choices.split(), "--out", f"posters/{name}")


def commit(workspace):
    with (workspace / ".gitignore").open("a") as ignored:
        ignored.write("/exported/\n/posters/\n/assets/\n")
    run(workspace, "git", "add", "--all")
    run(workspace, "git", "commit", "-m", "A run")


def anonymous(member):
    if member.name.removeprefix("./").startswith(LEFT_OUT):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def pack(workspace, path):
    with tarfile.open(path, "w:xz", preset=9) as archive:
        archive.add(workspace, ".", filter=anonymous)


if __name__ == "__main__":
    os.environ |= IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
    for step in (start, label_in_studio, import_and_pick, finish, make_posters, commit):
        step(workspace := Path(sys.argv[1]).resolve())
    pack(workspace, sys.argv[2])
