"""Sets a brief's products in even cells, in the room that the grid's copy leaves."""

import numpy as np

from layoutloop.designer.blocks import Boxes, moved, size_of
from layoutloop.designer.divisions import Division, safe_area, within
from layoutloop.designer.grid import Grid
from layoutloop.designer.sizing import Size, aspect_of, with_aspect
from layoutloop.layout.records import Element

_ONE_ROW_BONUS, _MOST_IN_A_ROW, _CELL_FILL, _PRODUCT_FILL = 1.7, 5, 0.88, 0.94
_LONGEST_PHOTO = 2.0


def product_cells(grid: Grid, division: Division, taken: Boxes, headline: float) -> tuple[Boxes, int] | None:
    """The products with their captions, and the number of rows. Each row shares a base line."""
    area = within(division.picture, safe_area(grid.scale.brief.canvas, grid.margin))
    area, count = grid.clear(area, *taken.values()), len(grid.products)
    if (room := area[2:] - area[:2]).min() < grid.scale.least:
        return None

    def cell_side(columns: int) -> float:
        bonus = _ONE_ROW_BONUS if columns == count <= _MOST_IN_A_ROW else 1 if count % columns == 0 else 0.8
        return float(bonus * min(room[0] / columns, 0.8 * room[1] / -(-count // columns)))

    columns = max(range(1, count + 1), key=cell_side)
    rows = -(-count // columns)
    cell, fill = room / (columns, rows), _CELL_FILL if count > 1 else _PRODUCT_FILL
    for size in grid.scale.headlines(min(0.75 * headline, 0.3 * cell.min())):
        texts = [
            grid.stacker.stack(places, size, fill * cell[0], 0.5, True, is_tight=True)
            for places in grid.captions.values()
        ]
        below = max(size_of(one or {})[1] for one in texts)
        if None not in texts and below < 0.45 * cell[1]:
            break
    else:
        return None
    gap = 0.2 * size if below else 0.0
    space = (fill * cell[0], fill * (cell[1] - below - gap))
    sizes = [_product_size(grid.scale.brief.elements[place], space, count > 1) for place in grid.products]
    tallest, boxes = max(height for _, height in sizes), Boxes()
    pitch = min(
        cell[0], max(width for width, _ in (*sizes, *(size_of(one or {}) for one in texts))) / fill + grid.margin
    )
    for number, (place, (across, down), text) in enumerate(zip(grid.products, sizes, texts, strict=True)):
        row, column = divmod(number, columns)
        column = min(columns, count - row * columns) - 1 - column if grid.scale.is_rtl else column
        middle = (area[0] + area[2]) / 2 + pitch * (column - (min(columns, count - row * columns) - 1) / 2)
        base = area[1] + cell[1] * (row + 0.5) + (tallest - below - gap) / 2
        boxes[place] = (middle - across / 2, base - down, across, down)
        boxes |= moved(text or {}, middle - size_of(text or {})[0] / 2, base + gap)
    return boxes, rows


def _product_size(element: Element, space: Size, is_one_of_several: bool) -> Size:
    """Several have about the same area, so that none outweighs the others."""
    if not (aspect := aspect_of(element)):
        return element.size or (min(space[0], _LONGEST_PHOTO * space[1]), min(space[1], _LONGEST_PHOTO * space[0]))
    area = space[0] * min(space[1], 1.1 * space[0]) if is_one_of_several else np.inf
    return element.size or with_aspect(area, aspect, space)
