"""The labels' params: the rubric, the workflow, who labels, and the gate."""

from itertools import product
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, StringConstraints, model_validator

from layoutloop.params.section import Group, Section, Share


class RubricParams(Section):
    """Lengths are shares of the page's width or height, and areas shares of its area."""

    key = "rubric"
    overlap: Share
    occlusion: Share
    misalignment: Share
    group_gap: Share
    blank_band: Share
    scatter: Share
    largest_area: Share
    smallest_area: Share
    smallest_height: Share


class WorkflowParams(Section):
    key = "workflow"
    batch_size: PositiveInt
    audit_share: Annotated[float, Field(ge=0.1, le=1)]
    audit_minimum: PositiveInt
    accuracy: Share
    full_audit_after: PositiveInt
    revisions: PositiveInt


class RuleLabellerParams(Section):
    key = "rule_labellers"
    annotator_error: Share
    inspector_miss: Share
    auditor_error: Share


class GateParams(Section):
    key = "gate"
    label_sources: Annotated[list[Literal["rules", "human", "imported"]], Field(min_length=1)]
    minimum: PositiveInt
    test_share: Annotated[float, Field(gt=0, le=0.5)]

    def takes(self, labelled_by: str) -> bool:
        """Whether it takes an import that has this kind of labeller."""
        return "imported" in self.label_sources or (labelled_by == "human" and "human" in self.label_sources)


# An account's e-mail address, or its number: an exported file has only that.
Person = Annotated[
    str,
    StringConstraints(to_lower=True, pattern=r"^([^@\s,;]+@[^@\s,;]+|\d+)$"),
    BeforeValidator(lambda x: str(x).strip()),
]


class Items(Group):
    train: NonNegativeInt
    test: NonNegativeInt


class PeopleParams(Section):
    key = "people"
    annotators: list[Person]
    inspectors: list[Person]
    auditors: list[Person]
    separate_roles: bool
    via: Literal["server", "files"]
    items: Items
    open_batches: PositiveInt
    unsure_share: Share
    pool: PositiveInt

    @property
    def numbers(self) -> dict[int, str]:
        """The accounts that the roster knows by number. That is then their name, wherever their answers come from."""
        return {int(one): one for one in (*self.annotators, *self.inspectors, *self.auditors) if "@" not in one}

    def roster(self, stage: str) -> list[str]:
        return {"annotate": self.annotators, "inspect": self.inspectors, "audit": self.auditors}.get(stage, [])

    @model_validator(mode="after")
    def _roles_can_be_filled(self) -> Self:
        rosters = (self.annotators, self.inspectors, self.auditors)
        if any(rosters) and not all(rosters):
            raise ValueError("name someone in each of annotators, inspectors and auditors")
        if any(rosters) and self.separate_roles and not any(len(set(team)) == 3 for team in product(*rosters)):
            raise ValueError("the three roles need three people; a smaller team sets separate_roles to false")
        return self
