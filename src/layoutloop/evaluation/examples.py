"""A few held-out briefs as finished posters, to look at beside the figures."""

from collections.abc import Sequence

from layoutloop.errors import UserError
from layoutloop.export.dressing import finish
from layoutloop.export.fonts import Fonts
from layoutloop.export.png import render
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Sample
from layoutloop.params.labels import RubricParams
from layoutloop.render.sheets import Cell, Finished
from layoutloop.rubric.criteria import captioned

_EXAMPLES, _MOST_ELONGATION = 4, 2


def example_rows(samples: Sequence[Sample]) -> list[int]:
    """The first that have copy and a picture, are real and fit a page. How a model did on them plays no part."""

    def unsuitability(row: int) -> tuple[bool, ...]:
        canvas, elements = samples[row].layout.canvas, samples[row].layout.elements
        is_banner = max(canvas.width, canvas.height) > _MOST_ELONGATION * min(canvas.width, canvas.height)
        return (
            not any(element.text for element in elements),
            canvas.image is None,
            samples[row].origin != "real",
            is_banner,
        )

    return sorted(range(len(samples)), key=unsuitability)[:_EXAMPLES]


def finished_cell(layout: Layout, reward: float, rubric: RubricParams, fonts: Fonts) -> Cell:
    """A layout without contents, or one that cannot be finished, stays boxes."""
    caption = f"rubric: {captioned(layout, rubric)[1]}; evaluator: {reward:.2f}"
    if not any(element.has_content for element in layout.elements):
        return layout, caption
    try:
        return Finished(layout.id, render(finish(layout, fonts))), caption
    except UserError as error:
        return layout, f"{caption}; no poster, since {error}"
