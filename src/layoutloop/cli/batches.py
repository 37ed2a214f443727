"""The commands that take records through the designer: generate, refine, render and score."""

import gc
import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from layoutloop.batching import Queue
from layoutloop.cli.jobs import AdJob, Job, Looks, Memo, Output, PosterSize, in_batches, job_key, remarks_on, setup_key
from layoutloop.cli.records import Ending, Records, say
from layoutloop.cli.workers import AD_MODULES, worker_count, workers
from layoutloop.designer.finisher import Finisher
from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.export.bundles import bundle
from layoutloop.export.drawing import missing_fonts, pixel_size
from layoutloop.export.folder import DrawingFolder, Origin, OutputFolder
from layoutloop.export.png import render
from layoutloop.inspection.faults import with_ids
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layered.files import is_layered, read_layouts
from layoutloop.layout.files import Fetch
from layoutloop.layout.records import Brief, Canvas, Layout
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.params.design import MOST_CANDIDATES, DesignParams
from layoutloop.params.training import RuntimeParams
from layoutloop.processes import collect_rarely, without_collections
from layoutloop.render.faults import draw_faults
from layoutloop.store import paths
from layoutloop.store.safeguards import require_outside_outputs

if TYPE_CHECKING:
    from layoutloop.adapting.template import Template
    from layoutloop.designer.designer import Designer
    from layoutloop.designer.scoring import Score

# Records that wait for each worker, so that a slow one keeps no other worker idle.
_AHEAD = 4
# Records that share a model's batches: with pictures, which wait in memory, and without.
_BATCH, _BARE_BATCH = 64, 1024


@dataclass(frozen=True)
class Setup:
    """What a designer is loaded with. With an `ad`, that is adapted instead."""

    workspace: Path
    fonts: Sequence[str]
    brand: Path | None
    ad: Layout | None = None

    def template(self) -> Callable[[], "Template"]:
        from layoutloop.adapting.template import Template, survey_in

        collect_rarely()
        assert self.ad is not None
        template = Template(self.ad, survey_in(self.workspace))
        return lambda: template

    def designer(self, needs: Sequence[Path]) -> Callable[[], "Designer"]:
        """Checks the workspace and the kit at once, and loads torch only for the first record that is sound."""
        models = ModelSet.at(self.workspace)
        DesignParams.load(models.params)
        for folder in needs:
            models.manifest(folder)
        self.files()

        @cache
        def loaded() -> "Designer":
            with without_collections():
                from layoutloop.designer.designer import Designer

                gc.freeze()  # so that no later collection, not even the one at exit, goes through the modules
            try:
                return Designer.load(self.workspace, self.fonts, self.brand)
            except UserError as error:  # no fault of the record's
                print(f"{MESSAGE_PREFIX}{error}", file=sys.stderr)
                raise SystemExit(USER_ERROR_STATUS) from None

        return loaded

    def workers(self, jobs: int, needs: Sequence[Path]) -> int:
        """A GPU holds the models once."""
        models = ModelSet.at(self.workspace)
        runtime = RuntimeParams.load(models.params)
        if needs and runtime.device != "cpu" and shutil.which("nvidia-smi"):
            return 1
        weights = sum(path.stat().st_size for one in needs for path in models.folder(one).rglob("*"))
        return worker_count(jobs, runtime.threads, weights)

    def files(self) -> set[Path]:
        logos = Brand.load(self.brand).logos if self.brand else ()
        return {one.resolve() for one in (*logos, *(self.ad.pictures if self.ad else ())) if isinstance(one, Path)}


