"""Rows of one feed whose template locks its boxes."""

from PIL import Image

from layoutloop import Brief, Designer
from layoutloop.designer.campaign import Campaign
from layoutloop.layout.pictures import encode_picture


def row(colour, note):
    def text(role, words, box):
        return {"id": role, "label": "text", "role": role, "text": words, "box": box}

    elements = [
        {"label": "product", "box": (40, 63, 460, 317), "image": encode_picture(Image.new("RGB", (92, 63), colour))},
        text("headline", "Time for tea", (40, 398, 315, 72)),
        *([text("subline", note, (40, 474, 315, 20))] if note else []),
        {"id": "badge", "label": "underlay", "box": (427, 49, 85, 85)},
        text("price", "£32", (437, 76, 65, 30)),
        text("button", "Order today", (375, 456, 125, 38)),
        text("small_print", "Terms apply.", (40, 511, 460, 16)),
    ]
    look = {"align": "left", "ground": "#F5EEDF", "ink": "#1E4632", "accent": "#B4482A"}
    return Brief(canvas={"width": 540, "height": 540, "look": look}, elements=elements)


def test_another_picture_or_an_empty_cell_changes_no_fill_and_no_alignment():
    campaign, looks = Campaign(Designer.load()), []
    for brief in (row("#EEEEEE", "Clay pots"), row("#8A3A22", None)):
        (layout,) = campaign.options(brief, 1, candidates=1)
        styles = {one.id: one.style for one in layout.elements}
        looks.append((styles["badge"].fill, styles["price"].colour, styles["small_print"].align))
    assert looks[0] == looks[1]
    assert looks[0][0] is not None
    assert looks[0][2] == "left"
