"""Briefs and layouts. A box is [left, top, width, height] in canvas pixels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from layoutloop.layout.data_uris import from_data_uri, is_data_uri, to_data_uri
from layoutloop.layout.pictures import Picture, picture_size

Task = Literal["BFEF", "BCEF", "BFEC", "BCEC"]
TASKS: tuple[Task, ...] = get_args(Task)

POSTER, DOCUMENT = "poster", "document"
TEXT, UNDERLAY, PHOTO = "text", "underlay", "photo"
FINISHED = "finished"
FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2")
LARGEST_TYPE = 10_000

Role = Literal[
    "headline",
    "subline",
    "body",
    "price",
    "button",
    "small_print",
    "logo",
    "picture",
    "photo",
    "container",
    "ornament",
]
# In the order in which a poster is read.
COPY_ROLES: tuple[Role, ...] = ("headline", "subline", "body", "price", "button", "small_print")
# Of the public data sets' classes. Any other is an ornament, until its domain's conventions say more.
CLASS_ROLES: dict[str, Role] = {
    **{TEXT: "body", "title": "headline", UNDERLAY: "container", "logo": "logo", "embellishment": "ornament"},
    **dict.fromkeys(("product", "figure", "table", "list"), "picture"),
}

Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Extent = Annotated[float, Field(ge=0)]
Side = Annotated[float, Field(gt=0)]
Box = tuple[float, float, Extent, Extent]
HexColour = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, pattern="^#[0-9a-fA-F]{6}$")]
Anchor = Literal["top_left", "top", "top_right", "bottom_left", "bottom", "bottom_right"]
CORNERS: tuple[Anchor, ...] = ("top_left", "top_right", "bottom_left", "bottom_right")
Align = Literal["left", "centre", "right"]
Part = Literal["left", "right", "top", "bottom"]


def picture_path(folder: Path, given: str | Path) -> Path:
    return folder / str(given).replace("\\", "/")


def _locate(value: object, info: ValidationInfo) -> Picture:
    if isinstance(value, bytes):
        return value
    if not isinstance(value, str | Path):
        raise ValueError("must be the path of a picture, or a data URI")
    if is_data_uri(value):
        return from_data_uri(str(value))
    return picture_path(Path((info.context or {}).get("folder", "")), value)


def _as_text(picture: Picture) -> str:
    return to_data_uri(picture) if isinstance(picture, bytes) else str(picture)


PictureField = Annotated[Picture, PlainValidator(_locate), PlainSerializer(_as_text, when_used="json")]


class Record(BaseModel):
    # Measuring a text also refuses half a surrogate pair, which JSON can hold and Parquet cannot.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, str_max_length=100_000
    )


class Outline(Record):
    """A line along a shape's edge, half inside it and half outside."""

    colour: HexColour
    width: Annotated[float, Field(ge=0, le=1000)] = 1


def _four_sides(given: object) -> object:
    return (given,) * 4 if isinstance(given, int | float | str) else given


def is_font_file(name: str) -> bool:
    return name.lower().endswith(FONT_SUFFIXES)


def _locate_font(name: str, info: ValidationInfo) -> str:
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name)  # warnings print it, and a terminal obeys such characters
    folder = (info.context or {}).get("folder")
    return str(picture_path(Path(folder), name).absolute()) if folder is not None and is_font_file(name) else name


Length = Annotated[float, Field(ge=-(10**6), le=10**6)]
Span = Annotated[float, Field(ge=0.001, le=10**6)]
Window = tuple[Length, Length, Span, Span]
Sides = Annotated[tuple[Length, Length, Length, Length], BeforeValidator(_four_sides)]
LayerNumber = Annotated[int, Field(ge=-(10**6), le=10**6)]
FontName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000), AfterValidator(_locate_font)
]


class Plate(Record):
    """A rectangle that makes an element, or a whole stack of copy, show. It reaches so far past the element's box."""

    fill: HexColour
    reach: Sides = (0, 0, 0, 0)
    radius: Extent = 0
    layer: LayerNumber | None = None


