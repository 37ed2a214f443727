"""The API's requests and answers. A request's records are the library's, with limits, and with no paths."""

import math
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    Strict,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from layoutloop.export.drawing import SIDES
from layoutloop.export.fonts import Fonts
from layoutloop.layout.data_uris import from_data_uri, is_data_uri
from layoutloop.layout.pictures import UnreadablePicture, picture_bytes, picture_format, stored_size
from layoutloop.layout.records import POSTER, Element, Layout, Look, Outline, Relation, Role, Style, is_font_file
from layoutloop.layout.samples import LabelSource
from layoutloop.models import LAYOUT_MODELS
from layoutloop.server import limits

FileFormat = Literal["png", "jpeg", "webp", "svg", "pptx"]


def _picture(value: object) -> bytes:
    """Reads only the picture's header."""
    if not is_data_uri(value):
        raise ValueError("must be a data URI, as in data:image/png;base64,...; the server reads no file and no URL")
    content = from_data_uri(str(value))
    try:
        name = picture_format(content)
    except UnreadablePicture as error:
        raise ValueError(unreadable(error)) from None
    if name not in limits.PICTURE_FORMATS:
        raise ValueError(f"the server reads no {name} picture; save it as PNG or JPEG")
    return content


def unreadable(error: UnreadablePicture) -> str:
    return f"cannot read the picture ({error.cause}); {error.advice}"


def _known_model(name: str) -> str:
    if name not in LAYOUT_MODELS:
        raise ValueError(f"use one of {', '.join(LAYOUT_MODELS)}")
    return name


