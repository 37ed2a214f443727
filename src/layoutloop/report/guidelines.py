"""The annotators' guidelines, as Markdown, from the table of faults."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from layoutloop.labeling.studio.forms import FORM
from layoutloop.layout.records import TASKS
from layoutloop.params.labels import RubricParams
from layoutloop.report.markdown import as_text
from layoutloop.rubric.table import criteria, in_key_order

_OPENING = Path(__file__).with_name("templates") / "guidelines.md"
_GROUNDS = {
    "BFEF": "a blank canvas",
    "BFEC": "a blank canvas, if the boxes show their contents",
    "BCEF": "a background picture",
    "BCEC": "a background picture, if the boxes show their contents",
}


def _embedded(example: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode((FORM.parent / example).read_bytes()).decode()}"


def _where(tasks: tuple[str, ...]) -> str:
    if set(tasks) == set(TASKS):
        return ""
    grounds = []
    for bare, filled in (("BFEF", "BFEC"), ("BCEF", "BCEC")):
        if bare in tasks:
            grounds.append(_GROUNDS[bare] + ("" if filled in tasks else ", if the boxes show no contents"))
        elif filled in tasks:
            grounds.append(_GROUNDS[filled])
    return f" Only on {'; or on '.join(grounds)}."


def guidelines(rubric: RubricParams, address_of: Callable[[str], str] = _embedded) -> str:
    """A fault that the team changed has no example, since ours may no longer show it."""

    def example(name: str) -> str:
        return f'<img src="{address_of(f"examples/{name}.svg")}" width="130" alt="{name}">'

    faults = in_key_order(criteria(rubric))
    rows = (
        f"| {'' if one.name in rubric.faults else example(one.name)} "
        f"| **{one.key.upper()} {as_text(one.title)}.** {as_text(one.guideline)}{_where(one.tasks)} |\n"
        for one in faults
    )
    keys = ", ".join(one.key.upper() for one in faults)
    return _OPENING.read_text(encoding="utf-8").format(keys=keys, sound=example("qualified")) + "".join(rows)
