"""Chooses the layouts that people are asked about, and opens batches of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from layoutloop.labeling.batch import Batch
from layoutloop.labeling.entries import Log, Opening, Purpose
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import item_id, layouts_in
from layoutloop.layout.pictures import picture_bytes
from layoutloop.layout.samples import Candidate
from layoutloop.params.labels import PeopleParams, WorkflowParams


def as_item(candidate: Candidate) -> Candidate:
    """Named by what it shows: the same layout is asked about once, and another model's is never taken for it.

    It loses its rendering, which suits only today's evaluator.
    """
    layout = candidate.layout
    shown = [(element.label, element.box, element.text) for element in layout.elements]
    digest = hashlib.sha256(repr((layout.canvas.width, layout.canvas.height, shown)).encode())
    if layout.canvas.crop:
        digest.update(layout.canvas.model_dump_json(include={"frame", "crop", "look"}).encode())
    for style in filter(None, (element.style for element in layout.elements)):
        digest.update(style.model_dump_json(exclude_none=True).encode())
    for picture in filter(None, (layout.canvas.image, *(element.image for element in layout.elements))):
        digest.update(picture_bytes(picture))
    name = f"{candidate.sample_id}@{digest.hexdigest()[:12]}"
    return replace(candidate, id=name, layout=layout.model_copy(update={"id": name}), rendering=None)


def sizes_due(
    batches: Sequence[Batch], split: str, people: PeopleParams, batch_size: int, of_pairs: bool = False
) -> Iterator[int]:
    """Of the batches to open now. One that was given up has used its share of people's time all the same."""
    earlier = [batch for batch in batches if (batch.purpose, batch.of_pairs) == (split, of_pairs)]
    left = getattr(people.pairs if of_pairs else people.items, split) - sum(batch.size for batch in earlier)
    for _ in range(people.open_batches - sum(batch.outcome == "open" for batch in earlier)):
        if left > 0:
            yield min(left, batch_size)
        left -= batch_size


def paired(items: Iterable[Candidate], rng: np.random.Generator) -> list[tuple[Candidate, ...]]:
    """Two layouts of one brief at a time. Chance decides the sides, and no layout is in two pairs."""
    briefs = defaultdict(list)
    for item in items:
        briefs[item.sample_id].append(item)
    shuffled = (iter([group[row] for row in rng.permutation(len(group))]) for group in briefs.values())
    return [pair for group in shuffled for pair in zip(group, group, strict=False)]


def choose(
    tasks: Sequence[str], scores: NDArray[np.float64], count: int, unsure: int, rng: np.random.Generator
) -> list[int]:
    """`count` rows, evenly over the tasks: first the `unsure` ones whose scores are nearest 0.5, then any."""
    doubtful = _by_turns(np.argsort(np.abs(scores - 0.5), kind="stable").tolist(), tasks)[:unsure]
    taken = set(doubtful)
    others = [row for row in rng.permutation(len(tasks)).tolist() if row not in taken]
    return [*doubtful, *_by_turns(others, tasks)][:count]


def choose_at_random(tasks: Sequence[str], count: int, rng: np.random.Generator) -> list[int]:
    """`count` rows, evenly over the tasks."""
    return _by_turns(rng.permutation(len(tasks)).tolist(), tasks)[:count]


def _by_turns(rows: Sequence[int], tasks: Sequence[str]) -> list[int]:
    queues = defaultdict(list)
    for row in rows:
        queues[tasks[row]].append(row)
    return [row for row in chain(*zip_longest(*queues.values())) if row is not None]


def open_batch(
    ledger: Ledger,
    purpose: Purpose,
    drawn: Iterable[tuple[str, Sequence[Candidate]]],
    rules: WorkflowParams,
    posters: bool,
    chosen_by_evaluator: int = 0,
    owner: str = "",
) -> str:
    """`drawn` has each item's model, and its layout or its two.

    The batch's name follows from its items and its `owner`, which a workspace shares only with its clones. So two
    clones that choose alike open one batch, and no other workspace takes that batch's projects for its own.
    """
    models, layouts = defaultdict(list), dict[str, Candidate]()
    for model, shown in drawn:
        models[item_id(one.id for one in shown)].append(model)
        layouts |= {one.id: one for one in shown}
    items = sorted(models)
    for earlier in ledger.openings.values():
        if (earlier.purpose, earlier.items) == (purpose, tuple(items)):
            return earlier.batch
    of_pairs = len(layouts_in(items[0])) > 1
    digest = hashlib.sha256(f"{owner}{items!r}".encode()).hexdigest()
    name = f"{purpose}{'-pairs' if of_pairs else ''}-{digest[:12]}"
    drawn_by = tuple(tuple(dict.fromkeys(models[item])) for item in items)
    files = ledger.journal.record_items(layouts[one] for one in sorted(layouts))
    opening = Opening(name, purpose, tuple(items), drawn_by, chosen_by_evaluator, files, rules, of_pairs, posters)
    ledger.add(Log(openings=[opening]))
    return name
