"""How one domain uses its classes: their roles, which of them nest or overlap, and what its designs tolerate."""

from typing import Annotated, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from layoutloop.layout.records import CLASS_ROLES, DOCUMENT, Brief, Name, Record, Role
from layoutloop.layout.structure import Pairs, containers, photos

Alignment = Literal["groups", "columns", "copy"]
Tolerance = Literal[
    "overlap",
    "occlusion",
    "misalignment",
    "group_gap",
    "blank_band",
    "scatter",
    "largest_area",
    "smallest_area",
    "smallest_height",
]
Kind = TypeVar("Kind", bound=Brief)


class Conventions(Record):
    """`nests` has the classes that each class may hold, and `overlaps` those that may lie partly on it or under it."""

    roles: dict[Name, Role] = Field(default_factory=dict)
    nests: dict[Name, list[Name]] = Field(default_factory=dict)
    overlaps: dict[Name, list[Name]] = Field(default_factory=dict)
    may_be_empty: list[Name] | None = None
    alignment: Alignment | None = None
    tolerances: dict[Tolerance, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)

    def under(self, given: "Conventions") -> "Conventions":
        """Each entry of `given` replaces ours. An overlap has two sides, so it replaces the other side's too."""
        overlaps = {
            name: [other for other in others if other not in given.overlaps] for name, others in self.overlaps.items()
        }
        return Conventions(
            roles=self.roles | given.roles,
            nests=self.nests | given.nests,
            overlaps=overlaps | given.overlaps,
            may_be_empty=self.may_be_empty if given.may_be_empty is None else given.may_be_empty,
            alignment=given.alignment or self.alignment,
            tolerances=self.tolerances | given.tolerances,
        )

    @property
    def classes(self) -> set[str]:
        listed = (*self.nests.values(), *self.overlaps.values(), self.may_be_empty or ())
        return {*self.roles, *self.nests, *self.overlaps}.union(*listed)

    def role_of(self, label: str) -> Role:
        return self.roles.get(label) or CLASS_ROLES.get(label, "ornament")

    def alignment_in(self, domain: str) -> Alignment:
        return self.alignment or ("columns" if domain == DOCUMENT else "groups")

    def with_roles(self, brief: Kind) -> Kind:
        """Each element without a role of its own takes its class's."""
        roles = [one.role or self.role_of(one.label) for one in brief.elements]
        if roles == brief.roles:
            return brief
        elements = (
            one if role == usual else one.model_copy(update={"role": role})
            for one, role, usual in zip(brief.elements, roles, brief.roles, strict=True)
        )
        return brief.model_copy(update={"elements": tuple(elements)})

    def must_hold(self, brief: Brief) -> NDArray[np.bool_]:
        """The containers that may not stay empty."""
        excused = np.array([label in (self.may_be_empty or ()) for label in brief.labels], dtype=bool)
        return containers(self.with_roles(brief)) & ~excused

    def may_overlap(self, labels: list[str]) -> Pairs:
        listed = _listed(self.overlaps, labels)
        return listed | listed.T

    def nested(self, labels: list[str]) -> Pairs:
        """[i, j] says that j's class is known to hold i's."""
        return _listed(self.nests, labels)

    def may_hold(self, brief: Brief) -> Pairs:
        """[i, j] says that i may lie wholly on j. A container may hold anything, and a photo anything but another."""
        is_photo = photos(brief := self.with_roles(brief))
        return self.nested(brief.labels) | containers(brief)[None] | (~is_photo[:, None] & is_photo)


def _listed(table: dict[str, list[str]], labels: list[str]) -> Pairs:
    if not table:
        return np.zeros((len(labels), len(labels)), dtype=bool)
    rows = [[inner in table.get(outer, ()) for outer in labels] for inner in labels]
    return np.array(rows, dtype=bool).reshape(len(labels), len(labels))


# Those of the public data sets.
PLAIN = Conventions()