DataUri = Annotated[
    bytes,
    PlainValidator(_picture),
    WithJsonSchema({"type": "string", "format": "data-uri", "description": "As in `data:image/png;base64,...`."}),
]
Name = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_LENGTH)]
Place = Annotated[float, Field(ge=-limits.COORDINATE, le=limits.COORDINATE)]
Extent = Annotated[float, Field(ge=0, le=limits.COORDINATE)]
Side = Annotated[float, Field(ge=1, le=limits.COORDINATE)]
CanvasSide = Annotated[float, Field(ge=SIDES[0], le=SIDES[1])]
Box = Annotated[tuple[Place, Place, Extent, Extent], Strict(False), Field(description="Left, top, width and height.")]
Boxes = Annotated[list[Box], Field(max_length=limits.ZONES)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class CanvasIn(Part):
    """Without `width` and `height`, it has the size of its `image`."""

    width: CanvasSide | None = None
    height: CanvasSide | None = None
    image: DataUri | None = None
    saliency: DataUri | None = None
    image_method: Name | None = None
    saliency_method: Name | None = None
    keep_clear: Boxes | None = None
    focus: Box | None = None
    faces: Boxes | None = None
    photo: Box | None = None
    frame: Box | None = None
    crop: Box | None = None
    backdrop: Name | None = None
    border: Outline | None = None
    look: Look | None = None
    dpi: Annotated[float, Field(ge=10, le=2400)] | None = None

    @model_validator(mode="after")
    def _has_a_size_within_limits(self) -> Self:
        if self.width is not None and self.height is not None:
            sides = self.width, self.height
        elif self.width is None and self.height is None and self.image is not None:
            sides = stored_size(self.image)
        else:
            raise ValueError("give both `width` and `height`, or only an `image`")
        if math.prod(sides) > limits.CANVAS_PIXELS:
            raise ValueError(f"it has over {limits.CANVAS_PIXELS:,} pixels; give a smaller `width` and `height`")
        return self


class ElementIn(Part):
    """In a brief, a `box` locks its place and size, and a `size` only its size."""

    id: Name | None = None
    label: Name
    role: Role | None = None
    box: Box | None = None
    size: Annotated[tuple[Side, Side], Strict(False)] | None = None
    text: Annotated[str, StringConstraints(max_length=limits.TEXT_LENGTH)] | None = None
    image: DataUri | None = None
    optional: bool | None = None
    focus: Box | None = None
    faces: Boxes | None = None
    style: Style | None = None

    @model_validator(mode="after")
    def _style_is_within_limits(self) -> Self:
        if style := self.style:
            if any(map(is_font_file, (style.font or "", *(style.fallback or ())))):
                raise ValueError("its style must name a font by its family; the server reads no file")
            if (style.size or 0) ** 2 * len(self.text or "") > limits.TYPE_PIXELS:
                raise ValueError(
                    "its text would cover the largest canvas many times over; give its style a smaller `size`"
                )
        return self


class PlacedElementIn(ElementIn):
    box: Box


class BriefIn(Part):
    id: Name | None = None
    domain: Name = POSTER
    canvas: CanvasIn
    elements: Annotated[list[ElementIn], Field(max_length=limits.ELEMENTS)] = []
    relations: Annotated[list[Relation], Field(max_length=limits.RELATIONS)] = []
    complete: bool = False
    left_out: Annotated[list[str], Field(max_length=limits.ELEMENTS)] = []
    made_by: Name | None = None

    @property
    def pictures(self) -> dict[str, bytes]:
        """By their dotted keys."""
        found = {"canvas.image": self.canvas.image, "canvas.saliency": self.canvas.saliency}
        found |= {f"elements.{place}.image": one.image for place, one in enumerate(self.elements)}
        return {key: picture for key, picture in found.items() if picture is not None}

    @model_validator(mode="after")
    def _pictures_are_within_limits(self) -> Self:
        if sum(math.prod(stored_size(one)) for one in self.pictures.values()) > limits.PICTURE_PIXELS:
            raise ValueError(f"its pictures have over {limits.PICTURE_PIXELS:,} pixels in all; scale them down")
        return self

    def fields(self) -> dict[str, object]:
        """For the library's record, in which a picture is its bytes."""
        return dict(self) | {"canvas": dict(self.canvas), "elements": [dict(one) for one in self.elements]}


class LayoutIn(BriefIn):
    elements: Annotated[list[PlacedElementIn], Field(max_length=limits.ELEMENTS)] = []  # type: ignore[assignment]


_EXAMPLE_CANVAS = {"width": 600, "height": 400}
_EXAMPLE_TEXT = {"id": "head", "label": "text", "role": "headline", "text": "Spring sale"}
_EXAMPLE_BRIEF = {"canvas": _EXAMPLE_CANVAS, "elements": [_EXAMPLE_TEXT]}
_EXAMPLE_LAYOUT = {"canvas": _EXAMPLE_CANVAS, "elements": [_EXAMPLE_TEXT | {"box": [40, 40, 400, 80]}]}
GivenLayout = Annotated[LayoutIn, Field(examples=[_EXAMPLE_LAYOUT])]


class GenerateRequest(Part):
    brief: BriefIn = Field(examples=[_EXAMPLE_BRIEF])
    keep: int = Field(1, ge=1, le=limits.OPTIONS, description="Distinct options. A brief may leave fewer.")
    seed: int = Field(0, ge=0, lt=2**32)
    model: (
        Annotated[str, AfterValidator(_known_model), WithJsonSchema({"type": "string", "enum": [*LAYOUT_MODELS]})]
        | None
    ) = None
    candidates: int | None = Field(None, ge=1, le=limits.CANDIDATES, description="To sample: at least `keep`.")
    like: LayoutIn | None = Field(None, description="An earlier layout of the same size, to change little.")


class RefineRequest(Part):
    layout: GivenLayout


class ScoreRequest(Part):
    layout: GivenLayout
    explain: bool = Field(False, description="Adds the reasons, in four steps.")


class RenderRequest(Part):
    layout: GivenLayout
    format: FileFormat = "png"
    max_kb: int | None = Field(None, ge=1, le=1_000_000, description="Caps a PNG, JPEG or WebP file.")


class PickRequest(Part):
    picked: GivenLayout
    others: list[LayoutIn] = Field(
        min_length=1, max_length=limits.OPTIONS - 1, description="Those that were shown too."
    )
    group: Name | None = Field(None, description="Picks that share it are never in different splits.")
    labelled_by: LabelSource = Field("human", description="A program that picks says `rules` or `model`.")


class Layouts(BaseModel):
    """The best first. Their pictures are data URIs, so each can be sent back as it is."""

    layouts: list[Layout]


class Concerning(BaseModel):
    elements: list[int] = Field(description="Their places in the layout's list.")
    ids: list[str | None]


class FaultOut(Concerning):
    kind: str
    reason: str


class FactorOut(Concerning):
    property: str
    value: float | None
    effect: float = Field(description="On the reward's log-odds.")


class ScoreOut(BaseModel):
    id: str | None
    reward: float = Field(description="The evaluator's probability that the layout is qualified.")
    qualified: bool = Field(description="The reward is 0.5 or more, and it has no hard fault.")
    faults: list[FaultOut]
    factors: list[FactorOut]
    reasoning: dict[str, str] | None
    prose: dict[str, str] | None = Field(description="The evaluator's own, if a teacher taught it and it agrees.")


class PickOut(BaseModel):
    name: str = Field(description="`layoutloop labels withdraw` takes it.")
    pairs: int


class Info(BaseModel):
    models: list[str] = Field(description="Those that `model` can name.")
    domains: dict[str, dict[Role, str]] = Field(description="For each domain, the class to use for each role.")
    has_logo: bool = Field(description="Whether the server's brand kit gives a brief its logo.")
    picks: Literal["off", "kept", "learned"] = Field(description="`kept` picks are journalled, but no run uses them.")
    body_bytes: int = Field(description="The most that a request may have.")


def without_files(layout: Layout, fonts: Fonts) -> Layout:
    """A brand kit's logo and fonts are files on the server. The logo goes inside, and a font goes by its family."""

    def family(name: str) -> str:
        return found[0].family if is_font_file(name) and (found := fonts.family(name)) else name

    def portable(one: Element) -> Element:
        style = one.style
        if style and style.font:
            names = {"font": family(style.font), "fallback": style.fallback and tuple(map(family, style.fallback))}
            style = style.model_copy(update=names)
        return one.model_copy(update={"image": one.image and picture_bytes(one.image), "style": style})

    return layout.model_copy(update={"elements": tuple(map(portable, layout.elements))})
