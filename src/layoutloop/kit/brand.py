"""A brand kit, and the measures that a poster keeps with one or without."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from PIL import ImageColor
from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, ValidationError
from ruamel.yaml import YAML, YAMLError

from layoutloop.errors import UserError, explain
from layoutloop.export.cutouts import cutout
from layoutloop.export.dressing import is_dressed
from layoutloop.export.fonts import Fonts, is_installed
from layoutloop.export.palette import palette_for
from layoutloop.export.roles import buttons, copy_roles, logo_places
from layoutloop.export.typesetting import SMALLEST_TYPE
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.files import Kind
from layoutloop.layout.records import (
    COPY_ROLES,
    NO_STYLE,
    Anchor,
    Box,
    Brief,
    Canvas,
    Element,
    Extent,
    Look,
    Outline,
    PictureField,
    Record,
    Role,
    Style,
)
from layoutloop.layout.text_files import open_text

_STRIP_ASPECT = 3.0
# Of the canvas's mean side, its width and its height. The least of the three counts.
_MARGINS = (0.06, 0.075, 0.13)
_LEAST_TYPE = 0.014
_LEAST_LOGO, _LEAST_LOGO_PIXELS = 0.04, 22
_SPELLINGS = {"color": "colour", "center": "centre", "bold": "700", "regular": "400", "circle": "ellipse"}
# Of a button's style: what goes to its container, if a brief has one.
OF_A_SHAPE = ("shape", "radius", "fill", "opacity", "outline", "padding")
_SIZE = re.compile(r"\s*(\d{1,6})\s*[xX\u00d7*]\s*(\d{1,6})\s*")


def mean_side(canvas: Canvas) -> float:
    return math.sqrt(canvas.width * canvas.height)


def is_strip(canvas: Canvas) -> bool:
    """So low that its elements stand in a row."""
    return canvas.width > _STRIP_ASPECT * canvas.height


def anchor_shares(anchor: Anchor) -> tuple[float, float]:
    """How far across and down the free room it lies."""
    return 0 if anchor.endswith("left") else 1 if anchor.endswith("right") else 0.5, float(anchor.startswith("bottom"))


def least_type(canvas: Canvas) -> float:
    """In pixels. A large poster is seen at a smaller size, or from farther away."""
    return max(SMALLEST_TYPE, _LEAST_TYPE * min(canvas.width, canvas.height))


def _colour(typed: Any) -> str:
    if not typed:
        raise ValueError('is empty; put the colour in quotes, as in "#0B1F4B", since # begins a comment')
    code = str(typed).strip()
    try:
        return (
            "#"
            + bytes(ImageColor.getrgb(f"#{code}" if re.fullmatch("[0-9a-fA-F]{6}", code) else code)[:3]).hex().upper()
        )
    except ValueError:
        raise ValueError(f'{code!r} is no colour; write it as in "#0B1F4B"') from None


def _size(typed: str) -> str:
    if not (sides := _SIZE.fullmatch(typed)):
        raise ValueError("must be a size in pixels, as in 1080x1920")
    return f"{int(sides[1])}x{int(sides[2])}"


def _length(typed: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?%|\d+ ?(px)?", typed):
        raise ValueError("write it in whole pixels, as in 24, or as a percentage of the shorter side, as in 6%")
    return typed


def _words(typed: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(typed).strip().lower())


Colour = Annotated[str, BeforeValidator(_colour)]


class Colours(Record):
    ground: Colour | None = None
    ink: Colour | None = None
    accent: Colour | None = None


class Logo(Record):
    light: PictureField | None = None
    dark: PictureField | None = None
    anchor: Annotated[Anchor, BeforeValidator(_words)] | None = None
    least_width: Extent = 0


class Border(Record):
    """Inside the canvas's edge, in pixels. Without a colour it takes the ink."""

    width: Annotated[int, BeforeValidator(lambda typed: str(typed).removesuffix("px")), Field(ge=1, le=100)] = 1
    colour: Colour | None = Field(default=None, validation_alias=AliasChoices("colour", "color"))

    def in_ink(self, ink: str | None) -> Outline:
        return Outline(colour=self.colour or ink, width=self.width)


