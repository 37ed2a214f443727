from dataclasses import replace

import numpy as np
import pytest

from layoutloop.cli.typed_briefs import Typed, elements_for
from layoutloop.errors import UserError
from layoutloop.evaluation.rubric import rubric_report
from layoutloop.export.dressing import finish
from layoutloop.export.fonts import Fonts
from layoutloop.export.poster import Panel
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.records import Brief
from layoutloop.params.design import DesignParams
from layoutloop.repair.solver import try_repair
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.learning import learn_conventions
from layoutloop.rubric.stored import load_rubric
from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks import conventions as stage
from tests.builders import banner, canvas_with_subject, layout_of, sample_of, section
from tests.designer.test_parts import tidy

BANNERS = [banner(number) for number in range(40)]


@pytest.fixture
def learned(rubric):
    return learn_conventions(BANNERS, rubric)


def kinds(layout, rubric):
    return {fault.kind for fault in find_faults(layout, rubric)}


def moved(layout, label, box):
    elements = [one.model_copy(update={"box": box}) if one.label == label else one for one in layout.elements]
    return layout.model_copy(update={"elements": tuple(elements)})


def unplaced(layout):
    return Brief(**{**dict(layout), "elements": [one.model_copy(update={"box": None}) for one in layout.elements]})


def test_roles_and_layering_come_from_the_boxes_and_the_names(learned):
    assert learned.roles == {
        **{"claim": "headline", "legal": "small_print", "cta_button": "container", "cta_label": "body"},
        **{"photo": "picture", "seal": "ornament"},
    }
    assert (learned.nests, learned.overlaps) == ({"cta_button": ["cta_label"]}, {"photo": ["seal"], "seal": ["photo"]})


def test_the_rubric_passes_what_the_team_does_and_no_other_overlap(rubric, learned):
    fitted, new = rubric.over({"banner": learned}), banner(77)
    assert "overlap" in kinds(new, rubric) and not kinds(new, fitted)
    assert "overlap" in kinds(moved(new, "claim", (100, 90, 220, 70)), fitted)
    assert "overlap" in kinds(moved(new, "cta_label", (90, 290, 96, 28)), fitted)
    assert "overlap" in kinds(new.model_copy(update={"domain": "poster"}), fitted)


@pytest.mark.parametrize(
    ("label", "role"),
    {
        **{"product_name": "body", "logo_image": "logo", "sub_title_2": "subline", "h1": "headline"},
        **{"title_bg": "container", "headline text": "headline", "call-to-action": "button", "标语": "ornament"},
    }.items(),
)
def test_without_words_or_pictures_the_name_decides(rubric, label, role):
    assert learn_conventions([layout_of((label, 10, 10, 50, 10))], rubric).roles == {label: role}


def test_a_button_that_is_sometimes_empty_still_holds_its_label(rubric):
    bare = [one.model_copy(update={"elements": one.elements[:3]}) for one in BANNERS[:10]]
    fitted = rubric.over({"banner": learn_conventions([*bare, *BANNERS], rubric)})
    on_picture = bare[0].model_copy(update={"canvas": bare[0].canvas.model_copy(update={"image": b"picture"})})
    assert not {"overlap", "invalid_underlay"} & (kinds(banner(77), fitted) | kinds(on_picture, fitted))


def test_a_lenient_tolerance_makes_no_neighbour_a_child(rubric, learned):
    lenient = learn_conventions(BANNERS, rubric.model_copy(update={"overlap": 0.3}))
    assert (lenient.roles, lenient.nests, lenient.overlaps) == (learned.roles, learned.nests, learned.overlaps)


def test_params_overrule_what_is_learned(rubric, learned):
    given = rubric.model_copy(update={"domains": {"banner": Conventions(overlaps={"seal": []})}})
    assert kinds(banner(77), given.over({"banner": learned})) == {"overlap"}


def test_copy_on_copy_is_never_learned_and_no_tolerance_grows_to_hide_it(rubric):
    crowded = [layout_of(("text", 10, 10 + row, 60, 20), ("text", 10, 20 + row, 60, 20)) for row in range(30)]
    learned = learn_conventions(crowded, rubric)
    assert (learned.overlaps, learned.tolerances["overlap"]) == ({}, 1.5 * rubric.overlap)
    assert kinds(crowded[0], rubric.over({"poster": learned})) == {"overlap"}


def test_in_a_free_style_only_copy_must_line_up_and_a_planted_slip_is_caught(rubric):
    rng = np.random.default_rng(0)
    pages = [
        layout_of(
            ("sticker", rng.uniform(20, 40), 22, 5, 5),
            ("text", 10, 30, 70, 10),
            ("text", 10, 42, 50, 5),
            domain="story",
        )
        for _ in range(60)
    ]
    learned = learn_conventions(pages, rubric)
    assert (learned.alignment, learned.tolerances) == ("columns", {"blank_band": pytest.approx(0.53, abs=0.002)})
    as_posters = [page.model_copy(update={"domain": "poster"}) for page in pages]
    fitted = rubric.over({"poster": learn_conventions(as_posters, rubric)})
    report = rubric_report([sample_of("page", page) for page in as_posters], fitted, 0)
    assert fitted.conventions("poster").alignment == "copy"
    assert report["pass_rate"] == 1 and report["planted"]["misaligned"]["caught"] > 0.9


