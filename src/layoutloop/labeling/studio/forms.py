"""What people see in Label Studio: a step's project, and each of its tasks."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from layoutloop.labeling.entries import Question, Step
from layoutloop.labeling.feedback import ROLES, Note
from layoutloop.labeling.studio.backend import QUESTION_FIELD, Project
from layoutloop.layout.photographs import scaled
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from layoutloop.params.labels import RubricParams
from layoutloop.render.blocks import BRIGHT, colour_of
from layoutloop.render.vector import layout_uri
from layoutloop.rubric.table import BUILT_IN, criteria, in_key_order

FORM = Path(__file__).with_name("annotation") / "form.xml"
PAIR_FORM = FORM.with_name("pair-form.xml")

_POSTER_SIDE = 1000


@dataclass(frozen=True)
class Forms:
    """`guidelines` is HTML. `draw_poster` gives None for a layout that cannot be finished."""

    rubric: RubricParams
    guidelines: str
    draw_poster: Callable[[Layout], Image.Image | None]

    @property
    def own_faults(self) -> tuple[str, ...]:
        return tuple(name for name in criteria(self.rubric) if name not in BUILT_IN)

    def project(self, step: Step, roster: Sequence[str], of_pairs: bool) -> Project:
        form = (PAIR_FORM if of_pairs else FORM).read_text(encoding="utf-8")
        return Project(form, _whose(step, roster), self.guidelines)

    def task(
        self, question: Question, layouts: Sequence[Layout], note: Note, roster: Sequence[str], with_posters: bool
    ) -> dict[str, Any]:
        """An earlier verdict is told, not filled in, so that no one key waves it through. Nothing names the model."""
        posters = [self._poster_uri(layout) if with_posters else None for layout in layouts]
        labels = sorted({label for layout in layouts for label in layout.labels})
        legend = ", ".join(f"{label}: {colour_of(label, BRIGHT)}" for label in labels)
        data: dict[str, Any]
        if len(layouts) == 1:
            data = {
                "picture": layout_uri(layouts[0], note.flagged, note.boxes),
                # An Image tag cannot be left empty, and a HyperText tag strips a `data:` address from an `img`.
                "poster": f'<figure style="background-image:url({posters[0]})"></figure>' if posters[0] else "",
                "legend": legend,
                "criteria": [
                    # Label Studio would take `$49` for a variable, so an invisible joiner follows each `$`.
                    {"value": f"{c.title}: {c.wording}".replace("$", "$\u2060"), "alias": c.name, "hotkey": c.key}
                    for c in in_key_order(criteria(self.rubric, layouts[0].task))
                ],
            }
        elif all(posters):
            data = {"left": posters[0], "right": posters[1], "legend": ""}
        else:  # a poster would beat bare boxes, whatever its layout
            data = {"left": layout_uri(layouts[0]), "right": layout_uri(layouts[1]), "legend": legend}
        data |= {"whose": _whose(question.step, roster), "note": "\n".join(note.lines)}
        return {"data": data, "meta": {QUESTION_FIELD: question.key}}

    def _poster_uri(self, layout: Layout) -> str | None:
        if not any(element.text for element in layout.elements):
            return None
        # A page's size may be in points, and a print's in thousands of pixels.
        on_screen = scaled(layout, _POSTER_SIDE / max(layout.canvas.width, layout.canvas.height))
        if (poster := self.draw_poster(on_screen)) is None:
            return None
        return f"data:image/webp;base64,{b64encode(encode_picture(poster, 'WEBP', quality=88)).decode()}"


def _whose(step: Step, roster: Sequence[str]) -> str:
    return f"For the {ROLES[step.stage]}{'s' if len(roster) > 1 else ''} {', '.join(roster)}."
