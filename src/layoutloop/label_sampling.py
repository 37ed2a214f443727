"""Opens people's batches, outside the graph, from whichever models exist. Models are imported only when needed."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from layoutloop.datasets.selection import on_pictures_if_any, pick_per_task
from layoutloop.errors import UserError
from layoutloop.export.dressing import is_all_dressed
from layoutloop.labeling.cache import stamps
from layoutloop.labeling.choosing import as_item, choose, choose_at_random, open_batch, paired, sizes_due
from layoutloop.labeling.entries import Purpose
from layoutloop.labeling.importing import for_the_journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Candidate, Sample
from layoutloop.model_sets import STARTER_MODELS, ModelSet
from layoutloop.models import DIFFUSION_MODELS, HELD_OUT, LAYOUT_MODELS, LayoutModel
from layoutloop.params.data import SourcesParams
from layoutloop.params.labels import PeopleParams, WorkflowParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES, SAMPLES

if TYPE_CHECKING:
    from layoutloop.designer.designer import Designer
    from layoutloop.training.runtime import Runtime

# One layout, or a pair.
Item = tuple[Candidate, ...]

_SPLITS: tuple[Purpose, ...] = ("test", "train")
# Raw samples keep gross faults before the evaluator.
_RAW_SHARE, _OPTIONS = 0.25, 4

log = logging.getLogger("layoutloop.labels")


class _Models:
    def __init__(self, workspace: Path) -> None:
        self.workspace, self.params = workspace, workspace / paths.PARAMS
        self.seed, self.set = RuntimeParams.load(self.params).seed, ModelSet.at(workspace)

    @cached_property
    def runtime(self) -> "Runtime":
        from layoutloop.training.runtime import Runtime

        return Runtime.start(RuntimeParams.load(self.params))

    def has(self, artifact: Path) -> bool:
        return (self.workspace / artifact).is_dir()

    def name_of(self, drawn: Candidate) -> str:
        """The model that made it. Only the generator's layouts have a temperature."""
        if drawn.temperature is None:
            return drawn.layout.made_by or "diffusion"
        return "aligned" if self.has(paths.ALIGNED) else "generator"

    def samples(self, split: str) -> list[Sample]:
        return list(SAMPLES.read(self.workspace / paths.SAMPLES, split=split))

    def from_aligned(self, split: str, count: int, rng: np.random.Generator) -> list[Candidate]:
        from layoutloop.candidates import CandidateSampler

        diffusions, samples = (
            [self.workspace / LAYOUT_MODELS[name].folder for name in DIFFUSION_MODELS],
            self.samples(split),
        )
        sampler = CandidateSampler.load(self.workspace / paths.ALIGNED, diffusions, self.params, self.runtime)
        briefs = ceil(count / sampler.params.per_brief / max(len({sample.layout.task for sample in samples}), 1))
        return list(sampler.draw(pick_per_task(samples, briefs, int(rng.integers(2**32))), rng))

    @cached_property
    def _designer(self) -> "Designer":
        """Until the workspace has an evaluator, the starter's ranks."""
        from layoutloop.designer.designer import Designer
        from layoutloop.designer.scoring import Scorer

        designer = Designer.load(self.workspace)
        if not self.set.has(paths.EVALUATOR):
            designer.scorer = Scorer(designer, ModelSet(self.workspace, self.params, STARTER_MODELS), designer.runtime)
        return designer

    @cached_property
    def _past_ads(self) -> dict[str, Layout]:
        """The models' records of them have only small pictures."""
        folders = (self.workspace / paths.source_designs(name) for name in SourcesParams.load(self.params).of_past_ads)
        return {one.id: one.layout for folder in folders for one in SAMPLES.read(folder)}

    def options(self, raw: Candidate, seed: int) -> list[Candidate]:
        """What `generate` makes of its brief. There are none if it refuses."""
        from layoutloop.house.examples import brief_of

        designer, canvas = self._designer, raw.layout.canvas
        layout = self._past_ads.get(raw.sample_id.rpartition("#")[0] or raw.sample_id, raw.layout)
        brief = brief_of(layout, (canvas.width, canvas.height)) if is_all_dressed(layout) else layout.brief()
        brief = brief.model_copy(update={"canvas": brief.canvas.model_copy(update={"look": None})})
        model = None if self.set.has(LAYOUT_MODELS[self.set.default_for(brief.domain)].folder) else "generator"
        try:
            made = designer.options(brief, _OPTIONS, model=model, seed=seed)
        except UserError as error:
            log.debug("no poster of %s: %s", raw.sample_id, error)
            return []
        stored = for_the_journal(made, designer.surveyor.preprocessor)
        return [as_item(replace(raw, layout=one, temperature=None)) for one in stored]

    def scores(self, items: Sequence[Candidate]) -> np.ndarray:
        from layoutloop.evaluator.model import LayoutEvaluator

        evaluator = LayoutEvaluator.load(self.workspace / paths.EVALUATOR, self.runtime)
        return evaluator.score([item.layout for item in items])