def test_the_synthetic_sources_teach_nothing_that_changes_a_verdict(rubric, layouts):
    learned = learn_conventions([one for one in layouts if one.domain == "poster"], rubric)
    assert (learned.overlaps, learned.tolerances, learned.alignment) == ({}, {}, "groups")


def test_repair_and_tidying_leave_children_in_their_parents(learned):
    bar = layout_of(("toolbar", 0, 3, 100, 8), ("icon", 1, 4, 10, 6), ("text", 14, 5, 30, 4))
    nests = Conventions(nests={"toolbar": ["icon", "text"]})
    parent, *children = tidy(unplaced(bar), bar, nests).edges
    assert all((parent[:2] <= one[:2] + 1e-3).all() and (one[2:] <= parent[2:] + 1e-3).all() for one in children)
    assert try_repair(unplaced(bar), bar).edges != pytest.approx(bar.edges)
    slipped = moved(banner(3), "cta_label", (70, 290, 96, 28))
    _, _, button, label, photo, seal = tidy(unplaced(slipped), slipped, learned).edges
    assert (button[:2] <= label[:2] + 1e-9).all() and (label[2:] <= button[2:] + 1e-9).all()
    assert seal[0] < photo[0] < seal[2]


def test_the_finish_goes_by_role(learned, tmp_path):
    fonts = Fonts(section(DesignParams).fonts, tmp_path)
    layout = layout_of(
        ("legal", 5, 70, 90, 20, "Terms apply"), ("claim", 5, 5, 90, 20, "Winter offer"), ("cta", 5, 40, 60, 20, "Buy")
    )
    poster = finish(learned.under(Conventions(roles={"cta": "button"})).with_roles(layout), fonts)
    texts = {text.name.split()[0]: text for text in poster.texts}
    assert texts["claim"].size > texts["legal"].size
    (button,) = (one for one in poster.layers if isinstance(one, Panel) and one.name != "background")
    left, _, width, _ = texts["cta"].block
    assert (button.box, button.opacity, left + width / 2) == ((5, 40, 60, 20), 1, pytest.approx(35))


def test_a_panel_with_copy_is_drawn_over_the_picture_that_it_lies_on(tmp_path):
    layout = layout_of(("underlay", 20, 40, 60, 20), ("product", 0, 0, 100, 100), ("text", 25, 45, 50, 10, "Sale"))
    photo = layout.elements[1].model_copy(update={"image": canvas_with_subject().image})
    layout = layout.model_copy(update={"elements": (layout.elements[0], photo, layout.elements[2])})
    names = [layer.name for layer in finish(layout, Fonts(section(DesignParams).fonts, tmp_path)).layers]
    assert names == ["background", "product 2", "underlay 1", "text 3"]


def test_typed_copy_takes_the_teams_classes(learned):
    typed = Typed(None, None, ["Sale", "Ends soon"], ["Buy"], [], [])
    labels = [[one["label"] for one in elements_for(typed, given)["elements"]] for given in (learned, PLAIN)]
    assert labels == [["claim", "legal", "cta_label", "cta_button"], ["text", "text", "text", "underlay"]]


def test_a_table_keeps_roles(tmp_path, learned):
    SAMPLES.write(tmp_path / "table", [sample_of("a", layout := learned.with_roles(banner(1)))])
    assert next(SAMPLES.read(tmp_path / "table")).layout.elements == layout.elements


@pytest.mark.parametrize("learn", [True, False])
def test_the_stage_warns_only_if_the_rubric_still_fails_real_layouts(learn):
    paths.PARAMS.write_text(preset_params("demo").replace("learn: true", f"learn: {learn}"))
    rows = (sample_of(one.id, one, "train") for one in BANNERS)
    SAMPLES.write(paths.SAMPLES, (replace(row, origin="real") for row in rows))
    stage.run()
    judged = read_json(paths.REPORTS / "conventions.json")["banner"]["training_layouts"]["real"]
    assert (judged["pass_rate"], "fails 100% of your banner" in judged.get("warning", "")) == (learn, not learn)
    assert bool(kinds(banner(77), load_rubric())) != learn


def test_a_clone_without_its_conventions_does_not_judge_without_them():
    paths.PARAMS.write_text(preset_params("demo"))
    paths.LOCK.write_text("stages: {conventions: {cmd: python -m layoutloop.tasks.conventions}}")
    with pytest.raises(UserError, match="dvc pull conventions"):
        load_rubric()
