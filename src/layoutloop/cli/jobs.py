"""One poster's work, as a function of its inputs, and the key by which a later run knows that they are unchanged."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

import layoutloop
from layoutloop.adapting.resizing import at_size
from layoutloop.batching import Queue
from layoutloop.designer.campaign import Campaign
from layoutloop.errors import UserError
from layoutloop.export.bundles import Bundle, bundle, relative_name
from layoutloop.export.faces import installed_faces
from layoutloop.export.poster import Poster
from layoutloop.house import House
from layoutloop.kit.brand import NO_BRAND, Brand
from layoutloop.layout.geometry import from_boxes, to_box
from layoutloop.layout.records import Brief, Layout, Look, Style, is_font_file
from layoutloop.layout.relations import violations
from layoutloop.model_sets import ModelSet
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.data import CanvasParams, Dinov2
from layoutloop.params.design import DesignParams
from layoutloop.params.section import read_params
from layoutloop.store import paths

if TYPE_CHECKING:
    from layoutloop.adapting.template import Template
    from layoutloop.designer.designer import Designer

_LARGEST_READ = 2**24  # bytes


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


class Looks(BaseModel):
    """What earlier posters of a campaign decided: for all, and for those of this size."""

    shared: Look | None = None
    of_size: Look | None = None
    styles: dict[str, Style] = {}


class Memo(BaseModel):
    """What a job leaves besides its files."""

    looks: Looks | None
    remarks: list[str]


@dataclass(frozen=True)
class Job:
    """A brief at one size. It has `looks` only as part of a campaign."""

    name: str
    brief: Brief
    size: PosterSize | None
    dpi: float | None
    keep: int
    choices: dict[str, Any]
    like: Layout | None
    looks: Looks | None
    output: Output

    def run(self, designer: "Designer") -> tuple[Bundle, Memo]:
        """Writes nothing, and changes nothing."""
        return self.begin(designer, Queue())()

    def begin(self, designer: "Designer", queue: Queue) -> Callable[[], tuple[Bundle, Memo]]:
        brief, looks = self.brief, self.looks
        if self.size is not None:
            brief = at_size(brief, self.size.pixels, designer.rubric.conventions(brief.domain), designer.brand)
        if dpi := self.dpi or (self.size and self.size.dpi):
            brief = brief.model_copy(update={"canvas": brief.canvas.model_copy(update={"dpi": dpi})})
        if looks is None:
            options: Iterable[Layout] = designer.queued(queue, brief, self.keep, like=self.like, **self.choices)
        else:
            sides = brief.canvas.width, brief.canvas.height
            campaign = Campaign(
                designer, looks.shared, {sides: looks.of_size} if looks.of_size else {}, dict(looks.styles)
            )
            options = campaign.options(brief, self.keep, **self.choices)
            looks = Looks(shared=campaign.look, of_size=campaign.by_size[sides], styles=campaign.styles)
        return lambda: self._end(designer, list(options), looks)

    def _end(self, designer: "Designer", options: Sequence[Layout], looks: Looks | None) -> tuple[Bundle, Memo]:
        output, remarks = self.output, []
        if len(options) < self.keep:
            remarks.append(f"warning: {self.name}: only {len(options)} of its candidates differ")
        names = [self.name, *(f"{self.name}-option-{number}" for number in range(2, len(options) + 1))]
        posters: list[tuple[Layout, Poster | None]] = []
        for option, name in zip(options, names, strict=True):
            layout = option.model_copy(update={"id": name})
            posters.append((layout, designer.finish(layout) if output.formats or self.keep > 1 else None))
            remarks += remarks_on(designer, layout)
        sheet = f"{self.name}-options" if self.keep > 1 else None
        made = bundle(output.folder, posters, output.formats, output.most_bytes, sheet)
        return made, Memo(looks=looks, remarks=remarks)


@dataclass(frozen=True)
class RawJobs:
    """They share the model's batches. One that is refused has its error for a result."""

    jobs: Sequence[Job]

    def run(self, designer: "Designer") -> list[tuple[Bundle, Memo] | UserError]:
        queue = Queue()
        begun = [_or_error(partial(job.begin, designer, queue)) for job in self.jobs]
        return [one if isinstance(one, UserError) else _or_error(one) for one in begun]


