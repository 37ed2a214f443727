"""What `generate`, `refine` and `score --draw` may replace in their folder, and what they must keep."""

import hashlib
import subprocess
import sys
import time

import pytest
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.folder import OutputFolder
from layoutloop.export.poster import Poster
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.records import Layout

DRAWING = (1000, 500)
HOLD = """
import sys
from pathlib import Path
from layoutloop.export.folder import OutputFolder
from layoutloop.layout.records import Layout

with OutputFolder(Path("out"), (), "generate") as folder:
    folder.add(Layout(id="first", canvas={"width": 9, "height": 9}, elements=[]), None, [])
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def add(folder, side, name="sale", image=None):
    layout = Layout(id=name, canvas={"width": side, "height": side, "image": image}, elements=[])
    folder.add(layout, Poster((side, side), []), ["png"])


def generate(out, side, name="sale", command="generate", image=None):
    with OutputFolder(out, (), command) as folder:
        add(folder, side, name, image)


def draw(out, *names, size=DRAWING):
    with OutputFolder(out, (), "score") as folder:
        for name in names or ["sale"]:
            folder.add_drawing(name, Image.new("RGB", size, "red"))


def sizes(out):
    return {path.stem: picture_size(path) for path in out.glob("*.png")}


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


def keep_digests_only(out):
    """The ledger as the first release wrote it."""
    digests = [hashlib.sha256(path.read_bytes()).hexdigest()[:24] for path in out.glob("[!.]*")]
    (out / ".layoutloop-written").write_text("".join(f"{digest}\n" for digest in digests))


def test_an_input_is_never_written_over(out):
    with pytest.raises(UserError, match="one of the inputs"):
        OutputFolder(out, {out / "layouts.jsonl"}, "refine")
    with OutputFolder(out, {out / "sale.png"}, "generate") as folder, pytest.raises(UserError, match="the inputs"):
        add(folder, 16)
    assert not list(out.glob("[!.]*"))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_second_command_is_refused_until_the_first_ends_or_is_killed(out, is_killed):
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline()
        before = contents(out)
        for command in ("generate", "refine", "score"):
            with pytest.raises(UserError, match="another layoutloop command is writing to"):
                generate(out, 16, command=command)
        assert contents(out) == before
        if is_killed:
            first.kill()
        first.communicate()
    if not is_killed:
        assert [layout.id for layout in read_layouts(out / "layouts.jsonl")] == ["first"]
    generate(out, 16)
    assert [layout.id for layout in read_layouts(out / "layouts.jsonl")] == ["sale"]


@pytest.mark.parametrize("command", ["generate", "refine"])
@pytest.mark.parametrize("is_first_release", [False, True])
@pytest.mark.parametrize("side", [16, 1000])
def test_a_command_replaces_its_own_earlier_files(out, command, is_first_release, side):
    generate(out, side, command=command)
    if is_first_release:
        keep_digests_only(out)
    generate(out, 17, command=command)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["layouts.jsonl", "sale.png"]
    assert sizes(out) == {"sale": (17, 17)}


def test_edited_and_copied_files_are_kept(out):
    generate(out, 16)
    (out / "best.png").write_bytes((out / "sale.png").read_bytes())
    Image.new("RGB", (5, 5)).save(out / "sale.png")
    (out / "layouts.jsonl").write_text("edited")
    generate(out, 17)
    generate(out, 18, "best")
    assert sizes(out) == {"sale": (17, 17), "sale.old1": (5, 5), "best": (18, 18), "best.old1": (16, 16)}
    assert (out / "layouts.old1.jsonl").read_text() == "edited"


def test_an_interrupted_run_keeps_the_listing_and_its_posters_outlive_drawings(out):
    generate(out, 16)
    with pytest.raises(KeyboardInterrupt), OutputFolder(out, (), "generate") as folder:
        add(folder, 1000, "other")
        raise KeyboardInterrupt
    assert [layout.id for layout in read_layouts(out / "layouts.jsonl")] == ["sale"]
    (out / "layouts.jsonl").unlink()
    draw(out, "other")
    assert sizes(out) == {"sale": (16, 16), "other": (1000, 1000), "other.faults": DRAWING}


@pytest.mark.parametrize(
    ("side", "is_first_release", "listing"),
    [
        (1000, False, "layouts.jsonl"),
        (1000, True, "layouts.jsonl"),
        (1000, True, "layouts.jsonl.partial"),
        (16, True, "../moved.jsonl"),
    ],
)
def test_drawings_go_beside_the_posters(out, capsys, side, is_first_release, listing):
    generate(out, side)
    if is_first_release:
        keep_digests_only(out)
    (out / "layouts.jsonl").rename(out / listing)
    draw(out, size=(1000, 9))
    draw(out)
    assert sizes(out) == {"sale": (side, side), "sale.faults": DRAWING}
    assert (out / listing).exists()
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
    keep_digests_only(out)  # now it could as well be a poster
    draw(out, size=(1000, 9))
    assert sizes(out) == {"sale": (1000, 9), "sale.old1": DRAWING}


@pytest.mark.parametrize("is_first_release", [False, True])
def test_a_poster_sets_a_drawing_aside(out, is_first_release):
    draw(out)
    if is_first_release:
        keep_digests_only(out)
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
    with OutputFolder(out, (), "generate") as folder:
        folder.add_sheet("sale-options", [Poster((16, 16), [])])
    sheet = sizes(out)["sale-options"]
    draw(out, "sale-options")
    generate(out, 17, "sale-options")
    kept = {name.removeprefix("sale-options"): size for name, size in sizes(out).items()}
    assert kept == {"": (17, 17), ".old1": (16, 16), ".old2": sheet, ".faults": DRAWING}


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


def ids_in(path):
    return [layout.id for layout in read_layouts(path)]


def test_a_listing_of_other_layouts_is_set_aside(out):
    generate(out, 16, "first")
    generate(out, 16, "second")
    assert (ids_in(out / "layouts.jsonl"), ids_in(out / "layouts.old1.jsonl")) == (["second"], ["first"])


def test_the_records_of_a_command_that_ended_while_this_one_started_up_stay_in_the_listing(out):
    started = time.time() - 1
    generate(out, 16, "first")
    with OutputFolder(out, (), "generate", started) as folder:
        add(folder, 16, "second")
    assert ids_in(out / "layouts.jsonl") == ["second", "first"] and len(list(out.glob("*.jsonl"))) == 1
