"""Lets code that handles one record at a time share a model's batches with other records."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from layoutloop.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

# A product of fewer rows takes another kernel, which rounds differently.
_FEWEST_ROWS = 4

Seed = int | np.random.Generator | Sequence[np.random.Generator]


def generators(seed: Seed, count: int) -> Sequence[np.random.Generator]:
    """One for each row, so that its batch cannot change what it draws."""
    return seed if isinstance(seed, Sequence) else np.random.default_rng(seed).spawn(count)


def batches_of(keys: Sequence[Hashable], most: int) -> Iterator[list[int]]:
    """The rows, in batches of one key each."""
    alike = defaultdict(list)
    for row, key in enumerate(keys):
        alike[key].append(row)
    return (rows[start : start + most] for rows in alike.values() for start in range(0, len(rows), most))


def padded(rows: Sequence[int]) -> list[int]:
    return [*rows, *[rows[-1]] * (_FEWEST_ROWS - len(rows))]


class Queue:
    """Items wait until the first result is read. All that wait for the same `work` then go through it together."""

    def __init__(self) -> None:
        self._waiting = defaultdict[Hashable, list[tuple[Sequence[Any], list[Any]]]](list)

    def add(
        self, key: Hashable, work: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item]
    ) -> Iterator[Result]:
        """`key` names the work."""
        own = list[Result]()
        self._waiting[key].append((items, own))

        def results() -> Iterator[Result]:
            if len(own) < len(items):
                with suppress(UserError):  # whose it is shows when each goes alone
                    waiting = self._waiting.pop(key, [])
                    done = iter(work([item for asked, _ in waiting for item in asked]) if waiting else ())
                    for asked, answers in waiting:
                        answers += [next(done) for _ in asked]
            yield from own or work(list(items))

        return results()
