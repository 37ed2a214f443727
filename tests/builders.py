"""Small records and params for tests."""

import json
from copy import deepcopy
from functools import cache
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw
from ruamel.yaml import YAML

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Element, Layout
from layoutloop.layout.samples import Candidate, Ingested, Sample
from layoutloop.scaffold.presets import preset_params

BLANK = Canvas(width=100, height=100)


@cache
def _preset(name):
    return YAML(typ="safe").load(preset_params(name))


def section(kind, preset="demo", **changes):
    return kind.from_content({**deepcopy(_preset(preset)[kind.key]), **changes})


def schedule(steps, batch_size, optimizer, learning_rate):
    fixed = {"decay": "linear", "weight_decay": 0}
    return {"steps": steps, "batch_size": batch_size, "optimizer": optimizer, "learning_rate": learning_rate, **fixed}


def canvas_with_subject(box=(0, 60, 100, 100)):
    """100 x 100, with a saliency map that is white inside the corners `box`."""
    saliency = Image.new("L", (100, 100))
    ImageDraw.Draw(saliency).rectangle(box, fill=255)
    return Canvas(
        width=100, height=100, image=encode_picture(saliency.convert("RGB")), saliency=encode_picture(saliency)
    )


def layout_of(*boxes, canvas=BLANK, domain="poster"):
    """Each box is (label, left, top, width, height), and may end with a text."""
    elements = [Element(label=box[0], box=box[1:5], text=box[5] if len(box) > 5 else None) for box in boxes]
    return Layout(domain=domain, canvas=canvas, elements=elements)


def sample_of(name, layout, split=None, source="source"):
    return Sample(name, source, "synthetic", split, layout.model_copy(update={"id": name}))


def ingested_of(*arguments, **keywords):
    return Ingested(**vars(sample_of(*arguments, **keywords)))


def candidate_of(name, layout, split="train", sample_id="brief"):
    return Candidate(**vars(sample_of(name, layout, split)), sample_id=sample_id, temperature=1.0, rendering=b"png")


def coco(pages=3):
    """Each page has a title above a text, at a height of its own."""
    return {
        "categories": [{"id": 1, "name": "text"}, {"id": 2, "name": "title"}],
        "images": [{"id": page, "file_name": f"{page}.jpg", "width": 600, "height": 800} for page in range(pages)],
        "annotations": [
            {"image_id": page, "category_id": category, "bbox": box}
            for page in range(pages)
            for category, box in ((2, [50, 40 + page, 300, 30]), (1, [50, 90 + page, 500, 500]))
        ],
    }


OWN_CLASSES = ["Price tag", "标语", "<b>&badge"]


def own_posters(folder, count):
    """A team's COCO export: finished posters of 100 x 150 with masks of their own, and classes of their own."""
    rng, content = np.random.default_rng(0), {"images": [], "annotations": []}
    content["categories"] = [{"id": number, "name": name} for number, name in enumerate(OWN_CLASSES)]
    for name in ("images", "saliency"):
        (folder / name).mkdir(parents=True)
    for number in range(count):
        poster = Image.fromarray(rng.integers(0, 255, (3, 2, 3), dtype=np.uint8)).resize((100, 150))
        mask = Image.new("L", poster.size)
        ImageDraw.Draw(mask).ellipse((20, 80, 80, 140), 255)
        content["images"].append({"id": number, "file_name": f"{number}.jpg", "width": 100, "height": 150})
        for kind in range(1 + number % 3):
            left, top, width = 10, 8 + 20 * kind, int(rng.integers(30, 80))
            ImageDraw.Draw(poster).rectangle((left, top, left + width, top + 12), "red")
            content["annotations"].append({"image_id": number, "category_id": kind, "bbox": [left, top, width, 12]})
        poster.save(folder / f"images/{number}.jpg")
        mask.save(folder / f"saliency/{number}.png")
    write_json(folder / "all.json", content)


def conversation(prompt, answer, **more):
    return {"conversations": [{"from": "human", "value": prompt}, {"from": "gpt", "value": answer}], **more}


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def judge_by(score):
    return SimpleNamespace(score=score)


def banner(number, **more):
    """In a team's own classes. Its label lies on its button, and its seal across the corner of its photo."""
    left, top = 20 + number % 7 * 3, 30 + number % 50
    boxes = {
        "claim": ((left, top, 220, 70), f"Offer {number}"),
        "legal": ((left, 370, 220, 12), "Terms apply until June"),
        "cta_button": ((left, 280, 120, 48), None),
        "cta_label": ((left + 12, 290, 96, 28), "Buy it now"),
        "photo": ((270, 100, 120, 200), None),
        "seal": ((250, 180 + number % 5, 50, 50), None),
    }
    elements = [Element(label=label, box=box, text=text) for label, (box, text) in boxes.items()]
    return Layout(
        id=f"banner-{number}", domain="banner", canvas={"width": 400, "height": 400, **more}, elements=elements
    )


def own_banners(folder, count):
    """As our own records, each on a picture of its own."""
    folder.mkdir()
    rng, lines = np.random.default_rng(1), []
    Image.new("L", (8, 8)).save(folder / "mask.png")
    for number in range(count):
        Image.fromarray(rng.integers(0, 255, (4, 4, 3), dtype=np.uint8)).save(folder / f"{number}.png")
        record = banner(number).model_dump(exclude_defaults=True)
        record["canvas"] |= {"image": f"{number}.png", "saliency": "mask.png"}
        lines.append(json.dumps(record))
    (folder / "all.jsonl").write_text("\n".join(lines))
