"""Takes a file through the designer record by record, so that memory stays flat and a bad record stops no other."""

import gc
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from layoutloop.cli import STARTED
from layoutloop.cli.feeds import Feed
from layoutloop.designer.brand import Brand
from layoutloop.designer.campaign import Campaign
from layoutloop.designer.inspection import UNFINISHED, with_ids
from layoutloop.designer.resizing import at_size
from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.export.finishing import pixel_size
from layoutloop.export.folder import OutputFolder
from layoutloop.export.png import render
from layoutloop.export.poster import Poster
from layoutloop.layout.files import Kind, file_records, pictures_named, read_layouts, record_as
from layoutloop.layout.records import Brief, Canvas, Layout
from layoutloop.layout.relations import violations
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.params.design import MOST_CANDIDATES, DesignParams
from layoutloop.processes import without_collections
from layoutloop.render.faults import draw_faults
from layoutloop.store import paths
from layoutloop.store.safeguards import require_outside_outputs

if TYPE_CHECKING:
    from layoutloop.designer.designer import Designer


@dataclass(frozen=True)
class Records:
    """Those of a file or of a feed, or the one that was typed. `inputs` are the other files that the command reads."""

    read: Callable[[], Iterator[tuple[str, Any]]]
    folder: Path
    inputs: tuple[Path, ...]
    count: int

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return self.read()

    def files(self) -> set[Path]:
        """All that is read, and so must not be written over."""
        pictures = (path for _, record in self for path in pictures_named(record, self.folder))
        return {path.resolve() for path in (*pictures, *self.inputs)}

    def each(self, kind: type[Kind], work: Callable[[Kind], None]) -> int:
        """Returns how many failed."""
        failures = 0
        for number, (place, record) in enumerate(
            tqdm(self, total=self.count, disable=self.count < 2, mininterval=1), 1
        ):
            try:
                parsed = record_as(kind, record, place, self.folder, number)
                try:
                    work(parsed)
                except UserError as error:
                    where = f"{place} (id {parsed.id!r}): " if place else ""
                    raise UserError(where + str(error).removeprefix(f"{parsed.id}: ")) from error
            except UserError as error:
                tqdm.write(f"{MESSAGE_PREFIX}{error}", sys.stderr)
                failures += 1
        return failures

    def conclude(self, failures: int) -> None:
        if failures and self.count > 1:
            print(f"{failures} of {self.count} records failed, as said above; the others are done", file=sys.stderr)
        if failures:
            raise SystemExit(USER_ERROR_STATUS)


def records_in(path: Path, template: Path | None = None) -> Records:
    def read() -> Iterator[tuple[str, Any]]:
        if template is not None:
            return iter(Feed.load(path, template))
        return ((f"{path}, {place}", record) for place, record in file_records(path))

    if not (count := sum(1 for _ in read())):
        raise UserError(f"{path} holds no record; write at least one" + (", with a canvas" if template is None else ""))
    return Records(read, Path() if template else path.parent, (path, *filter(None, [template])), count)


def typed_records(brief: dict[str, Any]) -> Records:
    return Records(lambda: iter([("", brief)]), Path(), (), 1)


@dataclass(frozen=True)
class Setup:
    """What a designer is loaded with."""

    workspace: Path
    fonts: Sequence[str]
    brand: Path | None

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

    def files(self) -> set[Path]:
        logos = Brand.load(self.brand).logos if self.brand else ()
        return {one.resolve() for one in logos if isinstance(one, Path)}


@dataclass(frozen=True)
class Output:
    folder: Path
    formats: Sequence[str]
    most_bytes: int | None = None


@dataclass(frozen=True)
class PosterSize:
    """`name` is as it was typed. A print size has its `dpi`."""

    name: str
    pixels: tuple[int, int]
    dpi: float | None


def _warn(layout: Layout, words: str) -> None:
    tqdm.write(f"warning: {layout.id}: {words}", sys.stderr)


def _finished(designer: "Designer", layout: Layout, is_exported: bool) -> Poster | None:
    """Says what fails in it."""
    poster = designer.finish(layout) if is_exported else None
    for relation, is_broken in zip(layout.relations, violations(layout), strict=True):
        if is_broken:
            words = " ".join(filter(None, (relation.subject, relation.relation, relation.object)))
            _warn(layout, f"this raw sample breaks the relation {words}")
    for fault in designer.faults(layout):
        _warn(layout, fault.reason)
    if layout.left_out:
        tqdm.write(f"{layout.id}: left out for lack of room: {', '.join(layout.left_out)}", sys.stderr)
    return poster


