"""A brand with two looks, from its folder of ads to new posters."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

from layoutloop import Brief, Designer, Template, UserError
from layoutloop.adapting.parts import restyled
from layoutloop.adapting.template import named
from layoutloop.datasets.validation import require_all_accounted_for
from layoutloop.designer.search import Search
from layoutloop.evaluation.brand import NEAREST, guided_records, nearness, only_copies
from layoutloop.export.drawing import draw
from layoutloop.export.slides import pptx
from layoutloop.house import House
from layoutloop.house.examples import learned_looks
from layoutloop.house.house import no_subject
from layoutloop.kit.brand import Brand
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Element, Look
from layoutloop.model_export import export_models
from layoutloop.scaffold.presets import preset_params
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks import brand, ingest, split
from tests.adapting.test_template import ad, photograph

CREAM, NAVY = ("#F5EEDF", "#1E4632"), ("#0B1F4B", "#FFFFFF")
STICKER = encode_picture(Image.new("RGBA", (20, 20), (255, 0, 255, 200)))


def noise(seed):
    return encode_picture(
        Image.fromarray(np.random.default_rng(seed).integers(0, 255, (8, 12, 3), np.uint8)).resize((96, 64))
    )


def past_ad(number, look=CREAM):
    design = named(ad((80, 120, 920, 640 - number), ink=look[1]))
    changes = {"photo": {"image": noise(number)}, "headline": {"text": f"Old claim {number}"}}
    elements = [one.model_copy(update=changes.get(one.id)) for one in design.elements]
    elements.append(
        Element(
            id="rule",
            label="embellishment",
            role="ornament",
            box=(80, 960, 90, 4),
            style={"fill": "#B4482A", "layer": 8},
        )
    )
    if number < 2:
        style = {"fit": "cover", "layer": 9}
        elements.append(
            Element(id="sticker", label="picture", role="picture", box=(100, 140, 150, 150), image=STICKER, style=style)
        )
    canvas = design.canvas.model_copy(update={"look": Look(ground=look[0])})
    return design.model_copy(update={"id": f"ad{number}", "canvas": canvas, "elements": tuple(elements)})


def brief(look=None, image=photograph(), **copy):  # noqa: B008
    texts = [{"label": "text", "role": role, "text": text} for role, text in ({"headline": "New"} | copy).items()]
    return Brief(canvas={"width": 1080, "height": 1080, "image": image, "look": {"name": look}}, elements=texts)


def poster(look="cream", folder=Path(), **copy):
    asked = brief(look, **copy)
    made = Template(House.at(folder).ads_for(asked, 1)[0], no_subject).adapt(asked)
    return {one.role: one for one in made.elements} | {"canvas": made.canvas}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    root = tmp_path_factory.mktemp("brand")
    (folder := root / "our ads/test").mkdir(parents=True)
    ads = [past_ad(number, NAVY if number % 3 == 2 else CREAM) for number in range(18)]
    (folder / "deck.pptx").write_bytes(pptx(draw(ads[3])))
    lines = (
        one.model_dump_json(exclude_none=True) for one in (*ads[:3], *ads[4:], past_ad(20, ("#C82828", "#FFFFFF")))
    )
    (folder.parent / "older.jsonl").write_text("\n".join(lines))
    for name in ("~$deck.pptx", "broken.psd", "notes.json"):
        (folder / name).write_text("{}")
    params = YAML(typ="safe").load(preset_params("tune", Path("our ads"))) | {"synthetic": {}}
    YAML().dump(params | {"split": params["split"] | {"test": 0.4}}, root / paths.PARAMS)
    with contextlib.chdir(root), pytest.MonkeyPatch.context() as patch:
        patch.setattr("layoutloop.adapting.cropping.surveyor", lambda *_, **__: no_subject)
        patch.setattr("layoutloop.house.examples._EXAMPLES", 80)
        write_json(paths.ELEMENT_LIMITS / "ads.json", {"poster": 16})
        ingest.run("ads")
        split.run()
        brand.run()
    return root


@pytest.fixture
def workspace(learned, tmp_path):
    shutil.copytree(learned, tmp_path, dirs_exist_ok=True)


def edit(change):
    yaml = YAML()
    change(content := yaml.load(paths.KIT))
    yaml.dump(content, paths.KIT)


def test_broken_files_are_left_out_and_every_ad_is_accounted_for(workspace):
    counts = read_json(paths.REPORTS / "split.json")
    assert (counts["ads"]["kept"], counts["ads"]["rejected"]) == (19, 2)
    require_all_accounted_for([paths.SAMPLES], counts)


def test_no_held_out_ad_is_trained_on_or_guides(workspace):
    rows = list(SAMPLES.read(paths.SAMPLES))
    held_out = {row.id for row in rows if row.split != "train"}
    heights = {one.box[3] for row in rows if row.id in held_out for one in row.layout.elements if one.role == "photo"}
    guides = [one.guide[3] for row in rows for one in row.layout.elements if one.role == "photo" and one.guide]
    assert held_out and len(guides) > 50 and heights.isdisjoint(guides)
    trained = {row.id.partition("#")[0] for row in rows if row.split == "train"}
    assert held_out.isdisjoint(trained | {row.id for row in SAMPLES.read(paths.BRAND_ADS)})


def test_looks_take_turns_and_keep_their_own_colours(workspace):
    house = House.at(Path())
    assert set(house.looks) == {"cream", "navy"}  # the one red ad makes none
    ads = house.ads_for(brief(), 4)
    colours = [(one.canvas.look.ground, one.elements[one.roles.index("headline")].style.colour) for one in ads]
    assert colours[:2] == colours[2:] and set(colours) == {CREAM, NAVY}
    assert {one.canvas.look.name for one in house.ads_for(brief("navy"), 4)} == {"navy"}
    with pytest.raises(UserError, match="no look 'red'"):
        house.ads_for(brief("red"), 1)


def test_only_what_recurs_reaches_a_new_poster():
    house = House(learned_looks([past_ad(number) for number in range(1, 6)]))
    for asked, roles in ((brief(), {"photo"}), (brief(image=None), set())):
        for own in house.ads_for(asked, 5):
            made = Template(own, no_subject).adapt(asked)
            assert set(made.roles) == {"logo", "ornament", "headline", *roles}
            assert [one.text for one in made.elements if one.text] == ["New"]


def test_a_picture_that_every_ad_has_stays_unless_it_is_replaced():
    house = House(learned_looks([named(ad()).model_copy(update={"id": str(number)}) for number in range(3)]))
    for image, shown in ((None, photograph()), (noise(0), noise(0))):
        made = Template(house.ads_for(asked := brief(image=image), 1)[0], no_subject).adapt(asked)
        assert made.elements[made.roles.index("photo")].image == shown


def test_a_name_in_type_is_the_logo():
    style = {"font": "DejaVu Sans", "size": 30, "colour": "#000000", "layer": 1}
    name = Element(id="logo", label="text", role="body", text="Fern & Field", box=(400, 44, 280, 40), style=style)
    ads = [past_ad(number) for number in range(2, 6)]
    ads = [one.model_copy(update={"elements": (one.elements[0], name, *one.elements[2:])}) for one in ads]
    assert "logo" in House(learned_looks(ads)).ads_for(brief(), 1)[0].roles


def test_the_kit_is_one_that_brand_takes(workspace):
    kit = Brand.load(paths.KIT)
    assert (kit.colours.ground, kit.colours.ink, kit.colours.accent) == (*CREAM, "#B4482A")
    assert (kit.fonts["headline"], kit.styles["price"].shape, kit.styles["price"].fill) == (
        "DejaVu Sans",
        "ellipse",
        "#B4482A",
    )
    assert kit.logos and kit.layers[0] == "photo" and kit.order.index("headline") < kit.order.index("subline")


def test_edits_change_the_posters_and_outlive_a_run(workspace):
    copy = {"subline": "Clay pots", "button": "Buy"}
    before, other = poster(**copy), poster("navy", **copy)

    def change(kit):
        kit["looks"]["cream"]["colours"].update(ground="#FFFFFF", accent="#003366")
        kit["looks"]["cream"].update(order=["subline", "headline"], ornaments={}, fonts={"headline": "DejaVu Serif"})
        kit["looks"]["cream"].setdefault("styles", {}).setdefault("button", {})["radius"] = 0

    edit(change)
    Image.new("RGB", (40, 20), "black").save(paths.KIT.with_name("cream-logo.png"))
    edited = paths.KIT.read_bytes()
    brand.run()
    after = poster(**copy)
    assert paths.KIT.read_bytes() == edited and poster("navy", **copy) == other
    assert (after["canvas"].look.ground, after["headline"].style.font) == ("#FFFFFF", "DejaVu Serif")
    assert (after["button"].style.fill, after["button"].style.radius) == ("#003366", 0)
    assert after["subline"].box[1] < after["headline"].box[1] and before["subline"].box[1] > before["headline"].box[1]
    assert "ornament" in before.keys() - after.keys() and after["logo"].image.name == "cream-logo.png"


def test_an_unedited_kit_follows_the_ads(workspace):
    rows = list(SAMPLES.read(paths.source_designs("ads")))
    for row in rows:
        object.__setattr__(row.layout, "elements", tuple(restyled(one, italic=True) for one in row.layout.elements))
    SAMPLES.write(paths.source_designs("ads"), rows)
    brand.run()
    assert Brand.load(paths.KIT).styles["headline"].italic


def test_an_export_has_the_brand_with_its_edits(workspace, tmp_path_factory):
    Image.new("RGB", (40, 20), "black").save("elsewhere.png")
    edit(lambda kit: kit["looks"]["cream"].update(logo={"dark": "../elsewhere.png"}))
    export_models(Path.cwd(), out := tmp_path_factory.mktemp("export"))
    Path("elsewhere.png").unlink()
    assert poster(folder=out)["logo"].image.is_relative_to(out)


def test_a_clone_must_pull_its_brand():
    assert House.at(Path()) is None
    stage = {"cmd": "python -m layoutloop.tasks.brand", "outs": [{"path": str(paths.BRAND), "nfiles": 4}]}
    paths.LOCK.write_text(json.dumps({"stages": {"brand": stage}}))
    with pytest.raises(UserError, match="dvc pull brand"):
        House.at(Path())


@pytest.mark.parametrize(
    ("folder", "cause"), [("missing", "does not exist"), (".", "among the ads"), ("flat", "holds no")]
)
def test_init_refuses_a_folder_before_it_writes(folder, cause):
    Path("flat").mkdir()
    Path("flat/ad.png").write_bytes(STICKER)
    with pytest.raises(UserError, match=cause):
        init_workspace(Path("brand"), "tune", Path(folder))
    assert not Path("brand").exists()


def test_a_model_that_repeats_its_guide_only_copies():
    class Copier:
        def objection(self, _):
            return None

        def generate(self, briefs, *_):
            return [
                one.placed(one.elements, np.array([part.guide for part in one.elements]) @ to_edges) for one in briefs
            ]

    to_edges = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]) / 1080
    looks = learned_looks([past_ad(number) for number in (2, 3, 4, 320)])
    held_out = looks["cream"].pop()
    found = nearness(guided_records([held_out], House(looks), 16), {"copier": (Copier(), None)}, 0)
    assert found[NEAREST]["iou"]["mean"] == pytest.approx((7 + 320 / 638) / 8, abs=0.001)
    assert found["copier"]["iou"] == pytest.approx(found[NEAREST]["iou"]) and only_copies(found["copier"])
    assert not only_copies({"iou": {"mean": 0.9}, "iou_with_guide": 0.5})


def masked(asked, *more, **canvas):
    """With a mask, so that no model is needed to find its subject."""
    mask = {"saliency": encode_picture(Image.new("L", (9, 6)))} if asked.canvas.image else {}
    return Brief(canvas=dict(asked.canvas) | mask | canvas, elements=[*asked.elements, *more])


def test_optional_copy_gives_way_before_the_grid_steps_in(workspace, monkeypatch):
    turns = []
    for name in ("_sampled", "_on_grid"):
        monkeypatch.setattr(Search, name, lambda _, asked, name=name: turns.append((name, len(asked.elements))) or ())
    with pytest.raises(UserError):
        Designer.load().generate(masked(brief("cream"), Element(label="text", text="Clay pots", optional=True)))
    assert turns == [("_sampled", 2), ("_sampled", 1), ("_on_grid", 2), ("_on_grid", 1)]


def test_a_button_of_two_elements_shows_its_label(workspace):
    parts = {"id": "cta", "label": "text", "text": "Buy"}, {"id": "plate", "label": "underlay"}
    relations = [{"subject": "cta", "relation": "overlaps", "object": "plate"}]
    made = Designer.load().generate(dict(masked(brief("cream"), *parts)) | {"relations": relations}, candidates=1)
    label, plate = made.elements[1:3]
    assert label.layer > plate.layer and plate.style.fill and made.canvas.look.name == "cream"


@pytest.mark.parametrize(
    "asked",
    [
        masked(brief("navy", image=None)),
        masked(brief("navy"), frame=(540, 0, 540, 1080)),
        masked(brief("navy"), *[{"label": "product", "image": STICKER}] * 2),
    ],
    ids=["no picture", "a frame", "more pictures"],
)
def test_a_brief_that_fits_no_ad_has_the_kit(workspace, asked):
    made = Designer.load().generate(asked, candidates=1)
    assert made.canvas.look.ground == NAVY[0] and "logo" in made.roles
    assert asked.canvas.frame in (None, made.canvas.frame)


@pytest.mark.slow
def test_the_kits_order_and_a_typed_font_reach_the_poster(workspace):
    edit(lambda kit: kit["looks"]["cream"].update(order=["subline", "headline"]))
    made = Designer.load(font="DejaVu Serif").generate(masked(brief("cream", subline="Clay pots")), candidates=2)
    headline, subline = made.elements[:2]
    assert subline.box[1] < headline.box[1] and (headline.style.font, made.canvas.look.name) == (
        "DejaVu Serif",
        "cream",
    )


@pytest.mark.slow
def test_the_kits_anchor_moves_the_logo(workspace):
    edit(lambda kit: kit["looks"]["cream"].setdefault("logo", {}).update(anchor="top_right"))
    made = Designer.load().generate(masked(brief("cream")), candidates=2)
    left, top, *_ = made.elements[made.roles.index("logo")].box
    assert left > 700 and top < 100