class Style(Record):
    """How an element is drawn. Lengths are in canvas pixels.

    `font` is a family or a file, and `fallback` has those for the letters that it lacks. `line_height` is a multiple of
    `size`. `tracking` is in ems, and so is `baseline`, the depth of the baseline in its line. Lines break where they
    are full (`wrap`), so that they are even (`balance`), or only where the text does (`nowrap`). `padding` is left,
    top, right and bottom. `opacity` is the fill's and the picture's, and never the type's. `crop` is in the picture's
    pixels. With `trim`, a picture loses its empty border and its plain ground. `rotation` is in degrees, clockwise
    about the box's centre. A higher `layer` lies on top, and within one the later element does.
    """

    font: FontName | None = None
    fallback: Annotated[tuple[FontName, ...], Field(max_length=16)] | None = None
    weight: Annotated[int, Field(ge=1, le=1000)] | None = None
    italic: bool | None = None
    size: Annotated[float, Field(ge=0.001, le=LARGEST_TYPE)] | None = None
    colour: HexColour | None = None
    align: Align | None = None
    valign: Literal["top", "middle", "bottom"] | None = None
    line_height: Annotated[float, Field(gt=0, le=100)] | None = None
    baseline: Annotated[float, Field(ge=-100, le=100)] | None = None
    tracking: Annotated[float, Field(ge=-1, le=10)] | None = None
    uppercase: bool | None = None
    wrap: Literal["wrap", "balance", "nowrap"] | None = None
    shape: Literal["rectangle", "ellipse"] | None = None
    radius: Extent | None = None
    fill: HexColour | None = None
    opacity: Annotated[float, Field(ge=0, le=1)] | None = None
    outline: Outline | None = None
    padding: Sides | None = None
    fit: Literal["cover", "contain"] | None = None
    crop: Window | None = None
    trim: bool | None = None
    plate: Plate | None = None
    rotation: Annotated[float, Field(ge=-360, le=360)] | None = None
    layer: LayerNumber | None = None

    def over(self, other: "Style | None") -> "Style":
        """With `other`'s value for each that it lacks."""
        return (other or self).model_copy(update={key: own for key, own in vars(self).items() if own is not None})

    def scaled(self, factor: float) -> "Style":
        """For a box that is so many times as large."""

        def times(record: Any, *keys: str) -> Any:
            lengths = {key: np.multiply(value, factor).tolist() for key, value in record if key in keys and value}
            return record.model_copy(
                update={key: tuple(one) if isinstance(one, list) else one for key, one in lengths.items()}
            )

        outline, plate = (
            self.outline and times(self.outline, "width"),
            self.plate and times(self.plate, "reach", "radius"),
        )
        own: Style = times(self, "size", "radius", "padding")
        return own.model_copy(update={"outline": outline, "plate": plate})


NO_STYLE = Style()


class Look(Record):
    """What the posters of one campaign share. `side` is the part of the canvas that has the copy.

    `name` is that of a built-in look, or of one that the workspace has learned.
    """

    ground: HexColour | None = None
    ink: HexColour | None = None
    accent: HexColour | None = None
    align: Align | None = None
    logo: Anchor | None = None
    side: Part | None = None
    name: Annotated[str, StringConstraints(max_length=200)] | None = None

    def over(self, other: "Look | None") -> "Look":
        """With `other`'s value for each that it lacks."""
        return (other or self).model_copy(update=self.model_dump(exclude_none=True))


class Canvas(Record):
    """The picture is stretched over the whole canvas, unless it has a `frame`, which then shows its `crop`.

    The saliency map covers the picture, at any resolution. The methods say how each was made. A picture that is
    `FINISHED` still shows its elements. `keep_clear` and `frame` are in the canvas's pixels. `crop`, `focus`, `faces`
    and `photo` are in the picture's. Where the crop reaches past the picture, `backdrop` continues it. Outside `photo`,
    the picture is a plain panel. The `border` lies inside the canvas's edge. `guide` is the size of the ad in which
    the elements have their `guide` boxes, which show a model the arrangement to follow.
    """

    width: Side
    height: Side
    image: PictureField | None = None
    saliency: PictureField | None = None
    image_method: str | None = None
    saliency_method: str | None = None
    keep_clear: tuple[Box, ...] | None = None
    focus: Box | None = None
    faces: tuple[Box, ...] | None = None
    photo: Box | None = None
    frame: Window | None = None
    crop: Window | None = None
    backdrop: HexColour | None = None
    border: Outline | None = None
    look: Look | None = None
    dpi: Annotated[float, Field(ge=10, le=2400)] | None = None
    guide: tuple[Side, Side] | None = None

    @model_validator(mode="before")
    @classmethod
    def _size_from_image(cls, fields: Any, info: ValidationInfo) -> Any:
        if not isinstance(fields, dict) or fields.get("image") is None:
            return fields
        if fields.get("width") is not None or fields.get("height") is not None:
            return fields
        width, height = picture_size(_locate(fields["image"], info))
        return {**fields, "width": width, "height": height}


class Element(Record):
    id: str | None = None
    label: Name
    role: Role | None = None
    box: Box | None = None
    size: tuple[Side, Side] | None = None
    text: str | None = None
    image: PictureField | None = None
    optional: bool | None = None
    # Of a photo, in its picture's pixels.
    focus: Box | None = None
    faces: tuple[Box, ...] | None = None
    style: Style | None = None
    guide: Box | None = None

    @property
    def has_content(self) -> bool:
        return bool(self.text) or self.image is not None

    @property
    def layer(self) -> int:
        return (self.style or NO_STYLE).layer or 0

    @property
    def copy_length(self) -> int:
        """In Latin characters: a Chinese one counts two."""
        text = self.text or ""
        return len(text) + (0 if text.isascii() else sum(unicodedata.east_asian_width(one) in "WF" for one in text))


