import pytest

from layoutloop.errors import UserError
from tests.readers.reading import Read, picture


def test_each_picture_is_a_test_canvas_with_its_own_maps(tmp_path):
    for name in (
        "image_canvas/0.png",
        "image_canvas/1.PNG",
        "saliencymaps_basnet/0.png",
        "saliencymaps_pfpn/0_pred.png",
    ):
        picture(tmp_path / "test" / name)
    picture(tmp_path / "train/inpainted_poster/0_mask.png")
    picture(tmp_path / "train/saliencymaps_basnet/0_mask.png")
    first, second = Read(tmp_path, "canvases", files="image_canvas/*").kept
    assert (first.split, first.layout.elements, first.layout.canvas.height) == ("test", (), 750)
    assert [path.parent.parent.name for path in first.pictures.maps] == ["test", "test"]
    assert not first.pictures.shows_elements and second.pictures.maps == ()


def test_a_single_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="reads a folder"):
        Read(picture(tmp_path / "shoe.jpg"), "canvases")
