"""Makes a design of a slide's or an artboard's layers."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from PIL import Image

from layoutloop.export.colours import hex_colour
from layoutloop.export.drawing import missing_fonts
from layoutloop.layered.layers import Layer, Notes, Size, area, covers, share_inside, shared_edges
from layoutloop.layered.roles import give_roles
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import POSTER, Canvas, Layout, Look

# Of the canvas. A larger shape is a panel, even if only one text lies on it.
_LARGEST_BADGE, _ON_IT = 0.1, 0.8
WHITE = "#FFFFFF"


@dataclass(frozen=True)
class Design:
    """`page` is the slide's number or the artboard's name. `lost` names what the layout does not hold."""

    page: str
    layout: Layout
    lost: tuple[str, ...] = ()
    is_exported: bool = False

    @property
    def remarks(self) -> list[str]:
        return self.remarks_on(str(self.layout.id))

    def remarks_on(self, name: str) -> list[str]:
        named = {"not drawn": self.lost, "fonts that are not installed": missing_fonts(self.layout)}
        return [f"{name}: {what}: {', '.join(names)}" for what, names in named.items() if names]


def design_of(page: str, size: Size, ground: Image.Image, layers: list[Layer], notes: Notes) -> Design:
    """`layers` run from the bottom up. What is inherited gets a `layer` below 0."""
    layers = _with_copy_on_shapes(uncovered(layers, size, notes), size, notes)
    give_roles(layers, size, notes)
    names, own = Counter[str](), next((place for place, one in enumerate(layers) if not one.is_inherited), len(layers))
    for layer in layers:
        name = layer.column or layer.name.strip() or layer.kind
        layer.id = name
        while names[layer.id]:
            names[name] += 1
            layer.id = f"{name} {names[name]}"
        names[layer.id] += 1
    elements = [layer.element(layer=place - own) for place, layer in enumerate(layers)]
    return Design(
        page, Layout(domain=POSTER, canvas=canvas_of(size, ground), elements=elements), (*sorted(notes.lost),)
    )


def canvas_of(size: Size, ground: Image.Image) -> Canvas:
    ground = Image.alpha_composite(Image.new("RGBA", ground.size, WHITE), ground).convert("RGB")
    image = None if ground.getcolors(1) else encode_picture(ground, compress_level=1)
    colour = hex_colour(ground.resize((1, 1), Image.Resampling.BOX).tobytes())
    return Canvas(width=size[0], height=size[1], image=image, look=Look(ground=colour))


def uncovered(layers: list[Layer], size: Size, notes: Notes) -> list[Layer]:
    """Without those that an opaque background hides."""
    shown = list[Layer]()
    for layer in layers:
        style = layer.style
        is_plain = style.get("opacity", 1) == 1 and not {"shape", "radius", "rotation"} & style.keys()
        if is_plain and (layer.is_opaque or "fill" in style) and covers(layer.edges, size):
            visible = (shared_edges(one.edges, (0, 0, *size)) or one.edges for one in shown)
            kept = [one for one, edges in zip(shown, visible, strict=True) if share_inside(edges, layer.edges) < 1]
            notes.counts.update("hidden_layers" for one in shown if one not in kept)
            shown = kept
        shown.append(layer)
    return shown


def _with_copy_on_shapes(layers: list[Layer], size: Size, notes: Notes) -> list[Layer]:
    """A small shape with nothing on it but one text, as a button often is, becomes one element with it."""
    layers = list(layers)
    for shape in [one for one in layers if one.kind == "shape" and one.image is None and not one.label]:
        place = layers.index(shape)
        over = [one for one in layers[place + 1 :] if shared_edges(one.edges, shape.edges)]
        if len(over) != 1 or area(shape.edges) > _LARGEST_BADGE * math.prod(size) or notes.class_named(shape.name):
            continue
        (text,) = over
        is_bare = text.text and not {"fill", "outline"} & text.style.keys() and text.is_inherited == shape.is_inherited
        is_parallel = text.style.get("rotation") == shape.style.get("rotation")
        if is_bare and is_parallel and share_inside(text.edges, shape.edges) >= _ON_IT:
            layers[layers.index(text)] = on_shape(text, shape)
            layers.remove(shape)
    return layers


def on_shape(text: Layer, shape: Layer) -> Layer:
    text = text.reboxed(shape.box)
    return replace(text, style=shape.style | text.style)
