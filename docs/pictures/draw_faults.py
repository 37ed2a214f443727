"""Draws the guidelines' examples: `python docs/pictures/draw_faults.py`. The rubric must agree with each caption."""

from pathlib import Path

from PIL import Image, ImageDraw

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Element, Layout
from layoutloop.params.labels import RubricParams
from layoutloop.render.vector import layout_svg
from layoutloop.rubric.criteria import find_faults

FOLDER = Path(__file__).resolve().parents[2] / "annotation"
HEAD, LINE = ("text", 30, 30, 240, 50, "Spring sale"), ("text", 30, 92, 170, 28, "From 29 a pair")
BUTTON = [("underlay", 30, 134, 130, 40), ("text", 42, 141, 106, 26, "Shop now")]
ON_A_PICTURE = {
    "qualified": [HEAD, LINE, *BUTTON],
    "overlap": [HEAD, ("text", 30, 62, 170, 34, LINE[5]), ("underlay", 30, 134, 130, 40), BUTTON[1]],
    "misaligned": [HEAD, ("text", 48, 92, 150, 28, LINE[5]), ("text", 30, 128, 106, 26, "Shop now")],
    "occlusion": [HEAD, ("text", 70, 270, 170, 34, LINE[5])],
    "invalid_underlay": [HEAD, LINE, BUTTON[0]],
    "too_large": [("text", 10, 10, 280, 170, HEAD[5])],
    "too_small": [HEAD, ("text", 30, 92, 36, 7, LINE[5])],
}
ON_A_BLANK = {
    "empty": [HEAD, LINE, *BUTTON],
    "disorder": [
        ("text", 20, 25, 110, 30, HEAD[5]),
        ("text", 180, 170, 105, 24, LINE[5]),
        ("product", 25, 290, 90, 85),
    ],
}


def picture(ground: str, subject: str) -> bytes:
    image = Image.new("RGB", (600, 800), ground)
    ImageDraw.Draw(image).rounded_rectangle((140, 460, 460, 760), 70, subject)
    ImageDraw.Draw(image).rounded_rectangle((240, 400, 360, 480), 14, subject)
    return encode_picture(image)


def main() -> None:
    rubric, blank = RubricParams.load(FOLDER.parent / "params.yaml"), Canvas(width=300, height=400)
    scene = blank.model_copy(update={"image": picture("#dfe8f2", "#b5523b"), "saliency": picture("black", "white")})
    for canvas, examples in ((scene, ON_A_PICTURE), (blank, ON_A_BLANK)):
        for name, boxes in examples.items():
            elements = [Element(label=box[0], box=box[1:5], text=box[5] if box[5:] else None) for box in boxes]
            faults = find_faults(layout := Layout(canvas=canvas, elements=elements), rubric)
            assert {fault.kind for fault in faults} == {name} - {"qualified"}, (name, faults)
            flagged = {index for fault in faults for index in fault.elements}
            (FOLDER / f"examples/{name}.svg").write_bytes(layout_svg(layout, flagged) + b"\n")


if __name__ == "__main__":
    main()
