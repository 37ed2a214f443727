"""A Label Studio server in memory, with a journal and the people around it. tests/studio has the real server."""

from copy import deepcopy
from itertools import count

from layoutloop.labeling.batch_sync import BatchSync
from layoutloop.labeling.cache import Cache
from layoutloop.labeling.choosing import as_item, open_batch
from layoutloop.labeling.journal import Journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_batches
from layoutloop.labeling.studio.backend import StepTasks
from layoutloop.labeling.studio.forms import Forms
from layoutloop.labeling.studio.responses import read_task
from layoutloop.params.labels import PeopleParams, WorkflowParams
from tests.builders import section
from tests.labeling.team import ROSTER, TEAM, Judge, annotation, candidates, question_of

ACCOUNTS = {1: TEAM["annotate"], 2: TEAM["inspect"], 3: TEAM["audit"], 4: "<b>@example.com"}
OWNER = {"annotate": 1, "inspect": 2, "audit": 3}
RULES, PEOPLE = section(WorkflowParams, audit_minimum=4), section(PeopleParams, **ROSTER)


class MemoryServer:
    """`posted` has every task that it was ever given."""

    def __init__(self):
        self.steps, self.tasks, self.posted, self.traced, self.ids = {}, [], [], {}, count(1)

    def people(self):
        return ACCOUNTS

    def projects(self):
        return dict(self.steps)

    def read(self, step, people):
        own = [project for project, one in self.steps.items() if one == step]
        tasks = [read_task(task, people) for task in self.tasks if task["project"] in own]
        return StepTasks(f"/projects/{own[0]}/" if own else None, list(filter(None, tasks)))

    def post(self, step, project, tasks):
        if step not in self.steps.values():
            self.create(step)
        number = next(project for project, one in self.steps.items() if one == step)
        for task in tasks:
            self.add(number, task)
        return f"/projects/{number}/"

    def create(self, step):
        self.steps[next(self.ids)] = step

    def add(self, project, task):
        self.tasks.append(task | {"id": next(self.ids), "project": project, "annotations": []})
        self.posted.append(self.tasks[-1])

    def withdraw(self, tasks):
        gone = set(tasks)
        self.tasks = [task for task in self.tasks if task["id"] not in gone]

    def export(self, project):
        return [deepcopy(task) for task in self.tasks if task["project"] == project]

    def leave_trace(self, step, project):
        self.traced[project] = step

    def traces(self, batch):
        return {project: step for project, step in self.traced.items() if step.batch == batch}

    def delete(self, project):
        del self.steps[project]
        self.tasks = [task for task in self.tasks if task["project"] != project]


class Office:
    """One clone, with one batch. `drawn` has each item's model, and its layout or its two."""

    def __init__(self, folder, rubric, drawn=None, purpose="train", server=None, draw_poster=None, owner=""):
        self.journal, self.server = Journal(folder / "journal"), server or MemoryServer()
        self.team, self.forms = PEOPLE, Forms(rubric, "", draw_poster)
        drawn = drawn or [("generator", [one]) for one in candidates(8)]
        items = [(model, list(map(as_item, layouts))) for model, layouts in drawn]
        self.batch = open_batch(self.ledger(), purpose, items, RULES, posters=bool(draw_poster), owner=owner)
        self.judge = Judge(self.journal, rubric)

    def ledger(self):
        return Ledger(self.journal, Cache(self.journal.folder.with_name("cache.json")))

    def sync(self, admit=False, **how):
        batch = BatchSync(ledger := self.ledger(), self.batch, self.team, self.forms, **how)
        batch.advance(self.server)
        if admit:
            batch.admit()
            batch.advance(self.server)
        ledger.record_labels()
        ledger.label_count()
        ledger.cache.save()
        return ledger.batch(self.batch)

    def vetted(self):
        return self.sync().vetted(self.team)

    def open(self):
        return [task for task in self.server.tasks if not task["annotations"] and task["meta"]]

    def answer(self, tasks=None, account=None, careless=False):
        for task in self.open() if tasks is None else tasks:
            by = account or OWNER[question_of(task).step.stage]
            task["annotations"].append(annotation(by, self.judge.result(task, careless)))

    def fail_a_round(self):
        """The annotator and the inspector pass everything, and the auditor does not."""
        for careless in (True, True, False):
            self.sync()
            self.answer(careless=careless)
        return self.sync()

    def finish(self, **how):
        for _ in range(20):
            if not (batch := self.sync()).step:
                return batch
            self.answer(**how)
        raise AssertionError("the batch never closed")

    def status(self):
        self.sync()
        return "\n".join(describe_batches(self.ledger(), self.team))
