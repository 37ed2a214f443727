from layoutloop.layout.records import Layout
from layoutloop.params.rubric import RubricParams
from layoutloop.rubric.criteria import find_faults


def captioned(layout: Layout, params: RubricParams) -> tuple[Layout, str]:
    """A cell of a sheet: the layout, and the rubric's verdict in a few words."""
    kinds = dict.fromkeys(fault.kind.replace("_", " ") for fault in find_faults(layout, params))
    return layout, ", ".join(kinds) or "passes"
