"""Takes a file through the designer record by record, so that memory stays flat and a bad record stops no other."""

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
from layoutloop.designer.resizing import at_size
from layoutloop.errors import MESSAGE_PREFIX, USER_ERROR_STATUS, UserError
from layoutloop.export.finishing import pixel_size
from layoutloop.export.folder import OutputFolder
from layoutloop.export.poster import Poster
from layoutloop.export.typesetting import SMALLEST_TYPE
from layoutloop.layout.files import Kind, file_records, pictures_named, record_as
from layoutloop.layout.records import Brief, Canvas, Layout
from layoutloop.layout.relations import violations
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.params.design import MOST_CANDIDATES, DesignParams
from layoutloop.render.faults import draw_faults
from layoutloop.store import paths
from layoutloop.store.safeguards import require_outside_outputs

if TYPE_CHECKING:
    from layoutloop.designer.designer import Designer


@dataclass(frozen=True)
class Records:
    """Those of a file, or the one that was typed."""

    path: Path | None
    typed: dict[str, Any] | None
    count: int

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        if self.path is None:
            return iter([("", self.typed)])
        return ((f"{self.path}, {place}", record) for place, record in file_records(self.path))

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def files(self) -> set[Path]:
        """All that is read, and so must not be written over."""
        pictures = (path for _, record in self for path in pictures_named(record, self.folder))
        return {path.resolve() for path in (*pictures, *filter(None, [self.path]))}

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


def records_in(path: Path | None, typed: dict[str, Any] | None = None) -> Records:
    count = 1 if path is None else sum(1 for _ in file_records(path))
    if not count:
        raise UserError(f"{path} holds no record; write at least one, with a canvas")
    return Records(path, typed, count)


def _designer(workspace: Path, font: str | None, needs: Sequence[Path]) -> Callable[[], "Designer"]:
    """Checks the workspace at once, and loads torch only for the first record that is sound."""
    models = ModelSet.at(workspace)
    DesignParams.load(models.params)
    for folder in needs:
        models.manifest(folder)

    @cache
    def loaded() -> "Designer":
        from layoutloop.designer.designer import Designer

        try:
            return Designer.load(workspace, font)
        except UserError as error:  # no fault of the record's
            print(f"{MESSAGE_PREFIX}{error}", file=sys.stderr)
            raise SystemExit(USER_ERROR_STATUS) from None

    return loaded


def _finished(designer: "Designer", layout: Layout, formats: Sequence[str]) -> Poster | None:
    for relation, is_broken in zip(layout.relations, violations(layout), strict=True):
        if is_broken:
            words = " ".join(filter(None, (relation.subject, relation.relation, relation.object)))
            tqdm.write(f"warning: {layout.id}: this raw sample breaks the relation {words}", sys.stderr)
    poster = designer.finish(layout) if formats else None
    for text in poster.texts if poster else ():
        if text.size < SMALLEST_TYPE:
            warning = f"warning: {layout.id}: {text.name} fits its box only at {text.size:.0f} px"
            tqdm.write(f"{warning}; shorten it, or give it more room", sys.stderr)
    return poster


def generate_all(
    records: Records,
    sizes: Sequence[tuple[int, int]],
    keep: int,
    choices: dict[str, Any],
    out: Path,
    formats: Sequence[str],
    workspace: Path,
    font: str | None,
) -> None:
    require_outside_outputs(out, "--out")
    for size in sizes:
        pixel_size(Canvas(width=size[0], height=size[1]))
    if not keep <= (choices["candidates"] or keep) <= MOST_CANDIDATES:
        raise UserError(f"--candidates must be at least --keep, and neither may be over {MOST_CANDIDATES}")
    model = LAYOUT_MODELS[choices["model"]].folder if choices["model"] else paths.DIFFUSION_LORA
    designer = _designer(workspace, font, [model] if choices["raw"] else [model, paths.EVALUATOR])
    wanted: Sequence[tuple[int, int] | None] = sizes or (None,)

    def work(brief: Brief) -> None:
        for size in wanted:
            sized = brief if size is None else at_size(brief, size, designer().rubric.conventions(brief.domain))
            name = f"{brief.id}-{size[0]}x{size[1]}" if size and len(sizes) > 1 else brief.id
            options = designer().options(sized, keep, **choices)
            if len(options) < keep:
                tqdm.write(f"warning: {name}: only {len(options)} of its candidates differ", sys.stderr)
            for number, layout in enumerate(options, 1):
                options[number - 1] = layout.model_copy(
                    update={"id": name if number == 1 else f"{name}-option-{number}"}
                )
            posters = [_finished(designer(), layout, formats or ["png"] * (keep > 1)) for layout in options]
            for layout, poster in zip(options, posters, strict=True):
                folder.add(layout, poster, formats)
            if keep > 1:
                folder.add_sheet(f"{name}-options", [poster for poster in posters if poster])

    with OutputFolder(out, records.files(), "generate", STARTED) as folder:
        failures = records.each(Brief, work)
    records.conclude(failures)


def refine_all(records: Records, out: Path, formats: Sequence[str], workspace: Path, font: str | None) -> None:
    require_outside_outputs(out, "--out")
    designer = _designer(workspace, font, [paths.DIFFUSION_LORA])

    def work(layout: Layout) -> None:
        refined = designer().refine(layout)
        folder.add(refined, _finished(designer(), refined, formats), formats)

    with OutputFolder(out, records.files(), "refine", STARTED) as folder:
        failures = records.each(Layout, work)
    records.conclude(failures)


def score_all(records: Records, explain: bool, drawings: Path | None, workspace: Path) -> None:
    if drawings:
        require_outside_outputs(drawings, "--draw")
    designer = _designer(workspace, None, [paths.EVALUATOR])

    def work(layout: Layout) -> None:
        score = designer().score(layout, explain=explain)
        line: dict[str, Any] = {"id": layout.id, "reward": score.reward, "qualified": score.qualified}
        for key in ("faults", "factors"):
            line[key] = [
                {**vars(one), "ids": [layout.elements[place].id for place in one.elements]}
                for one in getattr(score, key)
            ]
        tqdm.write(json.dumps(line | ({"reasoning": score.reasoning} if explain else {})))
        if folder:
            folder.add_drawing(str(layout.id), draw_faults(layout, score.faults))

    with OutputFolder(drawings, records.files(), "score") if drawings else nullcontext() as folder:
        failures = records.each(Layout, work)
    records.conclude(failures)
