"""What the routes do, without HTTP. A designer is not safe to share between threads, so each process has its own."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from layoutloop.adapting.canvases import canvas_photo, on_canvas, photos_of
from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import restyled, style_of
from layoutloop.adapting.template import named, survey_in, with_fonts
from layoutloop.designer.designer import Designer
from layoutloop.designer.propose import GRID
from layoutloop.errors import UserError
from layoutloop.export.bundles import exported
from layoutloop.export.drawing import missing_fonts, pixel_size
from layoutloop.export.faces import faces_in, installed_faces
from layoutloop.inspection.faults import with_ids
from layoutloop.kit.brand import NO_BRAND
from layoutloop.kit.looks import LOOKS
from layoutloop.labeling.entries import Import
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.data_uris import to_data_uri
from layoutloop.layout.files import Kind
from layoutloop.layout.pictures import UnreadablePicture, open_picture, picture_bytes, picture_format
from layoutloop.layout.records import COPY_ROLES, PHOTO, POSTER, TEXT, Brief, Canvas, Layout, Role, is_font_file
from layoutloop.layout.samples import Fault, LabelSource
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.server import editing, limits, schemas, uploads
from layoutloop.server.refusals import Refusal, blaming
from layoutloop.store import paths
from layoutloop.store.graph import Busy

_MOST_ENLARGED = 4


class Picks(Protocol):
    """Where picks are kept."""

    @property
    def is_learned_from(self) -> bool: ...

    def record(
        self,
        picked: Layout,
        others: Sequence[Layout],
        group: str | None,
        labelled_by: LabelSource,
        replaces: str | None,
    ) -> Import: ...


@dataclasses.dataclass(frozen=True)
class Service:
    """`typed_fonts` are those that its designer was loaded with."""

    designer: Designer
    picks: Picks | None = None
    typed_fonts: Sequence[str] = ()

    def load_evaluator(self) -> None:
        """At the start, so that a run may replace its folder."""
        _ = self._domains, self._font_files, self.designer.scorer.evaluator

    def load_models(self) -> schemas.Info:
        """The evaluator, and each domain's default model."""
        designer, house, brand = self.designer, self.designer.house, None
        self.load_evaluator()
        for domain, classes in self._domains.items():
            self._models.default_for(domain)  # fails now, if every request would
            copy = [
                {"label": classes[role], "role": role, "text": "Sale"} for role in COPY_ROLES[:2] if role in classes
            ]
            brief = {"domain": domain, "canvas": {"width": 600, "height": 600}, "elements": copy}
            with suppress(UserError):  # this brief's own, after the models are loaded
                made = designer.generate(brief, candidates=1)
                made = schemas.without_files(house.edited(next(iter(house.looks.values()))[0]) if house else made)
                if domain == POSTER and designer.brand is not NO_BRAND:
                    logo = next((one.image for one in made.elements if one.role == "logo"), None)
                    brand = _kit_of(made) | ({"image": to_data_uri(picture_bytes(logo))} if logo else {})
        families = {face.typeface for faces in installed_faces().values() for face in faces if not face.has_colour}
        return schemas.Info(
            models=self._samplers,
            domains=self._domains,
            has_logo=bool(designer.brand.logos),
            brand=brand,
            looks=list(house.looks if house else LOOKS),
            fonts=sorted({*families, *self._font_files}),
            picks="off" if self.picks is None else "learned" if self.picks.is_learned_from else "kept",
            body_bytes=limits.BODY_BYTES,
        )

    @cached_property
    def _models(self) -> ModelSet:
        return ModelSet.at(self.designer.workspace)

    @cached_property
    def _samplers(self) -> list[str]:
        folders = ((name, one.folder) for name, one in LAYOUT_MODELS.items() if self._models.has(one.folder))
        return [*(name for name, folder in folders if "skipped" not in self._models.manifest(folder)), GRID]

    @cached_property
    def _domains(self) -> dict[str, dict[Role, str]]:
        known = self._models.manifest(paths.EVALUATOR)["tokens"]["labels"]
        return {name: _classes(labels, self.designer.rubric.conventions(name)) for name, labels in known.items()}

    @cached_property
    def _font_files(self) -> dict[str, str]:
        """By their families, which is how a request names them."""
        designer = self.designer
        own = (*self.typed_fonts, *designer.brand.fonts.values(), *(designer.house.files if designer.house else ()))
        files = [Path(one).expanduser().absolute() for one in own]
        files += [designer.workspace / Path(one).expanduser() for one in designer.params.fonts]
        return {face.family: str(one) for one in files[::-1] if is_font_file(one.name) for face in faces_in(one)[:1]}

    @cached_property
    def _survey_for_ads(self) -> Survey:
        return survey_in(self.designer.workspace)

    def generate(self, asked: schemas.GenerateRequest) -> schemas.Layouts:
        if asked.model is not None and asked.model not in self._samplers:
            raise Refusal.of_field("model", f"this server lacks it; use one of {', '.join(self._samplers)}")
        if asked.candidates is not None and asked.candidates < asked.keep:
            raise Refusal.of_field("candidates", "give at least as many as `keep`")
        like = None
        if asked.like is not None:
            with self._reading(Layout, asked.like, "like") as like:
                _decode(like)
        with self._reading(Brief, asked.brief, "brief") as brief:
            choices: dict[str, Any] = {"model": asked.model, "candidates": asked.candidates, "seed": asked.seed}
            layouts = self.designer.options(brief, asked.keep, like=like, **choices)
        return schemas.Layouts(layouts=list(map(schemas.without_files, layouts)))

    def refine(self, asked: schemas.RefineRequest) -> schemas.Layouts:
        with self._reading(Layout, asked.layout, "layout") as layout:
            return schemas.Layouts(layouts=[schemas.without_files(self.designer.refine(layout))])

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
            layout = self._dressed(layout)
            poster, missing = self.designer.finish(layout), missing_fonts(layout, self.designer.fonts)
            if asked.max_kb is None:
                return exported(poster, asked.format), missing
        with blaming("max_kb"):
            return exported(poster, asked.format, 1000 * asked.max_kb), missing

    def _dressed(self, layout: Layout) -> Layout:
        return with_fonts(self.designer.dress(layout), list(self._font_files.values()))

    def edit(self, asked: schemas.EditRequest) -> schemas.Edited:
        template = None
        if asked.ad:
            with self._reading(Layout, asked.ad, "ad") as ad:
                template = editing.Ad(self._dressed(ad), self._survey_for_ads)
        given = asked.layout or asked.ad
        assert given is not None
        with self._reading(Layout, given, "layout" if asked.layout else "ad") as layout:
            layout = self._edited(self._dressed(layout), asked, template)
            faults = [*template.faults_of(layout)] if template else self.designer.faults(layout)
            preview, result = exported(self.designer.finish(layout), "jpeg"), schemas.without_files(layout)
            found = with_ids([*faults, *_blurs(layout)], layout)
        return schemas.Edited(layout=result, preview=preview, faults=found, kit=_kit_of(result))

    def _edited(self, layout: Layout, asked: schemas.EditRequest, ad: editing.Ad | None) -> Layout:
        """Meanwhile the canvas's picture is an element like any other, with the id `photo`."""
        canvas, surveyor, brand = layout.canvas, self.designer.surveyor, self.designer.brand
        if is_on_canvas := bool(canvas.image and PHOTO not in (one.id for one in layout.elements)):
            layer = min([0, *(one.layer for one in layout.elements)]) - 1
            photo = restyled(canvas_photo(canvas, fills=True), fit="cover", layer=layer)
            own = {"elements": (photo.model_copy(update={"id": PHOTO}), *layout.elements)}
            layout = layout.model_copy(update=own | {"canvas": canvas.model_copy(update={"image": None})})
        design = named(layout)
        for name, change in asked.changes.items():
            if name not in (one.id for one in design.elements):
                raise Refusal.of_field("changes", f"the layout has no element with the id {name!r}")
            if change.style and (file := self._font_files.get(change.style.font or "")):
                change = change.model_copy(update={"style": change.style.model_copy(update={"font": file})})
            design = editing.changed(design, name, change, asked.locked)
        if any((style_of(one).size or 0) ** 2 * len(one.text or "") > limits.TYPE_PIXELS for one in design.elements):
            raise Refusal.of_field("changes", schemas.TOO_MUCH_TYPE)
        with blaming("kit"):
            design = editing.in_kit(design, asked.kit, self._font_files)
        size = Canvas(width=asked.size[0], height=asked.size[1]) if asked.size else design.canvas
        is_resized = (size.width, size.height) != (canvas.width, canvas.height)
        zones = brand.on(size).keep_clear if is_resized else canvas.keep_clear
        if asked.contents or is_resized:
            survey = self._survey_for_ads if ad else surveyor.survey_of(canvas)
            bare = Canvas(width=size.width, height=size.height, keep_clear=zones if is_resized else None)
            with blaming("contents"):
                locked = () if is_resized else asked.locked
                design = ad.with_badges(design, asked.contents, locked) if ad else design
                design = editing.refilled(design, asked.contents, bare, survey, locked, is_ad=bool(ad))
            design = editing.in_kit(design, schemas.Kit(font=asked.kit.font), self._font_files)  # for copy that is new
        if asked.kit.anchor:
            design = editing.with_logo_at(design, asked.kit.anchor, brand.margin_on(size), asked.locked)
        design = design.model_copy(update={"canvas": design.canvas.model_copy(update={"keep_clear": zones})})
        if not (is_on_canvas and (photo := design.elements[0]).id == PHOTO and style_of(photo).fit == "cover"):
            return design
        seen = {key: getattr(canvas, key) for key in ("saliency", "saliency_method", "focus", "faces")}
        pictured = {"image": photo.image, **(seen if photo.image == canvas.image else {})}
        return on_canvas(design, 0, surveyor.surveyed(design.canvas.model_copy(update=pictured)))

    def picture(self, asked: schemas.PictureRequest) -> schemas.PictureOut:
        try:
            return uploads.picture(asked.image)
        except UnreadablePicture as error:
            raise Refusal.of_field("image", schemas.unreadable(error)) from error

    def ad(self, asked: schemas.Upload) -> schemas.AdOut:
        with blaming("file"):
            layout, remarks = uploads.ad(asked)
            sent = layout.model_dump_json(exclude_none=True)
            schemas.LayoutIn.model_validate_json(sent)
            if len(sent) > limits.BODY_BYTES / 3:  # an edit may have it twice, and a new picture
                raise UserError(f"{asked.name} has over {limits.BODY_BYTES // 4:,} bytes of pictures; scale them down")
        found = [one for one in remarks if not any(family in one for family in self._font_files)]
        return schemas.AdOut(layout=layout, remarks=found)

    def feed(self, asked: schemas.FeedRequest) -> schemas.FeedOut:
        with blaming("file"):
            return uploads.feed(asked)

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
                entry = self.picks.record(layouts[0], layouts[1:], asked.group, asked.labelled_by, asked.replaces)
            except Busy as error:
                raise Refusal(429, str(error), None, {"Retry-After": "5"}) from error
        return schemas.PickOut(name=entry.name, pairs=len(entry.pairs))

    @contextmanager
    def _reading(self, kind: type[Kind], given: schemas.BriefIn, field: str) -> Iterator[Kind]:
        """Yields the library's record. Whatever the library refuses meanwhile is that field's fault."""
        try:
            with blaming(field, given.id):
                record = kind.model_validate(given.fields())
                if record.domain not in self._domains and field != "ad":
                    cure = f"use one of {', '.join(self._domains)}"
                    raise Refusal.of_field(f"{field}.domain", f"the models do not know it; {cure}")
                pixel_size(record.canvas)
                yield record
        except Refusal as refusal:
            if isinstance(refusal.__cause__, UnreadablePicture):
                _name_broken_picture(given, field)
            raise


def _kit_of(design: Layout) -> dict[str, str]:
    return editing.kit_of(design).model_dump(exclude_none=True)


def _blurs(layout: Layout) -> Iterator[Fault]:
    for photo in photos_of(layout):
        crop, is_drawing = style_of(photo).crop, picture_format(photo.image or b"") == "SVG"
        if crop and photo.box and _MOST_ENLARGED * crop[2] < photo.box[2] and not is_drawing:
            yield Fault("blurred", (), "the picture is too small for this size, and is blurred")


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


def _classes(labels: Sequence[str], conventions: Conventions) -> dict[Role, str]:
    """The class that has each role. Copy without a class of its own takes that of other copy."""
    frequent_first = [label for label in dict.fromkeys((*conventions.roles, *labels)) if label in labels]
    own: dict[Role, str] = {conventions.role_of(label): label for label in reversed(frequent_first)}
    usual = TEXT if TEXT in labels else next((own[role] for role in ("body", *COPY_ROLES) if role in own), None)
    return (dict.fromkeys(COPY_ROLES, usual) if usual else {}) | own
