"""Relations between boxes, by RALF's tests: finds them, samples them, and checks those that a layout names."""

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.geometry import Edges
from layoutloop.layout.records import Brief, Layout, Relation

# A relation's code is its place in one of these, from 1. The code 0 means that nothing is known.
SIZES = ("smaller", "same_size", "larger")
POSITIONS = ("left_of", "above", "right_of", "below", "overlaps")
THIRDS = ("top", "middle", "bottom")
SIZE, POSITION = 0, 1
SAME_SIZE = (0.9, 1.1)
CONVERSE = {
    **dict(zip(SIZES, reversed(SIZES), strict=True)),
    **{"left_of": "right_of", "right_of": "left_of", "above": "below", "below": "above", "overlaps": "overlaps"},
}

# Edges and ratios that are equal in pixels must still be equal after their trip through fractions.
ROUNDING = 1e-9

RelationMatrix = NDArray[np.int64]


def relation_matrix(edges: Edges) -> RelationMatrix:
    """UniLayDiff's M_R, with any leading axes: [i, j] says what j is to i, in size and position. 0 is the canvas."""
    left, top, right, bottom = np.moveaxis(edges, -1, 0)
    area = (right - left) * (bottom - top)
    seen_from, seen = area[..., :, None], area[..., None, :]
    is_same = ((SAME_SIZE[0] + ROUNDING) * seen_from < seen) & (seen < (SAME_SIZE[1] - ROUNDING) * seen_from)
    is_above, is_left = (
        end[..., None, :] <= start[..., :, None] + ROUNDING for start, end in ((top, bottom), (left, right))
    )
    matrix = np.zeros((*area.shape[:-1], area.shape[-1] + 1, area.shape[-1] + 1, 2), dtype=np.int64)
    matrix[..., 1:, 1:, SIZE] = np.select([is_same, seen > seen_from], [2, 3], 1)
    matrix[..., 1:, 1:, POSITION] = np.select([is_above, is_above.mT, is_left, is_left.mT], [2, 4, 1, 3], 5)
    matrix[..., 0, 1:, POSITION] = np.digitize((top + bottom) / 2, [1 / 3, 2 / 3]) + 1
    return matrix


def entry_of(name: str) -> tuple[int, int]:
    """A relation's channel of the matrix, and its code there."""
    names = next(names for names in (SIZES, POSITIONS, THIRDS) if name in names)
    return SIZE if names is SIZES else POSITION, names.index(name) + 1


def numbered(brief: Brief) -> list[tuple[int, str, int]]:
    """Each relation's subject, name and object, by place among the elements. The canvas is -1."""
    places = {element.id: place for place, element in enumerate(brief.elements)} | {None: -1}
    return [(places[relation.subject], relation.relation, places[relation.object]) for relation in brief.relations]


def violations(layout: Layout) -> list[bool]:
    """Whether each of the layout's relations is broken."""
    if not layout.relations:
        return []
    matrix = relation_matrix(layout.edges)
    entries = [(other + 1, subject + 1, *entry_of(name)) for subject, name, other in numbered(layout)]
    return [bool(matrix[row, column, channel] != code) for row, column, channel, code in entries]


def candidates(count: int) -> NDArray[np.int64]:
    """RALF's count² relations, as indices of the matrix: two for each pair, seen from the later one, and the thirds."""
    pairs = [
        (row, column, kind) for row in range(1, count + 1) for column in range(1, row) for kind in (SIZE, POSITION)
    ]
    return np.array([*pairs, *((0, column, POSITION) for column in range(1, count + 1))], dtype=np.int64).reshape(-1, 3)


def sample_candidates(count: int, share: float, rng: np.random.Generator) -> NDArray[np.int64]:
    """`share` of them, rounded down, and at least one."""
    return rng.permutation(candidates(count))[: max(int(share * count**2 + ROUNDING), 1)]


def sample_relations(layout: Layout, share: float, rng: np.random.Generator) -> tuple[Relation, ...]:
    """Relations that hold in a layout whose elements all have ids."""
    matrix, ids = relation_matrix(layout.edges), [None, *(element.id for element in layout.elements)]
    relations = []
    for row, column, channel in sample_candidates(len(layout.elements), share, rng).tolist():
        names = THIRDS if row == 0 else SIZES if channel == SIZE else POSITIONS
        relations.append(
            Relation(subject=ids[column], relation=names[matrix[row, column, channel] - 1], object=ids[row])
        )
    return tuple(relations)
