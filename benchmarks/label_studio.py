"""`labels sync` on 10,000 items, against the bare SDK's import and export: `python benchmarks/label_studio.py`.

It starts a server of its own. Both sides send the same tasks, drawn beforehand. The annotations are scripted, and go
straight into the server's database between the timed parts.
"""

import json
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from label_studio_sdk import LabelStudio
from ruamel.yaml import YAML

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.label_commands.snapshot import journal_of, vault_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.choosing import open_batch
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio import forms
from layoutloop.labeling.studio.client import Access
from layoutloop.layout.samples import Candidate
from layoutloop.params.data import SyntheticSource
from layoutloop.params.labels import PeopleParams, WorkflowParams
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import read_json

ITEMS, DESIGNS = 10_000, 100
QUALIFIED = [{"from_name": "verdict", "to_name": "layout", "type": "choices", "value": {"choices": ["qualified"]}}]


@contextmanager
def timed(seconds: dict[str, float], name: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    seconds[name] = time.monotonic() - started
    print(f"{name}: {seconds[name]:.1f} s", flush=True)


def annotate_all(workspace: Path) -> None:
    """All but one task of each project, so that the step stays open and sync publishes no inspection."""
    with closing(sqlite3.connect(vault_of(workspace) / "label-studio/label_studio.sqlite3")) as database, database:
        database.execute(
            "insert into task_completion (result, was_cancelled, ground_truth, created_at, updated_at, result_count,"
            " completed_by_id, updated_by_id, task_id, project_id)"
            " select ?, 0, 0, datetime(), datetime(), 1, 1, 1, id, project_id from task where inner_id > 1",
            [json.dumps(QUALIFIED)],
        )


def set_people(workspace: Path, **values: object) -> None:
    params = (yaml := YAML()).load(workspace / paths.PARAMS)
    params["people"].update(values)
    yaml.dump(params, workspace / paths.PARAMS)


def main(workspace: Path) -> None:
    access, rules = Access.find(workspace), WorkflowParams.load(workspace / paths.PARAMS)
    set_people(workspace, items={"train": ITEMS, "test": 0})
    designs = [sample.layout for sample in synthesise("it", SyntheticSource(kind="posters", count=DESIGNS, seed=0))]
    pictures = [forms.layout_uri(layout) for layout in designs]
    first = Candidate("0", "it", "synthetic", "train", designs[0], "0", None, None)
    items = [replace(first, id=str(row), layout=designs[row % DESIGNS]) for row in range(ITEMS)]
    open_batch(Ledger(journal_of(workspace)), "train", [("generator", [one]) for one in items], rules, posters=False)

    seconds: dict[str, float] = {}
    client = LabelStudio(base_url=access.url, api_key=access.token, timeout=600, max_retries=0)
    with (
        patch.object(forms, "layout_uri", lambda layout, *_: pictures[int(layout.id) % DESIGNS]),
        timed(seconds, "sync, publishing"),
    ):
        sync_labels(workspace)
    (ours,) = client.projects.list()
    tasks = [{"data": task.data, "meta": {}} for task in client.tasks.list(project=ours.id, page_size=1000)]
    with timed(seconds, "SDK, importing"):
        bare = client.projects.create(title="bare", label_config=forms.FORM.read_text()).id
        for start in range(0, ITEMS, 1000):
            client.projects.import_tasks(bare, request=tasks[start : start + 1000])
    annotate_all(workspace)
    with timed(seconds, "sync, collecting"):
        sync_labels(workspace)
    with timed(seconds, "SDK, exporting"):
        exported = [len(task.annotations) for task in client.tasks.list(project=bare, page_size=1000)]
    (batch,) = Ledger(journal_of(workspace)).batches()
    answered = len(batch.vetted(PeopleParams.load(workspace / paths.PARAMS)).answered)
    print(f"tasks: {len(tasks):,} by sync, {len(exported):,} by the SDK")
    print(f"answers: {answered:,} by sync, {sum(exported):,} by the SDK")
    assert (len(tasks), answered) == (len(exported), sum(exported)) == (ITEMS, ITEMS - 1)
    sync, sdk = (sum(value for name, value in seconds.items() if name.startswith(side)) for side in ("sync", "SDK"))
    print(f"sync takes {sync / sdk:.2f} times as long as the bare SDK")


@contextmanager
def served_workspace() -> Iterator[Path]:
    """With a server of its own, on which the lead has every role."""
    with TemporaryDirectory() as scratch:
        init_workspace(workspace := Path(scratch), "smoke")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        command = [Path(sys.executable).with_name("layoutloop"), "labels", "serve", "--port", str(port)]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                lead = [read_json(workspace / paths.STUDIO_SECRETS)["user"]]
                set_people(workspace, annotators=lead, inspectors=lead, auditors=lead, separate_roles=False)
                yield workspace
            finally:
                server.terminate()


if __name__ == "__main__":
    with served_workspace() as folder:
        main(folder)
