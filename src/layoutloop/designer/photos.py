"""Elements that are photos: their faces, their crops, and the one that is framed as a canvas's picture is."""

from collections.abc import Sequence
from dataclasses import dataclass

from layoutloop.designer.canvases import Surveyor
from layoutloop.designer.divisions import whole_area
from layoutloop.designer.framing import Photograph
from layoutloop.export.drawing import padded
from layoutloop.export.dressing import is_dressed
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.files import Kind
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.records import NO_STYLE, Brief, Canvas, Element, Layout, Style

_PICTURE_KEYS = ("image", "focus", "faces")
_OF_THE_PHOTOGRAPH = (*_PICTURE_KEYS, "saliency", "saliency_method", "frame", "crop", "backdrop")


def _as_canvas(photo: Element, size: Sequence[float] = (1, 1)) -> Canvas:
    return Canvas(width=size[0], height=size[1], **{key: getattr(photo, key) for key in _PICTURE_KEYS})


def with_faces(element: Element, surveyor: Surveyor) -> Element:
    if element.role != "photo" or element.image is None:
        return element
    return element.model_copy(update={"faces": surveyor.surveyed(_as_canvas(element)).faces})


def with_crop(element: Element, surveyor: Surveyor) -> Element:
    """A photo that has none fills its box, around its subject, its faces and its focus."""
    style = element.style or NO_STYLE
    if element.role != "photo" or not (element.image and element.box):
        return element
    if style.crop or style.fit == "contain" or is_dressed(element):
        return element
    canvas = surveyor.surveyed(_as_canvas(element, [max(side, 1) for side in padded(element.box, style.padding)[2:]]))
    crop = Photograph.of(canvas).framed(whole_area(canvas), whole_area(canvas), may_scale=False).canvas().crop
    return element.model_copy(update={"faces": canvas.faces, "style": style.over(Style(crop=crop))})


def with_photo_on_canvas(record: Kind, conventions: Conventions) -> Kind:
    """A brief, or an earlier answer to it, with its first photo as the canvas's picture."""
    if "photo" not in (roles := conventions.with_roles(record).roles):
        return record
    photo = record.elements[place := roles.index("photo")]
    fields = {key: getattr(photo, key) for key in _PICTURE_KEYS}
    fields |= {"frame": photo.box, "crop": (photo.style or NO_STYLE).crop}
    elements = record.elements[:place] + record.elements[place + 1 :]
    return record.model_copy(update={"canvas": record.canvas.model_copy(update=fields), "elements": elements})


@dataclass(frozen=True)
class LonePhoto:
    """A brief's only photograph, if it is a plain rectangle. The search gives it a frame, as it does `canvas.image`."""

    place: int
    element: Element

    @classmethod
    def of(cls, brief: Brief, conventions: Conventions) -> "LonePhoto | None":
        places = [place for place, role in enumerate(conventions.with_roles(brief).roles) if role == "photo"]
        if brief.canvas.image is not None or len(places) != 1 or len(brief.elements) == 1:
            return None
        photo = brief.elements[places[0]]
        is_related = photo.id is not None and any(photo.id in (one.subject, one.object) for one in brief.relations)
        is_plain = (photo.style or NO_STYLE).model_dump(exclude_none=True) in ({}, {"fit": "cover"})
        is_sized = photo.size or (photo.box and min(photo.box[2:]) < 1)
        return (
            cls(places[0], photo) if photo.image and is_plain and not (is_related or is_sized or photo.text) else None
        )

    def put_back(self, layout: Layout, places: Sequence[int]) -> Layout:
        """`places` are those that the layout's elements have in the brief without the photo."""
        canvas, at = layout.canvas, sum(place < self.place for place in places)
        frame, crop = frame_of(canvas)
        style = Style(crop=crop, fill=canvas.backdrop).over(self.element.style)
        photo = self.element.model_copy(
            update={"box": self.element.box or frame, "faces": canvas.faces, "style": style}
        )
        elements = (*layout.elements[:at], photo, *layout.elements[at:])
        bare = canvas.model_copy(update=dict.fromkeys(_OF_THE_PHOTOGRAPH))
        return layout.model_copy(update={"canvas": bare, "elements": elements})