def _border(typed: Any) -> Any:
    """Also `true`, or as in CSS: a width, a colour, or both."""
    if not isinstance(typed, str | int):
        return typed
    if (words := str(typed).strip().lower()) in ("true", "yes", "false", "no", "none", "0"):
        return {} if words in ("true", "yes") else None
    width = re.match(r"(\d{1,3}) ?(px)?( solid)?( |$)", words)
    colour = words[width.end() :] if width else words
    return {"width": width[1] if width else 1} | ({"colour": colour} if colour or not width else {})


def _style(typed: Any) -> Any:
    """As people write one in YAML: in either spelling, with any notation of a colour, and with lengths in px."""
    if not isinstance(typed, dict):
        return typed
    style = {_SPELLINGS.get(_words(key), _words(key)): value for key, value in typed.items()}
    for key, value in style.items():
        if key in ("colour", "fill"):
            style[key] = _colour(value)
        elif key == "outline":
            style[key] = _style(_border(value))
        elif key not in ("font", "image") and isinstance(value, str):
            style[key] = _SPELLINGS.get(value.lower(), value.lower().removesuffix("px"))
    return style


def _merged(shared: Any, own: Any) -> Any:
    if not isinstance(shared, dict) or not isinstance(own, dict):
        return own
    return shared | {key: _merged(shared.get(key), value) for key, value in own.items()}


def _in_colours(typed: Any, palette: dict[str, Any]) -> Any:
    """A style may name one of the kit's colours, as in `fill: accent`."""
    if not isinstance(typed, dict):
        return typed
    return {
        key: palette.get(str(value), value) if key in ("colour", "color", "fill") else _in_colours(value, palette)
        for key, value in typed.items()
    }


class Ornament(Style):
    image: PictureField | None = None


RoleName = Annotated[Role, BeforeValidator(_words)]
RoleOrDefault = Annotated[Role | Literal["default"], BeforeValidator(_words)]


