"""`generate`, `refine` and `score`, on the smoke run's models. They are weak, so repair does most of the work."""

import json
import sys

import numpy as np
import pytest
from PIL import Image

from layoutloop import Brief, Designer, UserError
from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_scene
from layoutloop.layout.files import read_layouts
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from tests.builders import banner, layout_of
from tests.pipeline.workspaces import digests, run
from tests.repair.test_repair import assert_sound

SPRING = {
    "id": "spring",
    "canvas": {"width": 513, "height": 750, "image": "shoe.jpg", "saliency": "shoe-mask.png"},
    "elements": [
        {"id": "brand", "label": "logo", "box": [24, 24, 120, 48], "image": "logo.png"},
        {"id": "head", "label": "text", "text": "Spring sale <image> <stop>"},
        {"id": "price", "label": "text", "text": "From $29", "size": [200, 44]},
        {"id": "mark", "label": "logo", "image": "logo.png"},
    ],
    "relations": [{"subject": "head", "relation": "above", "object": "price"}, {"subject": "head", "relation": "top"}],
}


@pytest.fixture(scope="module")
def designer(finished):
    return Designer.load(finished)


@pytest.fixture(autouse=True)
def _pictures(tmp_path):
    rng = np.random.default_rng(0)
    scene = draw_scene(rng, 1.5)
    scene.picture.save(tmp_path / "shoe.jpg")
    scene.saliency.save(tmp_path / "shoe-mask.png")
    draw_cutout(rng, (100, 40)).save(tmp_path / "logo.png")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("model", ["diffusion", "generator", "aligned"])
def test_every_model_takes_the_same_brief_and_holds_it(designer, model):
    layout = designer.generate(SPRING, model=model, candidates=3)
    assert_sound(Brief(**SPRING), layout)
    assert [(one.id, one.text, one.size) for one in layout.elements] == [
        (one.id, one.text, one.size) for one in Brief(**SPRING).elements
    ]
    assert layout.elements[3].box[2] / layout.elements[3].box[3] == pytest.approx(2.5)
    assert (
        designer.generate(SPRING, model=model, candidates=3)
        == layout
        != designer.generate(SPRING, model=model, candidates=3, seed=1)
    )
    raw = designer.generate(SPRING, model=model, raw=True)
    assert (raw.elements[0].box, raw.elements[2].box[2:]) == ((24, 24, 120, 48), (200, 44))


@pytest.mark.parametrize(("subject", "other"), [("price", "head"), ("mark", "head")])
def test_a_size_relation_outranks_the_suggested_sizes_but_not_a_pictures_shape(designer, subject, other):
    brief = Brief(**SPRING | {"relations": [{"subject": subject, "relation": "larger", "object": other}]})
    layout = designer.generate(brief, candidates=3)
    assert_sound(brief, layout)
    assert layout.elements[3].box[2] / layout.elements[3].box[3] == pytest.approx(2.5)


@pytest.mark.parametrize("model", ["diffusion", "aligned"])
def test_both_models_lay_out_a_teams_documents(designer, model):
    brief = Brief(
        domain="document", canvas={"width": 612, "height": 792}, elements=[{"label": "title"}, {"label": "text"}]
    )
    layout = designer.generate(brief, model=model, candidates=2)
    assert_sound(brief, layout)
    assert layout.made_by == model


@pytest.mark.parametrize("model", ["diffusion", "aligned"])
@pytest.mark.parametrize(
    ("fields", "cure"),
    [
        ({"elements": [{"label": "chart"}]}, "never saw the label 'chart'; use one of"),
        ({"elements": [{"label": "text"}] * 40}, "it has 40 elements.*remove some"),
        ({"domain": "menu"}, "never saw the domain 'menu'.*train it"),
        ({"elements": [{"label": "text", "size": [600, 10]}]}, "impossible"),
    ],
)
def test_what_a_model_cannot_do_gets_its_cure(designer, model, fields, cure):
    with pytest.raises(UserError, match=cure):
        designer.generate({"canvas": {"width": 500, "height": 500}, **fields}, model=model)


def test_refine_parts_overlapping_boxes_and_stays_near(designer):
    rough = layout_of(("text", 10, 10, 60, 20), ("text", 11, 27, 40, 10))
    refined = designer.refine(rough)
    assert_sound(Brief(canvas=rough.canvas), refined)
    assert refined.edges == pytest.approx(rough.edges, abs=0.08)


def test_one_line_gives_posters_at_each_size_with_options(finished, tmp_path):
    brief = [
        "--background",
        "shoe.jpg",
        "--saliency",
        "shoe-mask.png",
        "--text",
        "Spring sale",
        "--button",
        "Buy",
        "--logo",
        "logo.png",
    ]
    options = [
        "--size",
        "400x400",
        "--size",
        "600X314",
        "--keep",
        "2",
        "--candidates",
        "4",
        "--export",
        "png, SVG,pptx",
    ]
    done = run(tmp_path, "layoutloop", "generate", *brief, *options, "--workspace", finished, "--out", "out")
    assert done.stdout == "out/layouts.jsonl\n"
    layouts = read_layouts(tmp_path / "out/layouts.jsonl")
    assert [one.id for one in layouts] == [
        f"poster-{size}{option}" for size in ("400x400", "600x314") for option in ("", "-option-2")
    ]
    for layout in layouts:
        assert Image.open(tmp_path / f"out/{layout.id}.png").size == (layout.canvas.width, layout.canvas.height)
        assert all((tmp_path / f"out/{layout.id}.{suffix}").exists() for suffix in ("svg", "pptx"))
    assert (tmp_path / "out/poster-600x314-options.png").exists()