def open_due_batches(workspace: Path, ledger: Ledger, people: PeopleParams, owner: str) -> list[str]:
    """From the aligned models once they are there, and until then from the `sample` stage's candidates.

    Pairs come first, since each needs two layouts of one brief that nobody has been asked about.
    """
    models, opened = _Models(workspace), list[str]()
    rules = WorkflowParams.load(models.params)
    for of_pairs, split in product((True, False), _SPLITS):
        for size in sizes_due(ledger.batches(), split, people, rules.batch_size, of_pairs):
            if not models.has(paths.ALIGNED) and not models.has(paths.CANDIDATES):
                log.info("there are no layouts to ask about yet; run `layoutloop run sample`")
                return opened
            share = people.unsure_share if split == "train" and models.has(paths.EVALUATOR) and not of_pairs else 0
            rng = np.random.default_rng([models.seed, _SPLITS.index(split), len(ledger.names)])
            pool = _pool(models, ledger, split, size * (people.pool if share else 1), of_pairs, rng)
            if not pool:
                lack = f"no {split} brief has two new layouts (sample.per_brief)" if of_pairs else None
                log.info(
                    "%s; raise sample.%s_briefs for more", lack or f"every {split} layout has been asked about", split
                )
                break
            if people.posters and models.set.has(paths.GENERATOR):
                pool = _as_posters(models, pool, _asked(ledger, split), rng)
            unsure = round(share * min(size, len(pool)))
            scores = models.scores([item[0] for item in pool]) if unsure else np.zeros(len(pool))
            rows = choose([item[0].layout.task for item in pool], scores, size, unsure, rng)
            drawn = [(models.name_of(pool[row][0]), pool[row]) for row in rows]
            opened.append(open_batch(ledger, split, drawn, rules, people.posters, unsure, owner))
    return opened


def _asked(ledger: Ledger, split: str) -> set[str]:
    return {layout for batch in ledger.batches() if batch.purpose == split for layout in batch.layout_ids}


def _as_posters(models: _Models, pool: Sequence[Item], asked: set[str], rng: np.random.Generator) -> list[Item]:
    """Options of `generate` take the place of most raw samples that have copy. Each brief fills a few places."""
    found, spare = list(pool), defaultdict[str, list[Item]](list)
    rows = [row for row, item in enumerate(pool) if any(one.text for one in item[0].layout.elements)]
    for done, row in enumerate(row for row in rows if len(pool[row]) > 1 or rng.random() >= _RAW_SHARE):
        if done % 50 == 0:
            log.info("making posters: %d of at most %d", done, len(rows))
        if not spare[task := (raw := pool[row][0]).layout.task]:
            fresh = {one.id: one for one in models.options(raw, int(rng.integers(2**31))) if one.id not in asked}
            asked = asked | fresh.keys()
            spare[task] = paired(fresh.values(), rng) if len(pool[row]) > 1 else [(one,) for one in fresh.values()]
        if spare[task]:
            found[row] = spare[task].pop()
    return found


def _pool(
    models: _Models, ledger: Ledger, split: str, count: int, of_pairs: bool, rng: np.random.Generator
) -> list[Item]:
    """Of raw samples. Once the candidates are used up, later syncs are spared the search."""
    kind, source = f"{split} {'pairs' if of_pairs else 'layouts'} are used up", None
    if models.has(paths.ALIGNED):
        # With some to spare, since a model may draw the same layout twice.
        drawn = models.from_aligned(split, ceil((2.4 if of_pairs else 1.2) * count), rng)
    elif ledger.cache.get(kind, source := stamps(models.workspace / paths.CANDIDATES)):
        return []
    else:
        drawn = list(CANDIDATES.read(models.workspace / paths.CANDIDATES, split=split))
    asked = _asked(ledger, split)
    fresh = {item.id: item for item in map(as_item, drawn) if item.id not in asked}.values()
    items = paired(fresh, rng) if of_pairs else [(one,) for one in fresh]
    if source and not items:
        ledger.cache.put(kind, source, True)
    return [items[row] for row in choose_at_random([item[0].layout.task for item in items], count, rng)]


def open_comparison(workspace: Path, ledger: Ledger, names: Sequence[str], briefs: int, owner: str) -> str:
    """Each model gives one raw layout for the same test briefs. `held-out` stands for the data's own layouts."""
    models = _Models(workspace)
    if not (people := PeopleParams.load(models.params)).annotators:
        raise UserError(f"{paths.PARAMS} names nobody to judge the layouts; name your team under people")
    samples = models.samples("test")
    compared = {name: LAYOUT_MODELS[name] for name in names if name != HELD_OUT}
    loaded: dict[str, LayoutModel] = {}
    for name, model in compared.items():
        if model.compared_on_pictures:
            loaded[name] = model.load(workspace, models.runtime)
            samples = list(on_pictures_if_any(one for one in samples if not loaded[name].objection(one.layout)))
    if not samples:
        raise UserError("no test brief suits all of these models; add data, or leave out a --model")
    rng = np.random.default_rng(models.seed)
    samples = [samples[row] for row in choose_at_random([one.layout.task for one in samples], briefs, rng)]
    asked = [sample.layout.brief() for sample in samples]

    def layouts(name: str) -> list[Layout]:
        if name == HELD_OUT:
            return [sample.layout for sample in samples]
        # One at a time, since two large generators may not fit side by side.
        model = loaded.pop(name, None) or compared[name].load(workspace, models.runtime)
        return model.generate(asked, model.sampling_in(models.params, for_design=False), models.seed)

    def item(sample: Sample, layout: Layout) -> Candidate:
        shown = replace(sample, layout=layout)
        return as_item(Candidate(**vars(shown), sample_id=sample.id, temperature=None, rendering=None))

    drawn = (
        (name, [item(sample, layout)])
        for name in dict.fromkeys(names)
        for sample, layout in zip(samples, layouts(name), strict=True)
    )
    return open_batch(ledger, "comparison", drawn, WorkflowParams.load(models.params), people.posters, owner=owner)
