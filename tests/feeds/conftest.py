"""`generate` on a feed, with a designer that costs nothing. All around the designer is real."""

import json
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from typer.testing import CliRunner

from layoutloop.cli import batches
from layoutloop.cli.design import app
from layoutloop.export.poster import Panel, Poster
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Look

ELEMENTS = [{"label": "text", "text": "{price}"}, {"label": "product", "image": "{photo}"}]


def colour_of(layout):
    return tuple(zlib.crc32(layout.elements[0].text.encode()).to_bytes(4)[:3])


class Shop:
    """Its poster has a colour that stands for the price. Its ground, if it may choose one, is the product's colour."""

    def __init__(self):
        self.made, self.before_each = [], lambda brief: None

    def options(self, brief, keep, **_):
        self.before_each(brief)
        self.made.append(brief.id)
        own = Look(ground="#" + open_picture(brief.elements[1].image).tobytes()[:3].hex(), align="left")
        canvas = brief.canvas.model_copy(update={"look": (brief.canvas.look or Look()).over(own)})
        return [brief.model_copy(update={"canvas": canvas}).placed(brief.elements, [[0, 0, 1, 1]] * 2)]

    def finish(self, layout):
        return Poster((16, 16), [Panel("price", (0, 0, 16, 16), colour_of(layout))])

    def faults(self, layout):
        return [SimpleNamespace(reason="a fault")] if layout.id == "B" else []

    def generate(self, rows, *more, out="out"):
        """`rows` are as in `A,$1 B,$2,blue.png`."""
        self.made.clear()
        lines = [row if row.count(",") > 1 else f"{row},red.png" for row in rows.split()]
        Path("feed.csv").write_text("\n".join(["sku,price,photo", *lines]))
        return CliRunner().invoke(app, ["generate", "feed.csv", "--template", "ad.json", "--out", out, *more])

    def listed(self, out="out", *, may_lack=False):
        """Each id's price, once it is checked that the posters are those of the listing."""
        layouts = read_layouts(Path(out, "layouts.jsonl"))
        posters = {path.stem: path for path in Path(out).glob("?.png")}
        assert [open_picture(posters[one.id]).getpixel((8, 8)) for one in layouts] == list(map(colour_of, layouts))
        assert may_lack or len(posters) == len(layouts)
        return " ".join(f"{one.id},{one.elements[0].text}" for one in layouts)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = Shop()
    monkeypatch.setattr(batches.Setup, "designer", lambda *_: lambda: shop)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save(tmp_path / f"{colour}.png")
    template = {"id": "{sku}", "canvas": {"width": 16, "height": 16}, "elements": ELEMENTS}
    (tmp_path / "ad.json").write_text(json.dumps(template))
    return shop