@pytest.mark.slow
def test_a_bad_brief_is_reported_and_the_rest_go_on_to_refine_and_score(finished, tmp_path):
    product = {
        "id": "../up",
        "canvas": {"width": 400, "height": 300},
        "elements": [{"label": "product", "image": "logo.png"}],
    }
    records = [
        SPRING,
        {**product, "id": "lost", "canvas": {"image": "gone.jpg"}},
        {**product, "id": "odd", "domain": "menu"},
        product,
    ]
    (tmp_path / "briefs.jsonl").write_text("{oops\n" + "".join(f"{json.dumps(record)}\n" for record in records))
    workspace = ("--workspace", finished)
    failed = run(
        tmp_path, "layoutloop", "generate", "briefs.jsonl", "--out", "out", "--candidates", "2", *workspace, expect=2
    )
    errors = [line for line in failed.stderr.splitlines() if line.startswith("error: briefs.jsonl, line")]
    assert len(errors) == 3 and "'lost'" in errors[1] and "'odd'" in errors[2] and "Traceback" not in failed.stderr
    assert [line["id"] for line in lines(tmp_path / "out/layouts.jsonl")] == ["spring", "../up"]
    assert not (tmp_path / "up.png").exists()

    before = digests(tmp_path / "out")
    assert (
        "one of the inputs"
        in run(tmp_path, "layoutloop", "refine", "out/layouts.jsonl", "--out", "out", *workspace, expect=2).stderr
    )
    assert digests(tmp_path / "out") == before
    run(tmp_path, "layoutloop", "refine", "out/layouts.jsonl", "--out", "tidy", *workspace)
    scored = run(tmp_path, "layoutloop", "score", "tidy/layouts.jsonl", "--explain", "--draw", "faults", *workspace)
    spring, _ = map(json.loads, scored.stdout.splitlines())
    assert set(spring) == {"id", "reward", "qualified", "faults", "factors", "reasoning"}
    assert spring["qualified"] == (spring["reward"] >= 0.5)
    assert list(spring["reasoning"]) == ["glimpse", "spatial", "aesthetic", "holistic"]
    assert (tmp_path / "faults/spring.png").exists()
    run(tmp_path, "layoutloop", "score", "out/layouts.jsonl", "--draw", "out", *workspace)
    assert digests(tmp_path / "out")["spring.png"] == before["spring.png"]
    assert (tmp_path / "out/spring.faults.png").exists()


def test_a_workspace_that_has_not_run_says_so(finished, tmp_path):
    command = ("layoutloop", "generate", "--text", "Sale", "--out", "out")
    assert "layoutloop init" in run(tmp_path, *command, "--workspace", "mistyped", expect=2).stderr
    (tmp_path / "params.yaml").write_bytes((finished / "params.yaml").read_bytes())
    assert "make it with `layoutloop run`" in run(tmp_path, *command, expect=2).stderr
    assert not (tmp_path / "out").exists()


def test_help_imports_nothing_heavy(tmp_path):
    script = "import sys, layoutloop.cli.main; print(*sys.modules)"
    assert not {"numpy", "torch", "PIL", "pydantic"} & set(run(tmp_path, sys.executable, "-c", script).stdout.split())


@pytest.mark.slow
def test_saliency_is_computed_when_no_mask_is_given(designer):
    layout = designer.generate(
        {"canvas": {"image": "shoe.jpg"}, "elements": [{"label": "text", "text": "Sale"}]}, candidates=2
    )
    assert layout.canvas.saliency_method.startswith("dinov2")


def test_a_teams_nested_classes_go_through_generate_refine_and_score(finished, designer, tmp_path):
    typed = ("--text", "Winter offer", "--button", "Buy now", "--domain", "banner", "--size", "400x400")
    run(tmp_path, "layoutloop", "generate", *typed, "--candidates", "4", "--workspace", finished, "--out", "out")
    (made,) = read_layouts(tmp_path / "out/layouts.jsonl")
    assert made.labels == ["claim", "cta_label", "cta_button"]
    for layout in (made, designer.refine(made), designer.refine(banner(77))):
        label, button = (layout.edges[layout.labels.index(name)] for name in ("cta_label", "cta_button"))
        assert (button[:2] <= label[:2] + 1e-6).all() and (label[2:] <= button[2:] + 1e-6).all()
        assert "overlap" not in {fault.kind for fault in designer.score(layout).faults}
    assert read_manifest(finished / paths.DIFFUSION_LORA)["layering"]["banner"]["roles"] == {"cta_button": "container"}
    assert "<td class=text>cta_button</td><td class=text>container</td>" in (finished / "reports/data.html").read_text()
