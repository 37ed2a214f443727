import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image, ImageDraw

from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_ground
from layoutloop.errors import UserError
from layoutloop.layout import pictures
from layoutloop.layout.pictures import UnreadablePicture, encode_picture, open_picture
from layoutloop.params.data import CanvasParams
from layoutloop.vision.inpainting import element_mask, with_decoys
from layoutloop.vision.preprocessing import CanvasPreprocessor
from tests.builders import layout_of, section

LAYOUT = layout_of(("text", 10, 10, 40, 10), ("logo", 70, 5, 20, 8))
MASK = encode_picture(Image.new("L", (10, 10)))


def preprocessor(**changes):
    return CanvasPreprocessor(section(CanvasParams, **changes))


def levels(picture, mode="RGB"):
    return np.asarray(open_picture(picture, mode)).astype(int)


def finished_poster():
    poster = Image.new("RGB", (200, 200), (60, 120, 60))
    for element in LAYOUT.elements:
        left, top, width, height = (2 * length for length in element.box)
        ImageDraw.Draw(poster).rectangle((left, top, left + width, top + height), "red")
    return encode_picture(poster)


def test_erasing_leaves_nothing_of_the_elements():
    made = preprocessor().canvas(LAYOUT, finished_poster(), True, (MASK,))
    assert np.abs(levels(made["image"]) - (60, 120, 60)).max() < 16
    assert (made["image_method"], made["saliency_method"]) == ("erased, telea", "own")


def test_a_box_over_the_whole_picture_leaves_nothing_either():
    made = preprocessor().canvas(layout_of(("text", 0, 0, 100, 100)), finished_poster(), True, (MASK,))
    assert np.ptp(levels(made["image"])) < 4


@pytest.mark.parametrize("is_smooth", [False, True])
def test_decoys_are_as_large_as_the_elements_and_spare_the_subject(is_smooth):
    picture, saliency = np.full((200, 200, 3), 128, np.uint8), np.zeros((200, 200), np.uint8)
    if is_smooth:
        saliency[80:160, 60:140] = 255
    else:
        picture[80:160, 60:140] = np.random.default_rng(0).integers(0, 255, (80, 80, 3))
    mask = element_mask(LAYOUT.edges, picture.shape)
    decoys = np.array(
        [with_decoys(mask, picture, saliency, 1, np.random.default_rng(seed)) & ~mask for seed in range(20)]
    )
    assert decoys.sum(axis=(1, 2)).mean() > 0.95 * mask.sum()
    assert decoys[:, 80:160, 60:140].mean() < 0.01
    assert len({decoy.tobytes() for decoy in decoys}) > 15
    assert (with_decoys(mask, picture, saliency, 0, np.random.default_rng(0)) == mask).all()


@pytest.mark.parametrize(("gap", "has_room"), [(0, False), (28, True)])
def test_a_decoy_takes_the_one_free_place_or_is_left_out(gap, has_room):
    picture, saliency = np.full((200, 200, 3), 128, np.uint8), np.full((200, 200), 255, np.uint8)
    saliency[120 : 120 + gap, 55:143] = 0
    mask = element_mask(LAYOUT.edges[:1], picture.shape)
    for seed in range(5):
        decoy = with_decoys(mask, picture, saliency, 1, np.random.default_rng(seed)) & ~mask
        assert (decoy.sum(), saliency[decoy].any()) == (has_room * mask.sum(), False)


def test_own_maps_are_merged_by_their_maximum_and_a_large_picture_is_scaled_down():
    halves = [np.repeat([[200, 0], [200, 0]], 10, axis=1), np.repeat([[50, 90], [50, 90]], 40, axis=1)]
    maps = tuple(encode_picture(Image.fromarray(half.astype(np.uint8))) for half in halves)
    made = preprocessor(long_side=64).canvas(LAYOUT, finished_poster(), False, maps)
    saliency = levels(made["saliency"], "L")
    assert (saliency.shape, saliency[0, 0], saliency[0, -1]) == ((64, 64), 200, 90)
    assert (made["image_method"], made["saliency_method"]) == ("own", "own, the maximum of 2")


