"""What the journal's logs say of people's batches. Entries are only ever added, and an entry said twice counts once."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from layoutloop.labeling.workflow import STAGES, Part
from layoutloop.layout.samples import Answer, LabelSource, Mark
from layoutloop.params.labels import WorkflowParams
from layoutloop.store.atomic import FORMAT_VERSION

# A comparison mixes several models' layouts, for the Human Pass Rate. It trains and tests nothing.
Purpose = Literal["train", "test", "comparison"]

IMPORT_PREFIX = "import-"
# In a withdrawal, it stands before the name of a source whose verdicts are meant.
SOURCE_PREFIX = "source:"
# A pick in the web page is an import of its own, named PICKS-DAY-DIGEST.
PICKS = f"{IMPORT_PREFIX}picks"
# Starts a key of an imported layout that it shares with its siblings: those of its brief, or of its group.
SIBLINGS = "siblings:"

_BATCH, _STAGE = "([a-z-]+-[0-9a-f]+)", f"({'|'.join(STAGES)})"
_TITLE = re.compile(rf"{_STAGE} {_BATCH} round (\d{{1,6}})")
_QUESTION = re.compile(rf"{_BATCH}/(\d{{1,6}})/{_STAGE}/([0-9a-f]+)/(\d{{1,6}})")


@dataclass(frozen=True)
class Step:
    """One stage of one revision of a batch: a project in Label Studio."""

    batch: str
    revision: int
    stage: str

    @property
    def title(self) -> str:
        return f"{self.stage} {self.batch} round {self.revision}"

    @property
    def order(self) -> tuple[int, int]:
        return self.revision, STAGES.index(self.stage)

    @classmethod
    def parse(cls, title: str) -> "Step | None":
        parts = _TITLE.fullmatch(title)
        return parts and cls(parts[2], int(parts[3]), parts[1])

    def token(self, item: str) -> str:
        """Stands for the item in this step only, so that it leads to no other step's answers and to no model."""
        return hashlib.sha256(f"{self.title} {item}".encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Question:
    """A task in Label Studio. An item whose answers do not count is asked again, as its next attempt."""

    step: Step
    token: str
    attempt: int

    @property
    def key(self) -> str:
        return f"{self.step.batch}/{self.step.revision}/{self.step.stage}/{self.token}/{self.attempt}"

    @classmethod
    def parse(cls, key: object) -> "Question | None":
        if not isinstance(key, str) or not (parts := _QUESTION.fullmatch(key)):
            return None
        return cls(Step(parts[1], int(parts[2]), parts[3]), parts[4], int(parts[5]))


@dataclass(frozen=True)
class Opening:
    """A batch keeps the rules that it was opened under. `drawn_by` has the model or models that made each item.

    The items of a batch `of_pairs` each name two layouts. With `posters`, people also see the finished posters.
    """

    batch: str
    purpose: Purpose
    items: tuple[str, ...]
    drawn_by: tuple[tuple[str, ...], ...]
    chosen_by_evaluator: int
    files: tuple[str, ...]
    rules: WorkflowParams
    of_pairs: bool = False
    posters: bool = False


@dataclass(frozen=True)
class Response:
    """An annotation as it was seen once, whether or not it counts. An edit makes another with the same `id`.

    `rostered` says that its author then had the role. A `draft` is a change that they have not submitted.
    """

    question: Question
    task: int
    id: str
    edited: datetime
    person: str
    editor: str
    skipped: bool
    verdicts: tuple[str, ...]
    faults: tuple[str, ...]
    boxes: tuple[Mark, ...]
    seconds: float | None
    rostered: bool = False
    deleted: bool = False
    draft: bool = False


@dataclass(frozen=True)
class Posting:
    """Questions that were put at `place`, or that were found to be `lost` from there. `faults` are the team's own."""

    step: Step
    place: str
    keys: tuple[str, ...]
    lost: bool = False
    faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Refusal:
    item: str
    person: str
    reason: str


@dataclass(frozen=True)
class Closing:
    """Freezes a step's answers. Nothing that happens in its project afterwards changes them.

    If two clones each froze it, the earlier one holds. Of several answers on one item, the first counts.
    """

    step: Step
    time: datetime
    answers: tuple[Answer, ...]
    refusals: tuple[Refusal, ...]
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Archive:
    """The journal's `file` holds the export of a frozen step's project, which may therefore leave the server."""

    step: Step
    project: int
    file: str


@dataclass(frozen=True)
class Admission:
    """Ends a batch that failed an audit, and lets its labels be used. `answers` are those of the step that was open."""

    batch: str
    answers: tuple[Answer, ...]


@dataclass(frozen=True)
class ImportedVerdict:
    item: str
    qualified: bool
    faults: tuple[str, ...]


@dataclass(frozen=True)
class Import:
    """Labels from outside, not audited here. `files` hold their layouts. A pair has the better one first.

    `rows` are those of its table, if it came from one: each an id, with its verdict or with the worse layout's id.
    """

    name: str
    credit: str
    labelled_by: LabelSource
    files: tuple[str, ...]
    verdicts: tuple[ImportedVerdict, ...]
    pairs: tuple[tuple[str, str], ...]
    rows: tuple[tuple[str, str], ...]

    @property
    def is_pick(self) -> bool:
        return self.name.startswith(PICKS)

    @property
    def batch(self) -> str:
        """Its name in labels, reports and cards, where all picks are one."""
        return PICKS if self.is_pick else self.name

    @property
    def listed_as(self) -> str:
        """Its name in `labels status`, where a day's picks are one."""
        return self.name.rpartition("-")[0] if self.is_pick else self.name

    @property
    def items(self) -> set[str]:
        return {one.item for one in self.verdicts} | {item for pair in self.pairs for item in pair}


class Log(BaseModel):
    """`removals` are the steps that have no project on the server any more."""

    format: int = FORMAT_VERSION
    openings: list[Opening] = []
    responses: list[Response] = []
    postings: list[Posting] = []
    closings: list[Closing] = []
    archives: list[Archive] = []
    removals: list[Step] = []
    admissions: list[Admission] = []
    imports: list[Import] = []
    withdrawals: list[str] = []
