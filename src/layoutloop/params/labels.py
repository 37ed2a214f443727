"""The labels' params: the rubric, the workflow, who labels, and the gate."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, StringConstraints, model_validator

from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.records import Name, Task
from layoutloop.params.section import Group, Section, Share

BoxMeasure = Literal[
    "left",
    "top",
    "right",
    "bottom",
    "width",
    "height",
    "area",
    "margin",
    "off_centre",
    "saliency",
    "misalignment",
    "gap",
]


class Rule(Group):
    """A box has the fault if its `measure` is `below` or `above` a limit. With `labels`, only boxes of those count."""

    measure: Literal[BoxMeasure, "covered_area", "elements"]
    below: float | None = None
    above: float | None = None
    labels: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError("give `below`, `above` or both")
        if self.below is not None and self.above is not None and self.below >= self.above:
            raise ValueError("`below` must be less than `above`, or every layout has the fault")
        return self


class FaultChange(Group):
    """What is left out stays as it is in a built-in fault. `rule: null` leaves the fault to people."""

    wording: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | None = None
    tasks: Annotated[tuple[Task, ...], Field(min_length=1)] | None = None
    rule: Rule | None = None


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
    faults: dict[Annotated[str, StringConstraints(pattern=r"^[^\W\d_]\w{0,39}$")], FaultChange | None]
    learn: bool
    domains: dict[Name, Conventions]

    def conventions(self, domain: str) -> Conventions:
        return self.domains.get(domain, PLAIN)

    def in_domain(self, domain: str) -> "RubricParams":
        """With that domain's tolerances."""
        tolerances: dict[Any, float] = self.conventions(domain).tolerances
        return self.model_copy(update=tolerances) if tolerances else self

    def over(self, learned: Mapping[str, Conventions]) -> "RubricParams":
        """With what was learned from the data, wherever `domains` does not overrule it."""
        merged = {name: one.under(self.conventions(name)) for name, one in learned.items()}
        return self.model_copy(update={"domains": self.domains | merged})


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
    admit: bool


class GateParams(Section):
    key = "gate"
    label_sources: Annotated[list[Literal["rules", "human", "imported", "fallback"]], Field(min_length=1)]
    minimum: PositiveInt
    test_share: Annotated[float, Field(gt=0, le=0.5)]

    def takes(self, labelled_by: str) -> bool:
        """Whether it takes an import that has this kind of labeller."""
        sources = self.resolved("human", "imported").label_sources
        return "imported" in sources or (labelled_by == "human" and "human" in sources)

    def resolved(self, *meant: str) -> "GateParams":
        """With the sources `meant` in place of `fallback`."""
        sources = [one for source in self.label_sources for one in (meant if source == "fallback" else [source])]
        return self.model_copy(update={"label_sources": sources})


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
    pairs: Items
    posters: bool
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