def generate_all(
    records: Records,
    sizes: Sequence[PosterSize],
    dpi: float | None,
    keep: int,
    choices: dict[str, Any],
    earlier: Path | None,
    is_feed: bool,
    output: Output,
    setup: Setup,
) -> None:
    require_outside_outputs(output.folder, "--out")
    for size in sizes:
        pixel_size(Canvas(width=size.pixels[0], height=size.pixels[1]))
    if not keep <= (choices["candidates"] or keep) <= MOST_CANDIDATES:
        raise UserError(f"--candidates must be at least --keep, and neither may be over {MOST_CANDIDATES}")
    model = LAYOUT_MODELS[choices["model"]].folder if choices["model"] else paths.DIFFUSION_LORA
    designer = setup.designer([model] if choices["raw"] else [model, paths.EVALUATOR])
    wanted: Sequence[PosterSize | None] = sizes or (None,)
    liked = {one.id: one for one in read_layouts(earlier)} if earlier else {}
    whole_feed = cache(lambda: Campaign(designer()))

    def work(brief: Brief) -> None:
        """A size that is refused stops no other."""
        campaign, refusals = whole_feed() if is_feed else Campaign(designer()), dict[str, list[str]]()
        is_campaign = (is_feed or len(sizes) > 1) and not choices["raw"] and not earlier
        for size in wanted:
            try:
                add(brief, size, campaign if is_campaign else designer())
            except UserError as error:
                refusals.setdefault(str(error).removeprefix(f"{brief.id}: "), []).append(size.name if size else "")
        if refusals:
            raise UserError(
                "; ".join(
                    reason if len(names) == len(wanted) else f"at {', '.join(names)}: {reason}"
                    for reason, names in refusals.items()
                )
            )

    def add(brief: Brief, size: PosterSize | None, maker: "Campaign | Designer") -> None:
        if size is not None:
            brief = at_size(brief, size.pixels, designer().rubric.conventions(brief.domain), designer().brand)
        if own_dpi := dpi or (size and size.dpi):
            brief = brief.model_copy(update={"canvas": brief.canvas.model_copy(update={"dpi": own_dpi})})
        name = f"{brief.id}-{size.name}" if size and len(sizes) > 1 else brief.id
        if earlier and name not in liked:
            raise UserError(f"{earlier} has no layout with the id {name!r}; give the one to keep that id")
        options = maker.options(brief, keep, like=liked.get(name), **choices)
        if len(options) < keep:
            tqdm.write(f"warning: {name}: only {len(options)} of its candidates differ", sys.stderr)
        names = [name, *(f"{name}-option-{number}" for number in range(2, len(options) + 1))]
        options = [layout.model_copy(update={"id": own}) for layout, own in zip(options, names, strict=True)]
        posters = [_finished(designer(), layout, bool(output.formats) or keep > 1) for layout in options]
        for layout, poster in zip(options, posters, strict=True):
            folder.add(layout, poster, output.formats, output.most_bytes)
        if keep > 1:
            folder.add_sheet(f"{name}-options", [poster for poster in posters if poster])

    inputs = records.files() | setup.files() | ({earlier.resolve()} if earlier else set())
    with OutputFolder(output.folder, inputs, "generate", STARTED) as folder:
        failures = records.each(Brief, work)
    records.conclude(failures)


def refine_all(records: Records, output: Output, setup: Setup) -> None:
    require_outside_outputs(output.folder, "--out")
    designer = setup.designer([paths.DIFFUSION_LORA])

    def work(layout: Layout) -> None:
        refined = designer().refine(layout)
        folder.add(refined, _finished(designer(), refined, bool(output.formats)), output.formats, output.most_bytes)

    with OutputFolder(output.folder, records.files() | setup.files(), "refine", STARTED) as folder:
        failures = records.each(Layout, work)
    records.conclude(failures)


def score_all(records: Records, explain: bool, drawings: Path | None, setup: Setup) -> None:
    if drawings:
        require_outside_outputs(drawings, "--draw")
    designer = setup.designer([paths.EVALUATOR])

    def work(layout: Layout) -> None:
        score = designer().score(layout, explain=explain)
        line: dict[str, Any] = {"id": layout.id, "reward": score.reward, "qualified": score.qualified}
        line |= {"faults": with_ids(score.faults, layout), "factors": with_ids(score.factors, layout)}
        tqdm.write(json.dumps(line | ({"reasoning": score.reasoning} if explain else {})))
        if folder:
            has_poster = any(one.has_content for one in layout.elements) and all(
                one.kind != UNFINISHED for one in score.faults
            )
            poster = render(designer().finish(layout)) if has_poster else None
            folder.add_drawing(str(layout.id), draw_faults(layout, score.faults, poster))

    with OutputFolder(drawings, records.files() | setup.files(), "score") if drawings else nullcontext() as folder:
        failures = records.each(Layout, work)
    records.conclude(failures)
