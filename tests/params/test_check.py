from pathlib import Path

import pytest

from layoutloop.errors import UserError
from layoutloop.params.section import read_params
from layoutloop.scaffold.presets import preset_params
from layoutloop.tasks.check import check_params
from layoutloop.tasks.stage import all_sections
from tests.checkout import ROOT


@pytest.fixture
def params(tmp_path):
    def edited(old="", new="", preset="demo"):
        text = preset_params(preset)
        assert old in text
        (tmp_path / "params.yaml").write_text(text.replace(old, new, 1))
        return tmp_path / "params.yaml"

    return edited


@pytest.mark.parametrize("preset", ["smoke", "demo", "tune", "starter", "cpu", "publaynet", "small-vlm", "paper"])
def test_each_preset_is_valid_whole_and_commented(params, preset):
    path = params(preset=preset)
    for source in read_params(path)["sources"].values():
        Path(source["path"]).mkdir(parents=True)
    check_params(path)
    assert set(read_params(path)) == set(all_sections())
    assert "# a batch below this is returned" in path.read_text()


def test_the_demo_preset_is_the_checkouts_own(params):
    assert read_params(params()) == read_params(ROOT / "params.yaml")


def source(entry):
    return "sources: {}", f"sources: {{{entry}, format: coco, origin: real}}}}"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("gate:", "gates:"), "gates: unknown key"),
        (("sources: {}", "sources: {}\npictures: clean"), "pictures: unknown key; correct its spelling or its ind"),
        (("sources: {}", "sources: {}\nmine: {format: coco, path: a.json}"), "mine: unknown key"),
        (("  bins:", "  binns:"), r"generator\.binns: unknown key"),
        (("  bins: 128", "  bins: many"), r"generator\.bins: .*integer"),
        (("  bins: 128", "  bins: 128\n  bins: 64"), "duplicate key"),
        (("  bins: 128", "\tbins: 128"), "not valid YAML.*line"),
        (("    heads: 3", "    heads: 5"), r"generator\.backbone: width must be a multiple"),
        (("  bins: 128", "  bins: 1"), r"generator\.bins"),
        (("seed: 0", "seed: 4294967296"), r"runtime\.seed"),
        ((", BFEC: 0.12", ""), r"generator\.task_weights: BFEC is missing"),
        (("audit_share: 0.1", "audit_share: 0.05"), r"workflow\.audit_share"),
        (("faults: {}", "faults: {overlaps: null}"), r"rubric\.faults\.overlaps: .* If you meant overlap"),
        (("faults: {}", "faults: {high: {wording: x, rule: {measure: top}}}"), "give `below`, `above` or both"),
        (("models: null", "models: nowhere"), r"start_from\.models: nowhere holds no model"),
        (("sources: {}", "sources:"), "write `sources: {}`"),
        (("  test: 0.1", "  test: 10"), r"split\.test"),
        (source("mine: {path: gone.json, domain: document"), r"sources\.mine\.path: gone\.json does not exist"),
        (source("mine: {path: params.yaml, domain: slide"), "no entry for the domain 'slide'"),
        (source("posters: {path: params.yaml, domain: poster"), "in both sources and synthetic"),
        (source("mine: {path: params.yaml"), r"sources\.mine\.domain is missing"),
        (source("mine: {path: data/hub/them/set, domain: poster"), r"sources\.mine\.revision is missing"),
        (source("mine: {path: data/hub/them/set, revision: main"), r"sources\.mine\.revision"),
        (source("mine: {path: params.yaml, domain: poster, boxes: xyxy"), "remove boxes"),
        (
            ("inpainting: telea", "inpainting: {path: params.yaml}"),
            r"inpainting\.sha256 is missing.*write [0-9a-f]{64}",
        ),
        (("inpainting: telea", "inpainting: {path: params.yaml, sha256: abc}"), "is not that of params.yaml"),
        (source("'a; b': {path: params.yaml, domain: poster"), r"sources\.a; b"),
    ],
)
def test_a_mistake_is_named(params, edit, message):
    with pytest.raises(UserError, match=message):
        check_params(params(*edit))


def test_a_section_of_the_teams_own_is_no_mistake(params):
    Path("dvc.yaml").write_text("stages: {mine: {foreach: '${designs}', do: {cmd: make}}}")
    check_params(params("gate:", "upload: {url: ours, retries: 3}\ntrain: {steps: 3}\ndesigns: [a, b]\ngate:"))