def _or_error(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except UserError as error:
        return error


def in_batches(start: Callable[[RawJobs], Callable[[], Any]], size: int) -> Callable[[Any], Callable[[], Any]]:
    """As `start`, but a job waits until its batch is full or its result is asked for."""
    waiting = list[Job]()
    batch = cache(partial(start, RawJobs(waiting)))

    def add(job: Job) -> Callable[[], Any]:
        nonlocal waiting, batch
        if batch.cache_info().currsize:
            batch = cache(partial(start, RawJobs(waiting := [])))
        place, started = len(waiting), batch
        waiting.append(job)
        if len(waiting) == size:
            started()

        def result() -> Any:
            if isinstance(own := started()()[place], UserError):
                raise own
            return own

        return result

    return add


@dataclass(frozen=True)
class AdJob:
    """A brief's contents in an ad's design, at one size. Of a kit, only the zones count."""

    name: str
    brief: Brief
    size: PosterSize | None
    dpi: float | None
    brand: Brand
    output: Output

    def run(self, template: "Template") -> tuple[Bundle, Memo]:
        canvas, output = self.brief.canvas, self.output
        width, height = self.size.pixels if self.size else (canvas.width, canvas.height)
        stretch = np.tile([width / canvas.width, height / canvas.height], 2)
        zones = tuple(to_box(stretch * zone) for zone in from_boxes(canvas.keep_clear or ()))
        dpi = self.dpi or (self.size and self.size.dpi) or canvas.dpi
        canvas = canvas.model_copy(update={"width": width, "height": height, "keep_clear": zones, "dpi": dpi})
        layout = template.adapt(self.brief.model_copy(update={"id": self.name, "canvas": self.brand.on(canvas)}))
        remarks = [f"warning: {self.name}: {fault}" for fault in template.faults(layout)]
        known = {*(one.id for one in layout.elements), *layout.left_out, *self.brief.left_out}
        if old := [repr(one.text) for one in template.ad.elements if one.text and one.id not in known]:
            remarks.append(f"{self.name}: the ad's own copy is not carried over: {', '.join(old)}")
        posters = [(layout, template.finish(layout) if output.formats else None)]
        made = bundle(output.folder, posters, output.formats, output.most_bytes)
        return made, Memo(looks=None, remarks=[*remarks, *_left_out(layout)])


def job_key(job: Job | AdJob, setup_key: str) -> str:
    """Of all that decides its result, but for the formats."""
    return _key([setup_key, vars(job) | {"output": job.output.most_bytes}], job.output.folder)


def remarks_on(designer: "Designer", layout: Layout) -> Iterator[str]:
    for relation, is_broken in zip(layout.relations, violations(layout), strict=True):
        if is_broken:
            words = " ".join(filter(None, (relation.subject, relation.relation, relation.object)))
            yield f"warning: {layout.id}: this raw sample breaks the relation {words}"
    yield from (f"warning: {layout.id}: {fault.reason}" for fault in designer.faults(layout))
    yield from _left_out(layout)


def _left_out(layout: Layout) -> Iterator[str]:
    if layout.left_out:
        yield f"{layout.id}: left out for lack of room: {', '.join(layout.left_out)}"


def setup_key(workspace: Path, fonts: Sequence[str], kit: Path | None, ad: Layout | None, out: Path) -> str:
    """Of all that a designer is made of: params, conventions, kit, fonts, models, this program and its libraries."""
    models, brand = ModelSet.at(workspace), Brand.load(kit) if kit else NO_BRAND
    named = [Path(name).expanduser() for name in (*fonts, *brand.fonts.values())]
    named += [workspace / Path(name).expanduser() for name in DesignParams.load(models.params).fonts]
    # A font's bold face is looked for beside it.
    beside = {one for font in named if font.is_file() for one in font.parent.iterdir() if is_font_file(one.name)}
    saliency = CanvasParams.load(models.params).saliency
    folders = [
        *map(models.folder, filter(models.has, MODEL_FOLDERS)),
        *([workspace / saliency.dinov2] if isinstance(saliency, Dinov2) else []),
    ]
    weights = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    small = {*beside, workspace / paths.CONVENTIONS, *(one for one in weights if one.stat().st_size <= _LARGEST_READ)}
    small.update(filter(None, [models.recommendation]), house.files if (house := House.at(workspace)) else ())
    # These are too large or too many to read in every run, so they count by their sizes and dates.
    others = {*weights, *(face.path for faces in installed_faces().values() for face in faces)} - small
    others.update(Path(layoutloop.__file__).parent.rglob("*.py"))
    stamps = [(one.name, (stat := one.stat()).st_size, stat.st_mtime_ns) for one in sorted(others)]
    libraries = sorted({one.name for place in sys.path for one in Path(place).glob("*.dist-info")})
    read = sorted(filter(Path.is_file, small))
    return _key([repr(read_params(models.params)), brand, ad, list(fonts), read, stamps, libraries], out)


def _key(content: object, out: Path) -> str:
    """A file counts by its bytes, and by the name that the listing gives it."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return [relative_name(value, out), value.read_bytes()]
        return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else vars(value)

    return hashlib.sha256(json.dumps(content, default=plain).encode()).hexdigest()[:32]
