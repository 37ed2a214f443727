"""Kills `labels sync` at 200 seeded points, and counts what is lost or doubled: `python benchmarks/sync_kills.py`.

It starts a real server, and each kill is a SIGKILL. The points are just before and after each request that changes the
server, before each rename of a file, and within `dvc add`. Scripted answers go on coming in between the kills.
"""

import os
import random
import signal
import sys
import threading
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import httpx
from label_studio import served_workspace, set_people

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.entries import Step
from layoutloop.labeling.journal import LABEL_FILE, Journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.studio.client import Access, ServerBackend
from layoutloop.labeling.studio.responses import question_in
from layoutloop.layout.samples import QUALIFIED, UNQUALIFIED, Candidate
from layoutloop.params.data import SyntheticSource
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES, LABELS, read_shard

KILLS, LAYOUTS, BATCH_SIZE = 200, 400, 4
MOST_POINTS = 20  # about as many as a sync passes from one stage to the next


def killed_at(workspace: Path, point: int, delay: float) -> str | None:
    """Syncs in a child process. Returns where it was killed, unless it finished first."""
    note = workspace / "killed.txt"
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return note.read_text() if status else None
    os.setsid()
    points, send = iter(range(point, -sys.maxsize, -1)), httpx.Client.send

    def die(where: str) -> None:
        note.write_text(where)
        os.killpg(0, signal.SIGKILL)

    def passing(where: str) -> None:
        if not next(points):
            die(where)

    def watched_send(client: httpx.Client, request: httpx.Request, **options: Any) -> httpx.Response:
        if request.method == "GET":
            return send(client, request, **options)
        passing(f"before a {request.method}")
        response = send(client, request, **options)
        passing(f"after a {request.method}")
        return response

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.rename":
            passing("before a rename")
        elif event == "subprocess.Popen" and "add" in arguments[1] and not next(points):
            threading.Timer(delay, die, ["within `dvc add`"]).start()

    httpx.Client.send = watched_send
    sys.addaudithook(watch)
    try:
        sync_labels(workspace)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def answer(workspace: Path, given: list[tuple[Step, str, str]], rng: random.Random) -> None:
    """Adds each answer's step, item and verdict to `given`. A verdict follows the item's name, but for some slips."""
    server, ledger = ServerBackend(Access.find(workspace)), Ledger(journal_of(workspace))
    for project, step in server.projects().items():
        items = {step.token(item): item for item in ledger.batch(step.batch).opening.items}
        for task in (task for task in server.export(project) if not task["annotations"]):
            item, slips = items[question_in(task).token], step.order == (1, 2) and rng.random() < 0.1
            given.append((step, item, QUALIFIED if (item[-1] < "8") != slips else UNQUALIFIED))
            chosen = {"from_name": "verdict", "to_name": "layout", "type": "choices"}
            server.client.annotations.create(task["id"], result=[chosen | {"value": {"choices": [given[-1][2]]}}])


def main(workspace: Path) -> None:
    samples = synthesise("it", SyntheticSource(kind="documents", count=LAYOUTS, seed=0))
    drawn = (Candidate(one.id, "it", "synthetic", "train", one.layout, one.id, 1.0, None) for one in samples)
    CANDIDATES.write(workspace / paths.CANDIDATES, drawn)
    rng, kills, given, asked = random.Random(0), Counter[str](), [], 0
    while kills.total() < KILLS:
        set_people(workspace, items={"train": (asked := asked + BATCH_SIZE), "test": 0})
        while kills.total() < KILLS and not is_finished(workspace, asked):
            if where := killed_at(workspace, rng.randrange(MOST_POINTS), rng.random()):
                kills[where] += 1
            if not where or rng.random() < 0.5:
                answer(workspace, given, rng)
    while sync_labels(workspace).waiting:
        answer(workspace, given, rng)

    journal = journal_of(workspace)
    labels = [one for path in journal.files(LABEL_FILE) for one in LABELS.rows(read_shard(path))]
    kept = Counter(
        (Step(label.batch, one.revision, one.stage), one.item, one.verdict) for label in labels for one in label.answers
    )
    lost, doubled = (Counter(given) - kept).total(), (kept - Counter(set(given))).total()
    print(*(f"{count} kills {where}" for where, count in sorted(kills.items())), sep="\n")
    print(f"{len(labels)} labels of {asked} layouts; of {len(given)} answers, {lost} are lost and {doubled} doubled")
    assert (lost, doubled, len(labels), len({one.id for one in labels})) == (0, 0, asked, asked)
    assert all(one.qualified == (one.id[-1] < "8") for one in labels)
    assert Journal(workspace / paths.LABEL_SNAPSHOT).names() == journal.names()
    assert not ServerBackend(Access.find(workspace)).projects()


def is_finished(workspace: Path, asked: int) -> bool:
    batches = Ledger(journal_of(workspace)).batches()
    return sum(one.size for one in batches if one.outcome == "accepted") == asked


if __name__ == "__main__":
    with served_workspace() as folder:
        main(folder)