def generate_all(
    records: Records,
    sizes: Sequence[PosterSize],
    dpi: float | None,
    keep: int,
    choices: dict[str, Any],
    earlier: Path | None,
    output: Output,
    setup: Setup,
    *,
    fetch: bool = False,
) -> None:
    require_outside_outputs(output.folder, "--out")
    for size in sizes:
        pixel_size(Canvas(width=size.pixels[0], height=size.pixels[1]))
    if not keep <= (choices["candidates"] or keep) <= MOST_CANDIDATES:
        raise UserError(f"--candidates must be at least --keep, and neither may be over {MOST_CANDIDATES}")
    model = choices["model"] or "diffusion"
    needs = [LAYOUT_MODELS[model].folder] if model in LAYOUT_MODELS else []  # the grid needs none
    needs += [] if choices["raw"] else [paths.EVALUATOR]
    prepare: Callable[[], Callable[[], Any]] = partial(setup.designer, needs)
    modules = ["layoutloop.designer.designer"]
    if setup.ad:
        needs, prepare, modules = [], setup.template, [*AD_MODULES]
    prepare()
    wanted: Sequence[PosterSize | None] = sizes or (None,)
    liked = {one.id: one for one in read_layouts(earlier)} if earlier else {}
    is_campaign = (records.is_feed or len(sizes) > 1) and not (choices["raw"] or earlier or setup.ad)
    brand = Brand.load(setup.brand) if setup.brand else NO_BRAND
    designer_key, skipped = setup_key(setup.workspace, setup.fonts, setup.brand, setup.ad, output.folder), 0
    decided: dict[tuple[float, float], Looks] = {}  # by size

    def work(brief: Brief) -> Ending:
        """A size that is refused stops no other."""
        refusals, endings = dict[PosterSize | None, str](), dict[PosterSize | None, Ending]()

        @contextmanager
        def noting(size: PosterSize | None) -> Iterator[None]:
            try:
                yield
            except UserError as error:
                refusals[size] = str(error).removeprefix(f"{brief.id}: ")

        def end() -> None:
            for size, ending in endings.items():
                with noting(size):
                    ending()
            if refusals:
                raise UserError(_reasons(refusals, wanted))

        if not records.is_feed:
            decided.clear()
        for size in wanted:
            with noting(size):
                endings[size] = begin(brief, size)
        return end

    def begin(brief: Brief, size: PosterSize | None) -> Ending:
        name = f"{brief.id}-{size.name}" if size and len(sizes) > 1 else str(brief.id)
        if earlier and name not in liked:
            raise UserError(f"{earlier} has no layout with the id {name!r}; give the one to keep that id")
        sides = size.pixels if size else (brief.canvas.width, brief.canvas.height)
        looks = decided.get(sides) or Looks(shared=next((one.shared for one in decided.values()), None))
        job: Job | AdJob = AdJob(name, brief, size, dpi, brand, output)
        if not setup.ad:
            job = Job(name, brief, size, dpi, keep, choices, liked.get(name), looks if is_campaign else None, output)
        known = folder.unchanged(name, key := job_key(job, designer_key), output.formats)
        result = (lambda: start(job)()) if known else start(job)
        if is_campaign and sides not in decided and (records.is_feed or not decided):  # later jobs follow this one
            decided[sides] = (Memo(**known.memo) if known else result()[1]).looks or looks

        def end() -> None:
            nonlocal skipped
            if origin := folder.reuse(name, key, output.formats):
                memo, skipped = Memo(**origin.memo), skipped + 1
            else:
                made, memo = result()
                how = Origin(record=str(brief.id), key=key, formats=[*output.formats], memo=memo.model_dump())
                folder.add(made, how)
            say(memo.remarks)

        return end

    inputs = (read := records.files()) | setup.files() | ({earlier.resolve()} if earlier else set())
    is_bare = len(read) <= len(records.inputs) and not (output.formats or keep > 1 or fetch)
    count = setup.workers(records.count * len(wanted), needs)
    with (
        workers(count, prepare, modules) as start,
        OutputFolder(output.folder, inputs, "generate", records.source(output.folder)) as folder,
    ):
        ahead = _AHEAD * count if count > 1 else 0
        if choices["raw"]:
            together = min(_BARE_BATCH if is_bare else _BATCH, ceil(records.count * len(wanted) / count))
            start, ahead = in_batches(start, together), together * count
        failures = records.each(Brief, work, folder.withdraw, _downloads() if fetch else None, ahead)
    if skipped:
        say([f"{skipped} unchanged since the last run, and not made again"])
    records.conclude(failures)


def _reasons(refusals: dict[PosterSize | None, str], wanted: Sequence[PosterSize | None]) -> str:
    """Each once, with its sizes unless it holds for all."""
    names = dict[str, list[str]]()
    for size in filter(refusals.__contains__, wanted):
        names.setdefault(refusals[size], []).append(size.name if size else "")
    return "; ".join(one if len(own) == len(wanted) else f"at {', '.join(own)}: {one}" for one, own in names.items())


def _downloads() -> Fetch:
    from layoutloop.cli.downloads import Downloads  # httpx is slow to import

    return Downloads()


def refine_all(records: Records, output: Output, setup: Setup) -> None:
    require_outside_outputs(output.folder, "--out")
    designer = setup.designer([paths.DIFFUSION_LORA])

    def work(layout: Layout) -> None:
        refined = designer().refine(layout)
        poster = designer().finish(refined) if output.formats else None
        folder.add(bundle(output.folder, [(refined, poster)], output.formats, output.most_bytes))
        say(remarks_on(designer(), refined))

    with OutputFolder(
        output.folder, records.files() | setup.files(), "refine", records.source(output.folder)
    ) as folder:
        failures = records.each(Layout, work, folder.withdraw)
    records.conclude(failures)


def render_all(records: Records, output: Output, setup: Setup) -> None:
    require_outside_outputs(output.folder, "--out")
    finisher = Finisher.load(setup.workspace, setup.fonts, setup.brand)

    def work(layout: Layout) -> None:
        dressed = finisher.dress(layout)
        poster = finisher.finish(dressed) if output.formats else None
        folder.add(bundle(output.folder, [(dressed, poster)], output.formats, output.most_bytes))
        # The reader of a slide has named them already.
        if (missing := missing_fonts(dressed, finisher.fonts)) and not any(map(is_layered, records.inputs)):
            say([f"warning: {layout.id}: fonts that are not installed: {', '.join(missing)}"])

    inputs = records.files() | setup.files()
    with OutputFolder(output.folder, inputs, "render", records.source(output.folder)) as folder:
        failures = records.each(Layout, work, folder.withdraw)
    records.conclude(failures)


def score_all(records: Records, explain: bool, drawings: Path | None, setup: Setup) -> None:
    if drawings:
        require_outside_outputs(drawings, "--draw")
    designer, queue = setup.designer([paths.EVALUATOR]), Queue()

    def work(layout: Layout) -> Ending:
        scores = designer().scorer.score(layout, queue, explain=explain)
        return lambda: report(layout, next(scores))

    def report(layout: Layout, score: "Score") -> None:
        line: dict[str, Any] = {"id": layout.id, "reward": score.reward, "qualified": score.qualified}
        line |= {"faults": with_ids(score.faults, layout), "factors": with_ids(score.factors, layout)}
        tqdm.write(json.dumps(line | {key: steps for key in ("reasoning", "prose") if (steps := getattr(score, key))}))
        if folder:
            poster = designer().scorer.poster(layout)
            folder.add(str(layout.id), draw_faults(layout, score.faults, render(poster) if poster else None))

    read = records.files()
    with DrawingFolder(drawings, read | setup.files()) if drawings else nullcontext() as folder:
        failures = records.each(Layout, work, ahead=_BATCH if len(read) > len(records.inputs) else _BARE_BATCH)
    records.conclude(failures)
