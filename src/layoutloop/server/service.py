"""What the routes do, without HTTP. A designer is not safe to share between threads, so one thread calls it all."""

import dataclasses
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol

from layoutloop.errors import UserError
from layoutloop.export.bundles import exported
from layoutloop.export.drawing import missing_fonts, pixel_size
from layoutloop.inspection.faults import with_ids
from layoutloop.labeling.entries import Import
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.files import Kind
from layoutloop.layout.pictures import UnreadablePicture, open_picture
from layoutloop.layout.records import COPY_ROLES, TEXT, Brief, Layout, Role
from layoutloop.layout.samples import LabelSource
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.server import limits, schemas
from layoutloop.server.refusals import Refusal, blaming
from layoutloop.store import paths
from layoutloop.store.graph import Busy

if TYPE_CHECKING:
    from layoutloop.designer.designer import Designer


class Picks(Protocol):
    """Where picks are kept."""

    @property
    def is_learned_from(self) -> bool: ...

    def record(
        self, picked: Layout, others: Sequence[Layout], group: str | None, labelled_by: LabelSource
    ) -> Import: ...


@dataclasses.dataclass(frozen=True)
class Service:
    designer: "Designer"
    info: schemas.Info
    picks: Picks | None
    pick_token: str = dataclasses.field(default_factory=secrets.token_hex, repr=False)

    @classmethod
    def start(cls, designer: "Designer", picks: Picks | None = None) -> "Service":
        """Loads the evaluator and each domain's default model now, so that a run may replace their folders."""
        models = ModelSet.at(designer.workspace)
        known = models.manifest(paths.EVALUATOR)["tokens"]["labels"]
        for domain, labels in known.items():
            models.default_for(domain)  # fails now, if every request would
            brief = {"domain": domain, "canvas": {"width": 400, "height": 400}, "elements": [{"label": labels[0]}]}
            with suppress(UserError):  # this brief's own, after the models are loaded
                designer.generate(brief, candidates=1)
        info = schemas.Info(
            models=[name for name, one in LAYOUT_MODELS.items() if _can_sample(models, name)],
            domains={name: _classes(own, designer.rubric.conventions(name)) for name, own in known.items()},
            has_logo=bool(designer.brand.logos),
            picks="off" if picks is None else "learned" if picks.is_learned_from else "kept",
            body_bytes=limits.BODY_BYTES,
        )
        return cls(designer, info, picks)

    def generate(self, asked: schemas.GenerateRequest) -> schemas.Layouts:
        if asked.model is not None and asked.model not in self.info.models:
            raise Refusal.of_field("model", f"this server lacks it; use one of {', '.join(self.info.models)}")
        if asked.candidates is not None and asked.candidates < asked.keep:
            raise Refusal.of_field("candidates", "give at least as many as `keep`")
        like = None
        if asked.like is not None:
            with self._reading(Layout, asked.like, "like") as like:
                _decode(like)
        with self._reading(Brief, asked.brief, "brief") as brief:
            choices: dict[str, Any] = {"model": asked.model, "candidates": asked.candidates, "seed": asked.seed}
            layouts = self.designer.options(brief, asked.keep, like=like, **choices)
        return schemas.Layouts(layouts=[schemas.without_files(one, self.designer.fonts) for one in layouts])

    def refine(self, asked: schemas.RefineRequest) -> schemas.Layouts:
        with self._reading(Layout, asked.layout, "layout") as layout:
            return schemas.Layouts(layouts=[schemas.without_files(self.designer.refine(layout), self.designer.fonts)])

    def score(self, asked: schemas.ScoreRequest) -> schemas.ScoreOut:
        with self._reading(Layout, asked.layout, "layout") as layout:
            score = self.designer.score(layout, explain=asked.explain)
        listed = {"faults": with_ids(score.faults, layout), "factors": with_ids(score.factors, layout)}
        return schemas.ScoreOut.model_validate({"id": layout.id, **vars(score), **listed})

    def render(self, asked: schemas.RenderRequest) -> tuple[bytes, list[str]]:
        """The file, and the fonts that its styles name and this server lacks."""
        if asked.max_kb is not None and asked.format in ("svg", "pptx"):
            raise Refusal.of_field("max_kb", "it caps only png, jpeg and webp; leave it out")
        with self._reading(Layout, asked.layout, "layout") as layout:
            poster, missing = self.designer.finish(layout), missing_fonts(layout, self.designer.fonts)
            if asked.max_kb is None:
                return exported(poster, asked.format), missing
        with blaming("max_kb"):
            return exported(poster, asked.format, 1000 * asked.max_kb), missing

    def pick(self, asked: schemas.PickRequest) -> schemas.PickOut:
        assert self.picks is not None
        layouts: list[Layout] = []
        for field, given in [("picked", asked.picked), *((f"others.{n}", one) for n, one in enumerate(asked.others))]:
            with self._reading(Layout, given, field) as layout:
                if not layout.elements:
                    raise UserError("it has no elements, so there is nothing to judge")
                if layouts and _setting(layout) != _setting(layouts[0]):
                    raise UserError("its size or its domain is not the picked layout's; compare options of one brief")
                # What the evaluator cannot read would stop every later run.
                self.designer.score(layout)
                _decode(layout)
            layouts.append(layout)
        with blaming("others"):
            try:
                entry = self.picks.record(layouts[0], layouts[1:], asked.group, asked.labelled_by)
            except Busy as error:
                raise Refusal(429, str(error), None, {"Retry-After": "5"}) from error
        return schemas.PickOut(name=entry.name, pairs=len(entry.pairs))

    @contextmanager
    def _reading(self, kind: type[Kind], given: schemas.BriefIn, field: str) -> Iterator[Kind]:
        """Yields the library's record. Whatever the library refuses meanwhile is that field's fault."""
        try:
            with blaming(field, given.id):
                record = kind.model_validate(given.fields())
                if record.domain not in self.info.domains:
                    cure = f"use one of {', '.join(self.info.domains)}"
                    raise Refusal.of_field(f"{field}.domain", f"the models do not know it; {cure}")
                pixel_size(record.canvas)
                yield record
        except Refusal as refusal:
            if isinstance(refusal.__cause__, UnreadablePicture):
                _name_broken_picture(given, field)
            raise


def _decode(record: Brief) -> None:
    for picture in record.pictures:
        open_picture(picture)


def _name_broken_picture(given: schemas.BriefIn, field: str) -> None:
    """A picture may have a sound header, and still fail once its pixels are needed."""
    for key, picture in given.pictures.items():
        try:
            open_picture(picture)
        except UnreadablePicture as error:
            raise Refusal.of_field(f"{field}.{key}", schemas.unreadable(error)) from error


def _setting(layout: Layout) -> tuple[str, float, float]:
    return layout.domain, layout.canvas.width, layout.canvas.height


def _can_sample(models: ModelSet, name: str) -> bool:
    model = LAYOUT_MODELS[name]
    return models.has(model.folder) and "skipped" not in models.manifest(model.folder)


def _classes(labels: Sequence[str], conventions: Conventions) -> dict[Role, str]:
    """The class that has each role. Copy without a class of its own takes that of other copy."""
    frequent_first = [label for label in dict.fromkeys((*conventions.roles, *labels)) if label in labels]
    own: dict[Role, str] = {conventions.role_of(label): label for label in reversed(frequent_first)}
    usual = TEXT if TEXT in labels else next((own[role] for role in ("body", *COPY_ROLES) if role in own), None)
    return (dict.fromkeys(COPY_ROLES, usual) if usual else {}) | own
