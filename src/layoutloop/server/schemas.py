"""The API's requests and answers. A request's records are the library's, with limits, and with no paths."""

import math
from collections.abc import Iterable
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

from layoutloop.export.drawing import INSTALLED, SIDES
from layoutloop.layout.data_uris import from_data_uri, is_data_uri
from layoutloop.layout.pictures import UnreadablePicture, picture_bytes, picture_format, stored_size
from layoutloop.layout.records import (
    POSTER,
    Anchor,
    Element,
    HexColour,
    Layout,
    Look,
    Outline,
    PictureField,
    Relation,
    Role,
    Style,
    is_font_file,
)
from layoutloop.layout.samples import LabelSource
from layoutloop.server import limits

FileFormat = Literal["png", "jpeg", "webp", "svg", "pptx"]

TOO_MUCH_TYPE = "its text would cover the largest canvas many times over; give its style a smaller `size`"


def _content(value: object) -> bytes:
    if not is_data_uri(value):
        raise ValueError("must be a data URI, as in data:image/png;base64,...; the server reads no file and no URL")
    return from_data_uri(str(value))


def _picture(value: object) -> bytes:
    """Reads only the picture's header."""
    content = _content(value)
    try:
        name = picture_format(content)
    except UnreadablePicture as error:
        raise ValueError(unreadable(error)) from None
    if name not in limits.PICTURE_FORMATS:
        raise ValueError(f"the server reads no {name} picture; save it as PNG or JPEG")
    return content


def unreadable(error: UnreadablePicture) -> str:
    return f"cannot read the picture ({error.cause}); {error.advice}"


def _require_few_pixels(pictures: Iterable[bytes | None]) -> None:
    if sum(math.prod(stored_size(one)) for one in pictures if one) > limits.PICTURE_PIXELS:
        raise ValueError(f"its pictures have over {limits.PICTURE_PIXELS:,} pixels in all; scale them down")


def _require_small_canvas(sides: tuple[float, float]) -> None:
    if math.prod(sides) > limits.CANVAS_PIXELS:
        raise ValueError(f"it has over {limits.CANVAS_PIXELS:,} pixels; give a smaller `width` and `height`")


def _family(name: str) -> str:
    if is_font_file(name.strip()):
        raise ValueError("must name a font by its family; the server reads no file")
    return name


def _with_families(style: Style) -> Style:
    for name in (style.font or "", *(style.fallback or ())):
        _family(name)
    return style


DataUri = Annotated[
    bytes,
    PlainValidator(_picture),
    WithJsonSchema({"type": "string", "format": "data-uri", "description": "As in `data:image/png;base64,...`."}),
]
Name = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_LENGTH)]
Text = Annotated[str, StringConstraints(max_length=limits.TEXT_LENGTH)]
Family = Annotated[Name, AfterValidator(_family)]
StyleIn = Annotated[Style, AfterValidator(_with_families)]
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
    guide: Annotated[tuple[Side, Side], Strict(False)] | None = None

    @model_validator(mode="after")
    def _has_a_size_within_limits(self) -> Self:
        if self.width is not None and self.height is not None:
            sides = self.width, self.height
        elif self.width is None and self.height is None and self.image is not None:
            sides = stored_size(self.image)
        else:
            raise ValueError("give both `width` and `height`, or only an `image`")
        _require_small_canvas(sides)
        return self


class ElementIn(Part):
    """In a brief, a `box` locks its place and size, and a `size` only its size."""

    id: Name | None = None
    label: Name
    role: Role | None = None
    box: Box | None = None
    size: Annotated[tuple[Side, Side], Strict(False)] | None = None
    text: Text | None = None
    image: DataUri | None = None
    optional: bool | None = None
    focus: Box | None = None
    faces: Boxes | None = None
    style: StyleIn | None = None
    guide: Box | None = None

    @model_validator(mode="after")
    def _type_is_within_limits(self) -> Self:
        if ((self.style and self.style.size) or 0) ** 2 * len(self.text or "") > limits.TYPE_PIXELS:
            raise ValueError(TOO_MUCH_TYPE)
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
    left_out: Annotated[list[str], Field(max_length=limits.LAYERS)] = []
    made_by: Name | None = None

    @property
    def pictures(self) -> dict[str, bytes]:
        """By their dotted keys."""
        found = {"canvas.image": self.canvas.image, "canvas.saliency": self.canvas.saliency}
        found |= {f"elements.{place}.image": one.image for place, one in enumerate(self.elements)}
        return {key: picture for key, picture in found.items() if picture is not None}

    @model_validator(mode="after")
    def _pictures_are_within_limits(self) -> Self:
        _require_few_pixels(self.pictures.values())
        return self

    def fields(self) -> dict[str, object]:
        """For the library's record, in which a picture is its bytes."""
        return dict(self) | {"canvas": dict(self.canvas), "elements": [dict(one) for one in self.elements]}


class LayoutIn(BriefIn):
    elements: Annotated[list[PlacedElementIn], Field(max_length=limits.LAYERS)] = []  # type: ignore[assignment]

    @property
    def is_light(self) -> bool:
        return 0 < (self.canvas.width or 0) * (self.canvas.height or 0) <= limits.LIGHT_PIXELS


_EXAMPLE_CANVAS = {"width": 600, "height": 400}
_EXAMPLE_TEXT = {"id": "head", "label": "text", "role": "headline", "text": "Spring sale"}
_EXAMPLE_BRIEF = {"canvas": _EXAMPLE_CANVAS, "elements": [_EXAMPLE_TEXT]}
_EXAMPLE_LAYOUT = {"canvas": _EXAMPLE_CANVAS, "elements": [_EXAMPLE_TEXT | {"box": [40, 40, 400, 80]}]}
GivenLayout = Annotated[LayoutIn, Field(examples=[_EXAMPLE_LAYOUT])]


