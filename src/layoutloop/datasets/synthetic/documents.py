"""Article pages in one to three columns (BFEF)."""

from numpy.random import Generator

from layoutloop.layout.records import DOCUMENT, Canvas, Element, Layout

_WIDTH, _HEIGHT = 612, 792
_HEIGHTS = {
    "text": (0.06, 0.3),
    "title": (0.015, 0.03),
    "list": (0.06, 0.2),
    "table": (0.12, 0.3),
    "figure": (0.15, 0.35),
}
_SHARES = [0.6, 0.2, 0.06, 0.06, 0.08]
_MOST_PER_COLUMN = 7


def draw_document(rng: Generator) -> Layout:
    margin, top, bottom = rng.uniform(0.07, 0.13), rng.uniform(0.07, 0.11), rng.uniform(0.88, 0.93)
    gap, gutter = rng.uniform(0.012, 0.022), rng.uniform(0.025, 0.04)
    elements: list[Element] = []

    def add(label: str, left: float, top: float, width: float, height: float) -> float:
        box = (left * _WIDTH, top * _HEIGHT, width * _WIDTH, height * _HEIGHT)
        elements.append(Element(label=label, box=[round(length, 1) for length in box]))
        return top + height + gap

    if rng.random() < 0.4:
        label = str(rng.choice(["title", "figure", "table"]))
        top = add(label, margin, top, 1 - 2 * margin, rng.uniform(*_HEIGHTS[label]))
        top = add("text", margin, top, 1 - 2 * margin, rng.uniform(0.02, 0.06))
    columns = rng.choice([1, 2, 3], p=[0.25, 0.65, 0.1])
    measure = (1 - 2 * margin - (columns - 1) * gutter) / columns
    for column in range(columns):
        left, reached, label = margin + column * (measure + gutter), top, ""
        for _ in range(_MOST_PER_COLUMN - 1):
            label = "text" if label == "title" else str(rng.choice(list(_HEIGHTS), p=_SHARES))
            height = rng.uniform(*_HEIGHTS[label])
            if reached + height + gap > bottom - 0.04:
                break
            reached = add(label, left, reached, measure * (rng.uniform(0.4, 0.9) if label == "title" else 1), height)
        add("text", left, reached, measure, bottom - reached)
    return Layout(domain=DOCUMENT, canvas=Canvas(width=_WIDTH, height=_HEIGHT), elements=elements)