def _turned(upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_picture(upright.rotate(90, expand=True), "JPEG", exif=exif)


def _with_alpha(upright):
    clear = Image.new("RGBA", upright.size)
    clear.putalpha(upright.convert("L").point(lambda level: 255 - level))
    return encode_picture(clear)


@pytest.mark.parametrize(
    "saved",
    [
        _turned,
        _with_alpha,
        lambda upright: encode_picture(upright.quantize()),
        lambda upright: encode_picture(upright.convert("L")),
        lambda upright: encode_picture(Image.fromarray(np.asarray(upright.convert("L")).astype(np.uint16) * 257)),
        lambda upright: encode_picture(upright, "WEBP"),
    ],
    ids=["EXIF", "alpha", "palette", "grey", "16-bit", "WebP"],
)
def test_pictures_as_people_have_them(saved):
    upright = Image.new("RGB", (64, 96), "#e0e0e0")
    upright.paste("#404040", (0, 0, 32, 32))
    made = preprocessor().canvas(LAYOUT, saved(upright), False, (MASK,))
    assert np.abs(levels(made["image"]) - np.asarray(upright)).mean() < 2


def test_a_picture_past_the_limit_is_refused_before_it_is_decoded(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_PIXELS", 100)
    with pytest.raises(UnreadablePicture, match="over 100 pixels"):
        open_picture(finished_poster()[:100])


def onnx_file(path, inputs, *nodes):
    shapes = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()]
    graph = helper.make_graph(nodes, "test", shapes, [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return {"path": path, "sha256": "0123456789abcdef"}


@pytest.mark.parametrize(("scale", "side"), [(1.0, 64), (255.0, "any")])
def test_a_lama_file_fills_the_holes_whatever_its_size_and_range(tmp_path, scale, side):
    white_in_holes = onnx_file(
        tmp_path / "lama.onnx",
        {"image": [1, 3, side, side], "mask": [1, 1, side, side]},
        helper.make_node("Max", ["image", "mask"], ["filled"]),
        helper.make_node("Constant", [], ["scale"], value_float=scale),
        helper.make_node("Mul", ["filled", "scale"], ["out"]),
    )
    made = preprocessor(inpainting=white_in_holes, decoys=0).canvas(LAYOUT, finished_poster(), True, (MASK,))
    assert levels(made["image"])[30, 60].min() > 245
    assert np.abs(levels(made["image"])[150, 100] - (60, 120, 60)).max() < 4
    assert made["image_method"] == "erased, onnx 0123456789ab"


def test_an_isnet_file_gives_the_map_and_is_no_inpainter(tmp_path):
    brightest = helper.make_node("ReduceMax", ["x"], ["out"], axes=[1])
    model = onnx_file(tmp_path / "isnet.onnx", {"x": [1, 3, 100, 100]}, brightest)
    made = preprocessor(saliency=model).canvas(LAYOUT, finished_poster(), False, ())
    assert levels(made["saliency"], "L")[[30, 150], [60, 100]].tolist() == pytest.approx([255, 0], abs=16)
    assert made["saliency_method"] == "onnx 0123456789ab"
    with pytest.raises(UserError, match="takes inputs of"):
        preprocessor(inpainting=model).canvas(LAYOUT, finished_poster(), True, (MASK,))


@pytest.mark.slow
def test_dinov2_finds_a_subject_anywhere_and_none_on_a_bare_ground():
    rng, scores = np.random.default_rng(0), []
    for corner in [(20, 30), (170, 200), (100, 110), (0, 180)]:
        picture, mask, cutout = draw_ground(rng, (320, 400)), Image.new("L", (320, 400)), draw_cutout(rng, (130, 170))
        picture.paste(cutout, corner, cutout)
        mask.paste(255, corner, cutout)
        made = preprocessor().canvas(LAYOUT, encode_picture(picture), False, ())
        found, known = np.asarray(open_picture(made["saliency"], "L").resize(mask.size)) > 127, np.asarray(mask) > 0
        scores.append((found & known).sum() / (found | known).sum())
    assert np.mean(scores) > 0.7
    assert scores[-1] > 0.3, "the subject that lies along the border was missed"
    assert made["saliency_method"].startswith("dinov2 ")
    assert np.mean(preprocessor().saliency(Image.new("RGB", (300, 300), "beige"))[0]) < 13