class GenerateRequest(Part):
    brief: BriefIn = Field(examples=[_EXAMPLE_BRIEF])
    keep: int = Field(1, ge=1, le=limits.OPTIONS, description="Distinct options. A brief may leave fewer.")
    seed: int = Field(0, ge=0, lt=2**32)
    model: Name | None = Field(None, description="One of the `models` that `/v1/info` lists.")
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
    replaces: Name | None = Field(None, description="The name of an earlier pick, which is withdrawn.")


class Content(Part):
    """With neither a `text` nor an `image`, its element is taken out."""

    role: Role
    text: Text | None = None
    image: DataUri | None = None


class Change(Part):
    """Only the keys of the `style` that are given change. Its `crop` moves a photograph within its frame."""

    box: Annotated[tuple[Place, Place, Side, Side], Strict(False)] | None = None
    style: StyleIn | None = None


class Kit(Part):
    """The `headline_font` is the price's too. Of the two logos, the one that shows better on the ground is taken."""

    ground: HexColour | None = None
    ink: HexColour | None = None
    accent: HexColour | None = None
    headline_font: Family | None = None
    font: Family | None = None
    logo: DataUri | None = None
    light_logo: DataUri | None = None
    anchor: Anchor | None = None


class EditRequest(Part):
    """The `changes` are made first, then the `kit` is applied, and then the `contents`. Keys are elements' ids."""

    layout: LayoutIn | None = Field(None, examples=[_EXAMPLE_LAYOUT], description="By default, the `ad`.")
    ad: LayoutIn | None = Field(None, description="That the layout came from. What it does itself is no fault.")
    size: Annotated[tuple[CanvasSide, CanvasSide], Strict(False)] | None = None
    changes: dict[Name, Change] = Field({}, max_length=limits.ELEMENTS)
    kit: Kit = Kit()
    contents: dict[Name, Content] = Field({}, max_length=limits.LAYERS)
    locked: list[Name] = Field([], max_length=limits.LAYERS, description="No other element pushes these aside.")

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if not (self.layout or self.ad):
            raise ValueError("give a `layout` or an `ad`")
        _require_few_pixels([self.kit.logo, self.kit.light_logo, *(one.image for one in self.contents.values())])
        _require_small_canvas(self.size or (0, 0))
        return self

    @property
    def is_light(self) -> bool:
        """A new picture or a new size needs a new crop, and so the picture's subject."""
        design = self.layout or self.ad
        if not design or any(one.image for one in self.contents.values()):
            return False
        return design.is_light and self.size in (None, (design.canvas.width, design.canvas.height))


class PictureRequest(Part):
    image: DataUri

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        _require_few_pixels([self.image])
        return self


class Upload(Part):
    name: Name = Field(description="The file's, with its suffix.")
    file: Annotated[bytes, PlainValidator(_content), WithJsonSchema({"type": "string", "format": "data-uri"})]


class FeedRequest(Upload):
    """Both are by elements' ids, and name columns in braces, as in `Now {price}`."""

    texts: dict[Name, Content] = Field({}, max_length=limits.ELEMENTS)
    pictures: dict[Name, Text] = Field({}, max_length=limits.ELEMENTS)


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


class Edited(BaseModel):
    layout: Layout
    preview: PictureField = Field(description="The poster, as a JPEG.")
    faults: list[FaultOut]
    kit: dict[str, str] = Field(description="The colours and the fonts that it has.")


class PictureOut(BaseModel):
    image: PictureField = Field(description="In a format that browsers show, and scaled down if it is large.")
    is_cutout: bool


class AdOut(BaseModel):
    layout: Layout
    remarks: list[str] = Field(description="What could not be read.")


class Row(BaseModel):
    line: int
    id: str | None
    key: str = Field(description="It stays the same while the row's cells do, wherever the row stands.")
    cells: dict[str, str] = Field(description="By the elements' ids: their copy, or their pictures' file names.")
    errors: dict[str, str]


class FeedOut(BaseModel):
    columns: list[str]
    rows: list[Row]


class Info(BaseModel):
    models: list[str] = Field(description="Those that `model` can name.")
    domains: dict[str, dict[Role, str]] = Field(description="For each domain, the class to use for each role.")
    has_logo: bool = Field(description="Whether the server's brand kit gives a brief its logo.")
    brand: dict[str, str] | None = Field(description="The colours, fonts and logo of its kit or its learned brand.")
    looks: list[str] = Field(description="Those that `canvas.look.name` can name.")
    fonts: list[str] = Field(description="The families that it has.")
    picks: Literal["off", "kept", "learned"] = Field(description="`kept` picks are journalled, but no run uses them.")
    body_bytes: int = Field(description="The most that a request may have.")
    workers: int = Field(1, description="How many heavy requests it works on at once.")


def without_files(layout: Layout) -> Layout:
    """A brand kit's logo and fonts are files on the server. The logo goes inside, and a font goes by its family."""

    def family(name: str) -> str:
        return found[0].family if is_font_file(name) and (found := INSTALLED.family(name)) else name

    def portable(one: Element) -> Element:
        style = one.style
        if style and style.font:
            names = {"font": family(style.font), "fallback": style.fallback and tuple(map(family, style.fallback))}
            style = style.model_copy(update=names)
        return one.model_copy(update={"image": one.image and picture_bytes(one.image), "style": style})

    return layout.model_copy(update={"elements": tuple(map(portable, layout.elements))})
