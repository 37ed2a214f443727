"""What `generate`, `refine` and `score --draw` may replace in their folder, and what they must keep."""

import hashlib
from os.path import normpath

import pytest
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.bundles import bundle
from layoutloop.export.folder import FEED, DrawingFolder, OutputFolder
from layoutloop.export.poster import Poster
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.records import Layout

DRAWING = (1000, 500)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def made(out, side, name="sale", image=None, sheet=None):
    layout = Layout(id=name, canvas={"width": side, "height": side, "image": image}, elements=[])
    return bundle(out, [(layout, Poster((side, side), []))], ["png"], sheet=sheet)


def generate(out, side, name="sale", command="generate", source=None, **more):
    with OutputFolder(out, (), command, source) as folder:
        folder.add(made(out, side, name, **more))


def draw(out, *names, size=DRAWING):
    with DrawingFolder(out, ()) as folder:
        for name in names or ["sale"]:
            folder.add(name, Image.new("RGB", size, "red"))


def sizes(out):
    return {path.stem: picture_size(path) for path in out.glob("*.png")}


def ids_in(path):
    return [layout.id for layout in read_layouts(path)]


def as_released(out):
    """As 0.2.0 left a folder: with a ledger, and no index."""
    (out / ".layoutloop-index").unlink()
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest()[:24] for path in out.glob("[!.]*.*")}
    (out / ".layoutloop-written").write_text("".join(f"{one} generate {name}\n" for name, one in digests.items()))


def test_an_input_is_never_written_over(out):
    with pytest.raises(UserError, match="one of the inputs"):
        OutputFolder(out, {out / "layouts.jsonl"}, "refine")
    with OutputFolder(out, {out / "sale.png"}, "generate") as folder, pytest.raises(UserError, match="the inputs"):
        folder.add(made(out, 16))
    assert not list(out.glob("[!.]*"))


def test_a_second_command_is_refused_until_the_first_ends(out):
    with OutputFolder(out, (), "generate") as folder:
        folder.add(made(out, 16, "first"))
        for second in (lambda: generate(out, 16), lambda: draw(out)):
            with pytest.raises(UserError, match="another layoutloop command is writing to"):
                second()
    generate(out, 16)
    assert ids_in(out / "layouts.jsonl") == ["sale", "first"]


@pytest.mark.parametrize("command", ["generate", "refine"])
def test_a_command_replaces_its_own_earlier_files(out, command):
    generate(out, 16, command=command)
    generate(out, 17, command=command)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["layouts.jsonl", "sale.png"]
    assert sizes(out) == {"sale": (17, 17)}


def test_a_folder_of_the_last_release_is_taken_over(out):
    generate(out, 16)
    generate(out, 16, "gone")
    as_released(out)
    generate(out, 17, source=FEED)
    assert (sizes(out), sizes(out / "earlier")) == ({"sale": (17, 17)}, {"gone": (16, 16)})
    assert [path.name for path in out.glob("*.jsonl")] == ["layouts.jsonl"]


def test_a_torn_listing_is_set_aside(out):
    generate(out, 16)
    torn = (out / "layouts.jsonl").read_text()[:-9]
    (out / "layouts.jsonl").write_text(torn)
    as_released(out)
    generate(out, 17)
    assert ((out / "layouts.old1.jsonl").read_text(), ids_in(out / "layouts.jsonl")) == (torn, ["sale"])


def test_files_that_the_ledger_does_not_name_are_kept(out):
    generate(out, 16)
    (out / ".layoutloop-written").write_text(hashlib.sha256((out / "sale.png").read_bytes()).hexdigest()[:24])
    generate(out, 17)
    assert sizes(out) == {"sale": (17, 17), "sale.old1": (16, 16)}


def test_edited_and_copied_files_are_kept(out):
    generate(out, 16)
    (out / "best.png").write_bytes((out / "sale.png").read_bytes())
    Image.new("RGB", (5, 5)).save(out / "sale.png")
    (out / "layouts.jsonl").write_text("edited")
    generate(out, 17)
    generate(out, 18, "best")
    assert sizes(out) == {"sale": (17, 17), "sale.old1": (5, 5), "best": (18, 18), "best.old1": (16, 16)}
    assert (out / "layouts.old1.jsonl").read_text() == "edited"


def test_drawings_go_beside_the_posters(out, capsys):
    generate(out, 16)
    (out / "layouts.jsonl").unlink()
    draw(out, size=(1000, 9))
    draw(out)
    generate(out, 17)
    assert sizes(out) == {"sale": (17, 17), "sale.faults": DRAWING}
    assert "named like sale.faults.png" in capsys.readouterr().err