class Relation(Record):
    """What the subject is to the object or, with no object, its third of the canvas."""

    subject: str
    relation: Literal[
        "above", "below", "left_of", "right_of", "overlaps", "larger", "smaller", "same_size", "top", "middle", "bottom"
    ]
    object: str | None = None

    @model_validator(mode="after")
    def _object_fits(self) -> Self:
        if (self.relation in ("top", "middle", "bottom")) != (self.object is None):
            raise ValueError(f"'{self.relation}' {'needs an' if self.object is None else 'takes no'} object")
        return self


class Brief(Record):
    """What to lay out. An element's `box` locks it, its `size` locks its size, and the rest is the model's."""

    id: str | None = None
    domain: Name = POSTER
    canvas: Canvas
    elements: tuple[Element, ...] = ()
    relations: tuple[Relation, ...] = ()
    complete: bool = False
    left_out: tuple[str, ...] = ()
    made_by: str | None = None

    @model_validator(mode="after")
    def _ids_resolve(self) -> Self:
        ids = Counter(element.id for element in self.elements if element.id is not None)
        if repeated := [name for name, count in ids.items() if count > 1]:
            raise ValueError(f"several elements have the id {repeated[0]!r}; give each its own")
        for relation in self.relations:
            for name in (relation.subject, relation.object):
                if name is not None and name not in ids:
                    raise ValueError(f"a relation names {name!r}, but no element has that id")
            if relation.subject == relation.object:
                raise ValueError(f"a relation has {relation.subject!r} as both subject and object; name two elements")
        return self

    @property
    def task(self) -> Task:
        has_contents = any(element.has_content for element in self.elements)
        return TASKS[(self.canvas.image is not None) + 2 * has_contents]

    @property
    def is_open(self) -> bool:
        """Whether a model may add elements."""
        return self.complete or not self.elements

    @property
    def pictures(self) -> list[Picture]:
        named = (self.canvas.image, self.canvas.saliency, *(one.image for one in self.elements))
        return [picture for picture in named if picture is not None]

    @property
    def labels(self) -> list[str]:
        return [element.label for element in self.elements]

    @property
    def roles(self) -> list[Role]:
        return [one.role or CLASS_ROLES.get(one.label, "ornament") for one in self.elements]

    def placed(self, elements: Sequence[Element], edges: NDArray[np.float64]) -> "Layout":
        """The layout that puts `elements` on this canvas, at `edges` as `Layout.edges` gives them."""
        corners = np.reshape(edges, (-1, 2, 2)) * (self.canvas.width, self.canvas.height)
        boxes = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]]).tolist()
        boxed = [item.model_copy(update={"box": tuple(box)}) for item, box in zip(elements, boxes, strict=True)]
        return Layout(**{**dict(self), "elements": boxed, "complete": False})

    def answered(self, elements: Sequence[Element], edges: NDArray[np.float64]) -> "Layout":
        """As `placed`, but what the elements lock comes back exactly, whatever `edges` say."""
        layout, restored = self.placed(elements, edges), []
        for asked, placed in zip(elements, layout.elements, strict=True):
            assert placed.box is not None
            box = asked.box or ((*placed.box[:2], *asked.size) if asked.size else placed.box)
            restored.append(placed if box == placed.box else placed.model_copy(update={"box": box}))
        return layout.model_copy(update={"elements": tuple(restored)})


class Layout(Brief):
    """A brief in which every element has a box."""

    @model_validator(mode="after")
    def _all_placed(self) -> Self:
        for index, element in enumerate(self.elements):
            if element.box is None:
                raise ValueError(f"elements.{index} has no box; give it [left, top, width, height] in pixels")
        return self

    @property
    def edges(self) -> NDArray[np.float64]:
        """A row per element: left, top, right and bottom, as fractions of the canvas."""
        boxes = np.array([element.box for element in self.elements], dtype=np.float64).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        return boxes / (self.canvas.width, self.canvas.height, self.canvas.width, self.canvas.height)

    @property
    def pixel_edges(self) -> NDArray[np.float64]:
        return self.edges * np.tile([self.canvas.width, self.canvas.height], 2)

    def brief(self, *, with_elements: bool = True) -> Brief:
        """The request that this layout answers. Elements are sorted by label and content, to hide their position."""
        unplaced = [item.model_copy(update={"id": None, "box": None, "size": None}) for item in self.elements]
        elements = sorted(unplaced, key=content_key) if with_elements else []
        return Brief(id=self.id, domain=self.domain, canvas=self.canvas, elements=elements)


def content_key(element: Element) -> tuple[str, int, str, bytes]:
    """Orders elements without regard to position. Elements with equal keys are interchangeable."""
    image = bytes(element.image) if element.image is not None else b""
    return element.label, element.copy_length, element.text or "", image


class Preprocessor(Protocol):
    """Does the work on pictures. It is sent to other processes, and `version` changes whenever its results may."""

    @property
    def version(self) -> str: ...

    def canvas(
        self, layout: Layout, image: Picture | None, erase: bool, maps: tuple[Picture, ...]
    ) -> dict[str, Any]: ...

    def content(self, image: Picture) -> bytes: ...
