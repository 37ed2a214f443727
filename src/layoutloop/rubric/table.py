"""The one table of criteria. The rubric, the form, the guidelines, the reasoning and the ranking are views of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.layout.records import TASKS, Task
from layoutloop.params.labels import FaultChange, RubricParams, Rule

# For a team's own faults. The form has Q, W and E, and Label Studio's tools have other letters.
_FREE_KEYS = "90asdfgzxc"
# What a fault is recorded as when an annotator only draws a box.
OTHER = "other"


@dataclass(frozen=True)
class Criterion:
    """Its `rule` measures it; or, if `measured_by_name`, the code in criteria.py; or else people alone."""

    name: str
    key: str
    tasks: tuple[Task, ...]
    wording: str
    guideline: str
    finding: str
    prompt: str
    rule: Rule | None = None
    measured_by_name: bool = False

    @property
    def title(self) -> str:
        return (self.name[0].upper() + self.name[1:]).replace("_", " ")


TABLE = YAML(typ="safe").load(Path(__file__).with_name("criteria.yaml"))
BUILT_IN = {
    name: Criterion(name, **entry | {"tasks": tuple(entry["tasks"])}, measured_by_name=True)
    for name, entry in TABLE.items()
    if "severity" not in entry
}
OF_PHOTOGRAPH = [name for name, entry in TABLE.items() if entry.get("of_photograph")]


def is_hard(kind: str) -> bool:
    """A team's own faults are soft, as the rubric's are."""
    return bool(TABLE.get(kind, {}).get("severity") == "hard")


def weight_of(kind: str) -> int:
    return int(TABLE[kind].get("weight", 1))


def criteria(params: RubricParams, task: Task | None = None) -> dict[str, Criterion]:
    """The built-in ones under the workspace's changes: all, or those of one task."""
    table, keys = dict(BUILT_IN), iter(_FREE_KEYS)
    for name, change in params.faults.items():
        if name not in BUILT_IN:
            table[name] = _new(name, change, keys)
        if change is None:
            del table[name]
        else:
            table[name] = _changed(table[name], change)
    return {name: one for name, one in table.items() if task is None or task in one.tasks}


def _new(name: str, change: FaultChange | None, keys: Iterator[str]) -> Criterion:
    where = f"params.yaml: rubric.faults.{name}"
    if change is None or change.wording is None:
        guess = "".join(f" If you meant {one}, correct it." for one in get_close_matches(name, BUILT_IN, 1))
        raise UserError(f"{where}: this is no built-in fault, so it needs a wording.{guess}")
    if name == OTHER:
        raise UserError(f"{where}: that name stands for a fault without a name; choose another")
    if (key := next(keys, None)) is None:
        raise UserError(f"{where}: the form has keys for {len(_FREE_KEYS)} faults of your own; remove some")
    return Criterion(name, key, TASKS, "", "", "", "")


def _changed(criterion: Criterion, change: FaultChange) -> Criterion:
    if change.wording is not None:
        words = " ".join(change.wording.split()).rstrip(".")
        sentence = f"{words[:1].upper()}{words[1:]}."
        criterion = replace(criterion, wording=words, guideline=sentence, finding=sentence, prompt=words)
    if "rule" in change.model_fields_set:
        criterion = replace(criterion, rule=change.rule, measured_by_name=False)
    return replace(criterion, tasks=change.tasks or criterion.tasks)


def in_key_order(table: Mapping[str, Criterion]) -> list[Criterion]:
    """As people see them."""
    return sorted(table.values(), key=lambda one: f"12345678{_FREE_KEYS}".index(one.key))