def test_edited_posters_and_those_without_a_ledger_keep_their_names_too(out):
    generate(out, 16)
    Image.new("RGB", (5, 5)).save(out / "sale.png")
    Image.new("RGB", (6, 6)).save(out / "copied.png")
    draw(out, "sale", "copied")
    assert sizes(out) == {"sale": (5, 5), "copied": (6, 6), "sale.faults": DRAWING, "copied.faults": DRAWING}


def test_no_drawing_takes_the_name_of_another(out):
    generate(out, 16)
    draw(out, "sale", "sale.faults")
    assert sizes(out) == {"sale": (16, 16), "sale.faults": DRAWING, "sale.faults.faults": DRAWING}


def test_drawings_in_a_folder_of_their_own_are_named_by_id_and_replaced(out):
    draw(out, size=(1000, 9))
    draw(out)
    assert sizes(out) == {"sale": DRAWING}


def test_a_poster_sets_a_drawing_aside(out):
    draw(out)
    generate(out, 16)
    assert sizes(out) == {"sale": (16, 16), "sale.old1": DRAWING}


@pytest.mark.parametrize(("first", "second"), [("generate", "refine"), ("refine", "generate")])
def test_generate_and_refine_set_each_others_files_aside(out, first, second):
    generate(out, 16, command=first)
    generate(out, 17, command=second)
    assert sizes(out) == {"sale": (17, 17), "sale.old1": (16, 16)}
    assert read_layouts(out / "layouts.old1.jsonl")[0].canvas.width == 16


def test_a_contact_sheet_and_a_poster_of_its_name_are_both_kept(out):
    generate(out, 16, "sale-options")
    generate(out, 17, sheet="sale-options")
    assert (sizes(out / "earlier"), ids_in(out / "layouts.jsonl")) == ({"sale-options": (16, 16)}, ["sale"])


def test_a_users_files_named_partial_are_left_alone(out):
    names = ["layouts.jsonl.partial", "sale.png.partial", "sale.faults.png.partial"]
    for name in names:
        (out / name).write_text("mine")
    generate(out, 16)
    draw(out)
    assert [(out / name).read_text() for name in names] == ["mine"] * 3


@pytest.mark.parametrize("target", ["../chosen.png", "../gone.png"])
def test_a_link_is_set_aside_and_not_followed(out, target):
    generate(out, 16)
    (out / "sale.png").rename(out / "../chosen.png")
    (out / "sale.png").symlink_to(target)
    (out / "sale.old1.png").symlink_to("../gone too.png")
    generate(out, 17)
    assert [str((out / f"sale.old{number}.png").readlink()) for number in (1, 2)] == ["../gone too.png", target]
    assert (sizes(out.parent), picture_size(out / "sale.png")) == ({"chosen": (16, 16)}, (17, 17))


def test_an_edited_crop_is_kept_and_the_listing_names_the_true_one(out):
    crop = encode_picture(Image.new("RGB", (16, 16), "blue"))
    generate(out, 16, image=crop)
    [saved] = (out / "pictures").iterdir()
    saved.write_text("edited")
    generate(out, 16, image=crop)
    assert read_layouts(out / "layouts.jsonl")[0].canvas.image.read_bytes() == crop
    assert saved.with_suffix(".old1.png").read_text() == "edited"


def test_a_source_withdraws_only_its_own_layouts_which_stay_readable(out):
    crop = encode_picture(Image.new("RGB", (16, 16), "blue"))
    generate(out, 16, "first", source="a.json", image=crop)
    generate(out, 16, "other", source="b.json")
    generate(out, 16, "second", source="a.json")
    assert (ids_in(out / "layouts.jsonl"), set(sizes(out))) == (["second", "other"], {"second", "other"})
    assert read_layouts(out / "earlier/first.jsonl")[0].canvas.image.read_bytes() == crop


def test_a_withdrawn_layout_keeps_its_font_files(out, tmp_path):
    style = {"font": str(tmp_path / "house.ttf"), "fallback": ["Noto Sans", str(tmp_path / "signs.otf")]}
    elements = [{"label": "text", "box": [0, 0, 8, 8], "style": style}]
    layout = Layout(id="first", canvas={"width": 16, "height": 16}, elements=elements)
    with OutputFolder(out, (), "generate", FEED) as folder:
        folder.add(bundle(out, [(layout, None)], []))
    generate(out, 16, "second", source=FEED)
    kept = read_layouts(out / "earlier/first.jsonl")[0].elements[0].style
    assert [normpath(name) for name in (kept.font, *kept.fallback)] == [style["font"], *style["fallback"]]


def test_a_poster_that_is_now_an_input_is_not_moved(out):
    generate(out, 16, "first", source=FEED)
    with OutputFolder(out, {out / "first.png"}, "generate", FEED) as folder:
        folder.add(made(out, 16))
    assert set(sizes(out)) == {"first", "sale"}
