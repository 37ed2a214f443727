"""Makes a release's fixture. In a checkout of that release: `python -m tests.releases.make_fixture DIR ARCHIVE`.

It holds a small workspace as the release's own commands left it: all six models, the labels of two accepted batches,
and one batch that is still open. The data is synthetic, and the people are scripted accounts that apply the rubric.
"""

import json
import os
import sys
import tarfile
from itertools import count
from pathlib import Path

from PIL import Image

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.params.labels import RubricParams
from tests.builders import coco, own_posters, write_json
from tests.labeling.team import Judge, annotation, question_of
from tests.pipeline.workspaces import IDENTITY, run, set_params

ACCOUNTS = {"annotate": 1, "inspect": 2, "audit": 3}
LEFT_OUT = (".dvc/tmp", ".git/hooks", ".git/logs")

answered, task_ids = set(), count(1)


def answer_batches(workspace, rounds):
    """Through the files that a team without the API carries to Label Studio and back."""
    run(workspace, "layoutloop", "labels", "sync")
    judge = Judge(journal_of(workspace), RubricParams.load(workspace / "params.yaml"))
    for _ in range(rounds):
        files = sorted(set(workspace.glob(".layoutloop/tasks/*/tasks-*.json")) - answered)
        answered.update(files)
        tasks = [task for path in files for task in json.loads(path.read_text())]
        for task in tasks:
            account = ACCOUNTS[question_of(task).step.stage]
            task |= {"id": next(task_ids), "annotations": [annotation(account, judge.result(task))]}
        run(workspace, "layoutloop", "labels", "sync", "--export", write_json(workspace.parent / "export.json", tasks))


def shrink_sheets(workspace):
    """They would be most of the archive."""
    for path in workspace.glob("reports/sheets/*.png"):
        Image.open(path).reduce(8).save(path)
    run(workspace, "dvc", "commit", "--force")
    run(workspace, "dvc", "repro", "--force", "--single-item", "report")
    run(workspace, "dvc", "gc", "--workspace", "--force")
    run(workspace, "dvc", "add", "data/labels")


def make(workspace):
    run(workspace.parent, "layoutloop", "init", workspace, "--preset", "smoke")
    write_json(workspace / "pages.json", coco(30))
    own_posters(workspace / "flyers", 30)
    sources = {
        "pages": {"format": "coco", "path": "pages.json", "domain": "document", "origin": "synthetic"},
        "flyers": {"format": "coco", "path": "flyers", "domain": "flyer", "origin": "synthetic"},
    }
    counts = {"posters": 120, "products": 60, "documents": 60}
    people = {"annotators": ["1"], "inspectors": ["2"], "auditors": ["3"], "via": "files"}
    set_params(
        workspace,
        runtime={"precision": "fp32"},
        sources=sources,
        limits={"elements": {"poster": 16, "document": 12, "flyer": 5}},
        synthetic={kind: {"kind": kind, "count": size, "seed": 1} for kind, size in counts.items()},
        people=people | {"items": {"train": 160, "test": 40}},
        gate={"label_sources": ["human"]},
    )
    run(workspace, "dvc", "add", "pages.json", "flyers")
    run(workspace, "dvc", "repro", "sample")
    answer_batches(workspace, rounds=3)
    set_params(workspace, people={"items": {"train": 168, "test": 40}})
    answer_batches(workspace, rounds=1)
    run(workspace, "dvc", "repro")
    shrink_sheets(workspace)
    run(workspace, "git", "add", "--all")
    run(workspace, "git", "commit", "-m", "A run")


def anonymous(member):
    """Its links lead to an environment that is gone."""
    if member.name.removeprefix("./").startswith(LEFT_OUT):
        return None
    if member.issym() and member.linkname.startswith("/"):
        member.linkname = f"/an/earlier/environment/{member.linkname.partition('site-packages/')[2]}"
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    os.environ |= IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
    make(workspace := Path(sys.argv[1]).resolve())
    with tarfile.open(sys.argv[2], "w:xz", preset=9) as archive:
        archive.add(workspace, ".", filter=anonymous)
