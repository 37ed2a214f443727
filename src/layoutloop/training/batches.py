"""Plans a whole training's batches ahead, so that each holds rows of like length and little padding."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_BATCHES_SORTED_TOGETHER = 24

Rows = NDArray[np.int64]


def draw_rows(groups: Sequence[Hashable], weight: Callable[..., float], count: int, rng: np.random.Generator) -> Rows:
    """Rows from each group in proportion to its weight. A row repeats only after its whole group has been drawn."""
    members = defaultdict(list)
    for row, group in enumerate(groups):
        members[group].append(row)
    weights = np.array([weight(group) for group in members])
    turns = rng.choice(len(members), count, p=weights / weights.sum())
    drawn = np.empty(count, dtype=np.int64)
    for number, rows in enumerate(members.values()):
        wanted = int((turns == number).sum())
        passes = [rng.permutation(rows) for _ in range(wanted // len(rows) + 1)]
        drawn[turns == number] = np.concatenate(passes)[:wanted]
    return drawn


def batch_by_length(rows: Rows, lengths: ArrayLike, batch_size: int, rng: np.random.Generator) -> Rows:
    """Reorders `rows`, whose number is a multiple of `batch_size`. `lengths` is indexed by row."""
    length_of, span = np.asarray(lengths), batch_size * _BATCHES_SORTED_TOGETHER
    pools = np.split(rows, range(span, len(rows), span))
    batches = [pool[np.argsort(length_of[pool], kind="stable")].reshape(-1, batch_size) for pool in pools]
    return np.concatenate([rng.permutation(pool) for pool in batches]).ravel()
