import pytest

from layoutloop.errors import UserError
from tests.readers.reading import Read, picture

CSV = """poster_path,total_elem,cls_elem,box_elem
train/0.png,2,3,"[30, 40, 330, 140]"
train/1.png,1,2,"[10, 10, 90, 40]"
train/0.png,2,1,"[40, 50, 300, 120]"
"""
BOXES = {
    "train/0": [("underlay", 30, 40, 300, 100), ("text", 40, 50, 260, 70)],
    "train/1": [("logo", 10, 10, 80, 30)],
}


def read(folder, text, format="pku", **settings):
    (folder / "train_csv_9973.csv").write_bytes(text.encode())
    return Read(folder, format, **settings)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(", ", "|").replace(",", ";").replace("|", ", ").replace('"', ""),
        CSV.replace(", ", "|").replace(",", "\t").replace("|", ", "),
        CSV.replace("\n", "\n\n,,,\n"),
        "PKU posters, spring export\n\n" + CSV,
        CSV.replace("poster_path,total_elem,cls_elem,box_elem", "Poster_Path, TOTAL_ELEM ,Cls Elem,Box_Elem"),
        CSV.replace(',"[', '.0,"['),
        CSV.replace("[", "(").replace("]", ")"),
        CSV.replace("train/", "train\\"),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CSV.splitlines())),
        CSV.replace("[30, 40, 330, 140]", "[330, 140, 30, 40]"),
    ],
)
def test_each_way_of_saving_reads_alike(tmp_path, text):
    assert read(tmp_path, text).boxes == BOXES


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ('0,"[1, 1, 9, 9]"', "a box of an unknown class"),
        ('4,"[1, 1, 9, 9]"', "a box of an unknown class"),
        (',"[1, 1, 9, 9]"', "a box without a class"),
        ("1,", "a box that is not four numbers"),
        ("1,__import__('os')", "a box that is not four numbers"),
        ("1,[1, 1, 9, 9]", "a row with more cells than the header"),
        ('1,"[10, 10, 2000, 90]"', "a box far outside the canvas"),
    ],
)
def test_a_bad_row_rejects_its_poster(tmp_path, row, reason):
    result = read(tmp_path, f"{CSV}train/1.png,2,{row}\n")
    assert (list(result.boxes), result.reasons) == (["train/0"], {"train/1": reason})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no header with the column poster_path"),
        (CSV.replace("cls_elem", "class"), "no column cls_elem"),
        (CSV + ',1,1,"[1, 1, 9, 9]"', "line 5: poster_path is empty"),
        (CSV[:-6], "line 4: unexpected end of data"),
    ],
)
def test_a_malformed_file_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=f"9973.csv.*{message}"):
        read(tmp_path, text)


def test_a_poster_with_a_row_missing_is_rejected(tmp_path):
    assert read(tmp_path, CSV.rsplit("train/0", 1)[0]).reasons == {"train/0": "fewer rows than its total_elem"}


def test_a_number_names_a_poster_only_within_its_folder(tmp_path):
    first, second = read(tmp_path, CSV.replace("train/1", "test/0")).kept
    assert first.keys != second.keys


def test_pku_uses_its_own_canvases_and_both_maps_and_never_a_test_picture(tmp_path):
    names = ["inpainted_poster/0_mask", "saliencymaps_basnet/0_mask", "saliencymaps_pfpn/0_mask_pred"]
    clean, *maps = (picture(tmp_path / f"train/{name}.png") for name in names)
    for name in ("train/original_poster/0", "train/original_poster/1", "test/image_canvas/1"):
        picture(tmp_path / f"{name}.png")
    picture(tmp_path / "test/saliencymaps_pfpn/1_pred.png")
    (tmp_path / "test_csv_905.csv").write_text("poster_path\n1.png\n")
    result = read(tmp_path, CSV)
    first, second = (one.pictures for one in result.kept)
    assert (first.image, first.shows_elements, first.maps) == (clean, False, tuple(maps))
    assert (second.image.parent.name, second.shows_elements, second.maps) == ("original_poster", True, ())
    assert result.counts["unannotated"] == 1


@pytest.fixture
def layoutdit(tmp_path):
    folder = tmp_path / "cgl/split"
    (folder / "csv").mkdir(parents=True)
    for split, pictures in {"train": "train", "val": "val", "test": "test_anno"}.items():
        rows = [f'7.png,3,{kind},"[10, {top}, 90, {top + 30}]",O1_!!{split}.jpg' for kind, top in ((1, 9), (4, 50))]
        header, padding = "poster_path,total_elem,cls_elem,box_elem,file_name", '7.png,3,0,"[0, 0, 0, 0]",'
        (folder / f"csv/{split}.csv").write_text("\n".join([header, *rows, padding]))
        (folder / f"csv/{pictures}_sal.csv").write_text('poster_path,box_elem\n7.png,"(0, 0, 0, 0)"\n')
        for kind in ("inpaint", "saliency", "saliency_sub"):
            picture(folder / pictures / kind / "7.png", (256, 384))
    picture(folder / "test_unanno/image_canvas/7.png"), picture(folder / "test_unanno/saliency/7.png")
    return tmp_path / "cgl"


def test_layoutdit_keeps_its_splits_apart_and_skips_padding(layoutdit):
    result = Read(layoutdit, "layoutdit")
    assert result.boxes["val/7"] == [("text", 10, 9, 80, 30), ("embellishment", 10, 50, 80, 30)]
    assert [
        (one.split, {path.parts[-3] for path in (one.pictures.image, *one.pictures.maps)}) for one in result.kept
    ] == [
        ("test", {"test_anno"}),
        ("train", {"train"}),
        ("calibration", {"val"}),
    ]
    assert {(one.layout.canvas.width, len(one.pictures.maps)) for one in result.kept} == {(256, 2)}
    assert len({one.keys for one in result.kept}) == 3


def test_boxes_are_in_their_pictures_pixels_even_if_it_is_ignored(layoutdit):
    assert {one.layout.canvas.height for one in Read(layoutdit, "layoutdit", pictures="ignore").kept} == {384}


def test_a_stated_size_and_a_rotation_are_read_and_bare_posters_are_counted(tmp_path):
    (tmp_path / "test.csv").write_text('group,poster_path,original_size\nads,bare.png,"(9, 9)"\n')
    header = "group,poster_path,original_size,cls_elem,box_elem,rot_elem"
    rows = ['ads,big.png,"(1200, 1800)",1,"[100, 500, 1100, 700]",90', "ads,empty.png,336x280,,,"]
    result = read(tmp_path, "\n".join([header, *rows]))
    (one,) = result.kept
    assert (one.layout.canvas.width, one.layout.elements[0].box, one.group) == (1200, (500, 100, 200, 1000), None)
    assert result.counts["unannotated"] == 2


def test_layoutdits_class_numbers_are_a_setting(layoutdit):
    assert Read(layoutdit, "layoutdit", classes={1: "logo", 2: "text"}).kept[0].layout.labels[0] == "logo"
