"""The routes, over HTTP."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from io import BytesIO
from operator import getitem
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from PIL import Image

from layoutloop import Brief, Designer, Layout
from layoutloop.export.png import png
from layoutloop.layout.data_uris import to_data_uri
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Element
from layoutloop.server import limits, schemas
from layoutloop.server.service import Service
from tests.export.posters import BUILT_IN
from tests.server.servers import BRIEF, LAYOUT, TEXT, pictured_brief, scene, serving, uri_of


def answer(client, route, **body):
    response = client.post(f"/v1/{route}", json=body)
    assert response.status_code == 200, response.text
    return response


def refusal(client, route, body):
    response = client.post(f"/v1/{route}", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == 422, response.text
    return response.json()


def changed(body, field, value):
    body, (*way, last) = json.loads(json.dumps(body)), (int(key) if key.isdigit() else key for key in field.split("."))
    reduce(getitem, way, body)[last] = value
    return body


def test_a_style_names_no_file_and_a_font_that_the_server_lacks_is_named(client, tmp_path):
    def styled(**style):
        return {"layout": BRIEF | {"elements": [TEXT | {"box": [20, 20, 200, 40], "style": style}]}}

    for style in ({"font": str(tmp_path / "own.ttf")}, {"fallback": ["own.OTF "]}):
        assert "reads no file" in refusal(client, "render", styled(**style))["detail"]
    assert "smaller `size`" in refusal(client, "render", styled(size=9000))["detail"]
    (tmp_path / "own").write_bytes(BUILT_IN.runs("a", False)[0][0].path.read_bytes())
    for name in ("Gone", str(tmp_path / "own")):
        assert unquote(answer(client, "render", **styled(font=name)).headers["Missing-Fonts"]) == name


def test_a_cropped_poster_is_the_designers_own_and_can_be_sent_back_as_it_came(client, service):
    brief, designer = pictured_brief(), service.designer
    (sent,) = answer(client, "generate", brief=brief, seed=3).json()["layouts"]
    layout = designer.generate(brief, seed=3)
    assert Layout(**sent) == layout and sent["canvas"]["image"] == brief["canvas"]["image"] and sent["canvas"]["crop"]
    assert answer(client, "render", layout=sent).content == png(designer.finish(layout))
    assert answer(client, "score", layout=sent).json()["reward"] == designer.score(layout).reward
    assert Layout(**answer(client, "refine", layout=sent).json()["layouts"][0]) == designer.refine(layout)


def test_a_score_names_each_faults_elements(client):
    twice = LAYOUT | {"elements": [*LAYOUT["elements"], LAYOUT["elements"][0] | {"id": "again"}]}
    faults = {one["kind"]: one for one in answer(client, "score", layout=twice).json()["faults"]}
    assert (faults["colliding_copy"]["elements"], faults["colliding_copy"]["ids"]) == ([0, 1], ["head", "again"])


def test_each_format_is_a_file_of_its_kind_in_which_markup_stays_text(client):
    layout = changed(LAYOUT, "elements.0.text", "<b>&amp;</b>")
    for name in ("png", "jpeg", "webp"):
        response = answer(client, "render", layout=layout, format=name)
        picture = Image.open(BytesIO(response.content))
        assert (picture.format.lower(), picture.size, response.headers["content-type"]) == (
            name,
            (300, 200),
            f"image/{name}",
        )
    drawing = ElementTree.fromstring(answer(client, "render", layout=layout, format="svg").content)
    with zipfile.ZipFile(BytesIO(answer(client, "render", layout=layout, format="pptx").content)) as slides:
        slide = ElementTree.fromstring(slides.read("ppt/slides/slide1.xml"))
    assert all("<b>&amp;</b>" in "".join(one.itertext()) for one in (drawing, slide))


def test_the_same_brief_and_seed_give_the_same_answer_under_load(client):
    def generated(seed):
        return answer(client, "generate", brief=BRIEF, seed=seed, model="diffusion", candidates=2).content

    alone = [generated(seed) for seed in range(2)]
    with ThreadPoolExecutor(6) as clients:
        assert list(clients.map(generated, [0, 1] * 3)) == alone * 3 and alone[0] != alone[1]


@pytest.mark.parametrize("field", ["brief.canvas.image", "brief.canvas.saliency", "brief.elements.0.image"])
def test_a_picture_can_name_no_file_and_no_url(client, tmp_path, field):
    scene()[0].save(path := tmp_path / "private.png")
    without_size = {"brief": BRIEF | {"canvas": {"image": uri_of(scene()[0])}}}
    for named in (str(path), path.name, path.as_uri(), f"{client.base_url}/page.css"):
        said = refusal(client, "generate", changed(without_size, field, named))
        assert said["field"] == field and "must be a data URI" in said["detail"]
    linking = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><image href="{path}"/></svg>'
    said = refusal(client, "generate", changed(without_size, field, to_data_uri(linking.encode())))
    assert said["field"] == field and "the SVG links to" in said["detail"]


_CUT_SHORT = to_data_uri(encode_picture(Image.effect_noise((300, 200), 50), "JPEG")[:2000])


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("font", "DejaVu Sans", "unknown key"),
        ("brief.elements.0.font", "DejaVu Sans", "unknown key"),
        ("keep", limits.OPTIONS + 1, f"{limits.OPTIONS}"),
        ("keep", "2", "integer"),
        ("seed", -1, "0"),
        ("candidates", 1, "as many as `keep`"),
        ("model", "mine", "use one of"),
        ("brief.domain", "menu", "use one of document, poster"),
        ("brief.canvas.width", float("nan"), "finite"),
        ("brief.canvas", {"width": 8000, "height": 8000}, f"{limits.CANVAS_PIXELS:,}"),
        ("brief.canvas", {"width": 300}, "both"),
        ("brief.canvas.image", "data:image/png;base64,@@", "base64"),
        ("brief.canvas.image", "data:image/png;base64,AAAA", "not a picture"),
        ("brief.canvas.image", uri_of(Image.new("L", (4, 4)), "EPS"), "no EPS"),
        ("brief.elements.0.image", _CUT_SHORT, "truncated"),
        ("brief.elements", [TEXT] * (limits.ELEMENTS + 1), f"{limits.ELEMENTS}"),
        ("brief.elements.0.text", "a" * (limits.TEXT_LENGTH + 1), f"{limits.TEXT_LENGTH}"),
        ("brief.elements.0.text", "\ud83d", "string"),
        ("brief", BRIEF | {"elements": [TEXT, TEXT]}, "several elements have the id 'head'"),
        ("brief", BRIEF | {"elements": [TEXT | {"box": [900, 0, 50, 50]}]}, "brief: the box of head lies off"),
        ("brief", changed(pictured_brief(), "canvas.photo", [900, 0, 40, 40]), "`photo` marks no part"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_is_refused_by_its_field(client, field, value, words):
    said = refusal(client, "generate", changed({"brief": BRIEF, "keep": 2}, field, value))
    assert said["field"] == field and words in said["detail"]


def test_pictures_are_counted_by_their_headers_before_any_is_decoded(client):
    large = {"label": "logo", "image": uri_of(Image.new("1", (6000, 6000)))}
    said = refusal(client, "generate", {"brief": BRIEF | {"elements": [large, large]}})
    assert said["field"] == "brief" and f"{limits.PICTURE_PIXELS:,}" in said["detail"]


def test_a_cap_that_cannot_be_met_and_a_body_that_is_no_json_are_refused(client):
    assert refusal(client, "render", {"layout": LAYOUT, "format": "svg", "max_kb": 50})["field"] == "max_kb"
    assert refusal(client, "render", {"layout": LAYOUT, "max_kb": 1})["field"] == "max_kb"
    assert refusal(client, "render", {"layout": BRIEF})["field"] == "layout.elements.0.box"
    for content in (b"{", b"\xff", b"[" * 100_000):
        response = client.post("/v1/score", content=content, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["field"]) == (400, "body")


def test_a_kits_logo_travels_as_a_picture_and_never_as_its_path(tuned, tmp_path):
    Image.new("RGB", (60, 20), "navy").save(tmp_path / "logo.png")
    (tmp_path / "kit.yaml").write_text("logo: logo.png")
    with serving(Service(Designer.load(tuned, brand=tmp_path / "kit.yaml"))) as client:
        (layout,) = answer(client, "generate", brief=BRIEF, candidates=1).json()["layouts"]
        assert layout["elements"][1]["image"] == to_data_uri((tmp_path / "logo.png").read_bytes())
        assert client.get("/v1/info").json()["has_logo"]


@pytest.mark.parametrize(
    ("given", "record"), [(schemas.BriefIn, Brief), (schemas.CanvasIn, Canvas), (schemas.ElementIn, Element)]
)
def test_a_request_has_every_key_of_a_record(given, record):
    assert given.model_fields.keys() == record.model_fields.keys()