class Brand(Record):
    """`margin` is in pixels, or a percentage of the shorter side.

    `ornaments`, the reading `order` and the `layers`, from the bottom up, are those of a brand's past ads.
    """

    fonts: dict[RoleOrDefault, str] = Field(default_factory=dict)
    styles: dict[RoleOrDefault, Annotated[Style, BeforeValidator(_style)]] = Field(default_factory=dict)
    colours: Colours = Field(default=Colours(), validation_alias=AliasChoices("colours", "colors"))
    logo: Annotated[Logo, BeforeValidator(lambda given: {"dark": given} if isinstance(given, str) else given)] = Logo()
    margin: Annotated[str, AfterValidator(_length)] | None = None
    border: Annotated[Border | None, BeforeValidator(_border)] = None
    keep_clear: dict[Annotated[str, AfterValidator(_size)], tuple[Box, ...]] = Field(default_factory=dict)
    ornaments: dict[str, Annotated[Ornament, BeforeValidator(_style)]] = Field(default_factory=dict)
    order: tuple[RoleName, ...] = ()
    layers: tuple[RoleName, ...] = ()

    @classmethod
    def load(cls, path: Path) -> "Brand":
        """Of several looks, the first."""
        return next(iter(cls.load_looks(path).values()))

    @classmethod
    def load_looks(cls, path: Path) -> dict[str, "Brand"]:
        """By name. Each has the kit's other keys, as far as it has none of its own."""
        try:
            with open_text(path) as file:  # every value as text, so that the colour 001122 is no number
                content = YAML(typ="base").load(file.read())
            if not isinstance(content, dict):
                raise UserError(f"it has none of the keys {', '.join(cls.model_fields)}")
            name = str(content.pop("name", ""))
            looks = content.pop("looks", None) or {name: {}}
            if not isinstance(looks, dict) or not all(isinstance(own or {}, dict) for own in looks.values()):
                raise UserError("looks: give each look a name, and under it the keys of a kit")
            return {name: cls._checked(_merged(content, own or {}), path.parent) for name, own in looks.items()}
        except YAMLError as error:
            raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
        except ValidationError as error:
            raise UserError(f"{path}: {explain(error)}") from error
        except UserError as error:
            raise UserError(f"{path}: the brand kit cannot be used: {error}") from error

    @classmethod
    def _checked(cls, content: dict[str, Any], folder: Path) -> "Brand":
        content = {key: value for key, value in content.items() if value or key == "border"}
        if isinstance(palette := content.get("colours") or content.get("colors"), dict):
            content |= {key: _in_colours(content[key], palette) for key in content.keys() & {"styles", "ornaments"}}
        brand = cls.model_validate(content, context={"folder": folder.absolute()})
        for picture in brand.pictures:
            cutout(picture)
        palette_for(Brief(canvas=Canvas(width=1, height=1, look=brand.look)))
        # With the other fonts, so that a typed one comes first and the usual ones follow.
        fonts = brand.fonts | {role: style.font for role, style in brand.styles.items() if style.font}
        styles = {role: style.model_copy(update={"font": None}) for role, style in brand.styles.items()}
        fonts = {role: _font(name, folder) for role, name in fonts.items()}
        return brand.model_copy(update={"fonts": fonts, "styles": styles})

    @property
    def pictures(self) -> list[Path | bytes]:
        return [*self.logos, *filter(None, (one.image for one in self.ornaments.values()))]

    @property
    def logos(self) -> list[Path | bytes]:
        return [one for one in (self.logo.dark, self.logo.light) if one is not None]

    @property
    def has_fixed_inks(self) -> bool:
        return self.colours.ink is not None

    @property
    def look(self) -> Look:
        return Look(**dict(self.colours), logo=self.logo.anchor)

    def margin_on(self, canvas: Canvas) -> float:
        if self.margin is None:
            sides = (mean_side(canvas), canvas.width, canvas.height)
            margin = min(share * side for share, side in zip(_MARGINS, sides, strict=True))
        else:
            unit = min(canvas.width, canvas.height) / 100 if self.margin.endswith("%") else 1
            margin = unit * float(self.margin.rstrip("%px "))
        border = canvas.border or self.border
        return max(margin, 2 * border.width if border else 0)

    def least_margin_on(self, canvas: Canvas) -> float:
        """Without a kit's own, half of the usual one will do."""
        return self.margin_on(canvas) / (2 if self.margin is None else 1)

    def least_logo_width(self, aspect: float, canvas: Canvas) -> float:
        side = max(_LEAST_LOGO_PIXELS, _LEAST_LOGO * min(canvas.width, canvas.height))
        return self.logo.least_width or side * math.sqrt(aspect)

    def differences(self, canvas: Canvas) -> list[str]:
        """The names of the canvas's colours for which the kit has another."""
        return [
            name for name, colour in self.colours if colour and getattr(canvas.look, name, None) not in (None, colour)
        ]

    def on(self, canvas: Canvas, *, keeps_colours: bool = False) -> Canvas:
        """With the kit's zones for that size, and its look. Colours that suited another ground or ink are dropped."""
        zones = self.keep_clear.get(f"{canvas.width:g}x{canvas.height:g}", ())
        zones = tuple(dict.fromkeys((*(canvas.keep_clear or ()), *zones)))
        look = canvas.look
        if look is not None and self.differences(canvas):
            look = look if keeps_colours else self.look.over(look.model_copy(update=dict(Colours())))
        elif self.look != Look():
            look = self.look.over(look)
        return canvas.model_copy(update={"keep_clear": zones or None, "look": look})

    def bordered(self, brief: Kind) -> Kind:
        if not self.border or brief.canvas.border:
            return brief
        border = self.border.in_ink(palette_for(brief).look.ink)
        return brief.model_copy(update={"canvas": brief.canvas.model_copy(update={"border": border})})

    def recoloured(self, brief: Kind) -> Kind:
        """Where the kit overrules its look, without what its elements took from that look."""
        if not (look := brief.canvas.look) or not self.differences(brief.canvas):
            return brief
        old = {look.ground, look.ink, look.accent} - {None}

        def without(style: Style) -> Style:
            gone = ["fill", "colour"] if style.fill in old else ["colour", "plate"] if style.colour in old else []
            return style.model_copy(update=dict.fromkeys(gone))

        elements = (one.model_copy(update={"style": one.style and without(one.style)}) for one in brief.elements)
        return brief.model_copy(update={"elements": tuple(elements)})

    def styled(self, brief: Kind, conventions: Conventions) -> Kind:
        """Each element with the keys of its role's style that it lacks. `default` is for all copy."""
        if not self.styles:
            return brief
        known = conventions.with_roles(brief)
        copy, elements = copy_roles(known), list(brief.elements)
        styles = [
            self.styles.get(copy.get(place, role), NO_STYLE).over(self.styles.get("default") if place in copy else None)
            for place, role in enumerate(known.roles)
        ]
        for plate, label in buttons(known).items():
            if label in copy:
                styles[plate] = Style(**{key: getattr(styles[label], key) for key in OF_A_SHAPE}).over(styles[plate])
                styles[label] = styles[label].model_copy(update=dict.fromkeys(OF_A_SHAPE))
        for place, (one, style) in enumerate(zip(elements, styles, strict=True)):
            if style != NO_STYLE and not is_dressed(one):
                elements[place] = one.model_copy(update={"style": (one.style or NO_STYLE).over(style)})
        return brief.model_copy(update={"elements": tuple(elements)})

    def with_logo(self, brief: Brief, conventions: Conventions) -> Brief:
        """A brief without a logo gets the kit's, in the version that shows best on the poster's ground."""
        known = conventions.with_roles(brief)
        if not self.logos or logo_places(known):
            return brief
        label = next((label for label, role in conventions.roles.items() if role == "logo"), "logo")
        elements = [*brief.elements] if "logo" in known.roles else [*brief.elements, Element(label=label)]
        place, ground = [*known.roles, "logo"].index("logo"), [palette_for(known).ground]
        image = min(self.logos, key=lambda one: cutout(one).lost_on(ground))
        elements[place] = elements[place].model_copy(update={"image": image})
        return brief.model_copy(update={"elements": tuple(elements), "complete": brief.is_open})

    def set_in(self, typed: Sequence[str]) -> "Brand":
        """With typed fonts in place of its own."""
        own = {role: _font(typed[role != "headline" and len(typed) > 1], Path()) for role in COPY_ROLES if typed}
        return self.model_copy(update={"fonts": self.fonts | own})

    def fonts_with(self, typed: Sequence[str], usual: Sequence[str], folder: Path) -> Fonts:
        """Typed fonts come before the kit's. Of two, the first is the headline's and the second the other copy's."""
        typed = [_font(name, Path()) for name in typed]
        default = [*filter(None, [self.fonts.get("default")]), *usual]
        by_role = {}
        for role in COPY_ROLES:
            first = typed if role == "headline" else [*typed[1:], *typed[:1]]
            by_role[role] = (*first, *filter(None, [self.fonts.get(role)]), *default)
        return Fonts(by_role["body"], folder, by_role)


def _font(name: str, folder: Path) -> str:
    beside = folder.absolute() / Path(name).expanduser()
    if not is_installed(name := str(beside) if beside.is_file() else name):
        raise UserError(f"the font '{name}' is not installed; install it, or give the path of its file")
    return name


NO_BRAND = Brand()
