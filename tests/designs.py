"""A small finished ad."""

from PIL import Image

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout, Style


def ad(headline="Time for tea"):
    """400 px square. Its photograph is dark above and light below, and takes half of it."""
    picture = Image.new("RGB", (200, 200), (240, 240, 230))
    picture.paste((10, 20, 30), (0, 0, 200, 100))

    def copy(role, text, box, layer, **style):
        style = {"font": "DejaVu Sans", "size": 16, "colour": "#FFFFFF", "layer": layer} | style
        return {"label": "text", "role": role, "text": text, "box": box, "style": style}

    photo = {"label": "photo", "role": "photo", "image": encode_picture(picture), "box": (0, 100, 400, 200)}
    centred = {"align": "centre", "valign": "middle"}
    return Layout(
        id="tea",
        canvas={"width": 400, "height": 400, "look": {"ground": "#FFFFFF"}},
        elements=[
            photo | {"style": {"crop": (0, 50, 200, 100), "layer": 1}},
            copy("headline", headline, (20, 20, 360, 44), 2, size=32, colour="#000000"),
            copy("price", "£32", (320, 120, 60, 60), 3, fill="#003366", shape="ellipse", **centred),
            copy("button", "Shop now", (20, 330, 120, 50), 4, fill="#FF0000", **centred),
        ],
    )


def changed(layout, place, **keys):
    """With other keys of one element, or of its style."""
    one, of_style = layout.elements[place], {key: keys.pop(key) for key in [*keys] if key in Style.model_fields}
    one = one.model_copy(update=keys | {"style": Style(**of_style).over(one.style)})
    return layout.model_copy(update={"elements": (*layout.elements[:place], one, *layout.elements[place + 1 :])})
