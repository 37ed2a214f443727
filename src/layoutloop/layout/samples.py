"""A layout with its provenance: as ingested, as drawn by a model, and as judged."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from layoutloop.layout.pictures import Picture, picture_size
from layoutloop.layout.records import FINISHED, Brief, Canvas, Layout

Split = Literal["train", "calibration", "test"]
Origin = Literal["real", "synthetic"]
LabelSource = Literal["human", "rules", "model"]
# A box that someone drew around a fault: left, top, right and bottom, as shares of the canvas.
Mark = tuple[float, float, float, float]

QUALIFIED, UNQUALIFIED = "qualified", "unqualified"

# The batches of the labels that rules make by spoiling a team's past ads, and any designs. Neither enters the journal.
OWN_ADS, ANY_DESIGNS = BY_SPOILING = "own-ads", "any-designs"
# Begins the key of a record's `group`, which comes after its other keys.
GROUP_PREFIX = "group:"

_HEADINGS = {"glimpse": "Glimpse:", "spatial": "Space:", "aesthetic": "Aesthetics:", "holistic": "Verdict:"}


@dataclass(frozen=True)
class Sample:
    """`split` is None until the split stage, unless the source has splits of its own.

    `keys` name the poster or page that it shows. Samples that share one are never in different splits.
    """

    id: str
    source: str
    origin: Origin
    split: Split | None
    layout: Layout
    keys: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Verdict:
    """People's judgement that came with a data set. `id` follows from its record's content, wherever that is read."""

    id: str
    qualified: bool
    credit: str


@dataclass(frozen=True)
class Ingested(Sample):
    """A row of a source. With a verdict it becomes a label, and never an example for the generator."""

    verdict: Verdict | None = None


@dataclass(frozen=True)
class Candidate(Sample):
    """A model's answer to the brief of sample `sample_id`, whose source, origin and split it keeps.

    Only the generator's has a temperature. An imported one has no rendering.
    """

    sample_id: str
    temperature: float | None
    rendering: bytes | None


@dataclass(frozen=True)
class Fault:
    """`elements` are positions in the layout's list of elements."""

    kind: str
    elements: tuple[int, ...]
    reason: str


@dataclass(frozen=True)
class Answer:
    """One labeller's verdict on one item, at one stage of one revision of its batch.

    It is `self_checked` if its author had another role on the item, which a small team may allow.
    An answer on a pair has its `choice` in place of `qualified`.
    """

    item: str
    person: str
    stage: str
    revision: int
    qualified: bool
    faults: tuple[Fault, ...] = ()
    seconds: float | None = None
    self_checked: bool = False
    boxes: tuple[Mark, ...] = ()
    choice: str | None = None

    @property
    def verdict(self) -> str:
        return self.choice or (QUALIFIED if self.qualified else UNQUALIFIED)


@dataclass(frozen=True)
class Label(Candidate):
    """A candidate with its final verdict, and every answer that led there.

    Only the label of a batch that no audit accepted has an `agreement`: the share of those answers with its verdict.
    """

    label_source: LabelSource
    batch: str
    qualified: bool
    faults: tuple[Fault, ...]
    answers: tuple[Answer, ...]
    credit: str | None = None
    boxes: tuple[Mark, ...] = ()
    agreement: float | None = None

    @property
    def weight(self) -> float:
        return 1.0 if self.agreement is None else self.agreement


@dataclass(frozen=True)
class Preference:
    """Of two layouts, the better one. Neither has a verdict: their `qualified` only says which is which."""

    better: Label
    worse: Label


def flat_picture(name: str, picture: Picture) -> Layout:
    """A finished poster of which only the pixels are known."""
    width, height = picture_size(picture)
    return Layout(id=name, canvas=Canvas(width=width, height=height, image=picture, image_method=FINISHED))


def is_flat(layout: Brief) -> bool:
    return layout.canvas.image_method == FINISHED and layout.canvas.image is not None and not layout.elements


def self_checked(labels: Iterable[Label]) -> int:
    """On how many of them one person had several roles."""
    return sum(any(answer.self_checked for answer in label.answers) for label in labels)


def not_accepted(labels: Iterable[Label]) -> dict[str, int]:
    """As an entry of a report or a manifest, if any of them is from a batch that failed its audit."""
    count = sum(label.agreement is not None for label in labels)
    return {"not_accepted": count} if count else {}


def not_accepted_in(manifest: Mapping[str, Any]) -> dict[str, int]:
    """That entry, to pass on to whatever is measured with the model."""
    return {key: manifest[key] for key in manifest.keys() & {"not_accepted"}}


@dataclass(frozen=True)
class Reasoning:
    """The four stages of Uni-Layout 4.3.2 for the label `id`. `writer` is "template" or a teacher's name."""

    id: str
    writer: str
    glimpse: str
    spatial: str
    aesthetic: str
    holistic: str

    @property
    def text(self) -> str:
        return " ".join(f"{heading} {getattr(self, stage)}" for stage, heading in _HEADINGS.items())

    @staticmethod
    def stages_in(text: str) -> dict[str, str]:
        """The reverse of `text`. A stage that a model left out is empty."""
        stages = {}
        for stage, heading in reversed(_HEADINGS.items()):
            before, found, after = text.partition(heading)
            stages[stage], text = (after.strip(), before) if found else ("", text)
        return {**dict(reversed(stages.items())), "glimpse": stages["glimpse"] or text.strip()}


@dataclass(frozen=True)
class Reject:
    """A record that a reader could not use."""

    file: str
    record: str
    reason: str
    detail: str = ""
