"""The pages of a finished run."""

import re
import shutil
from contextlib import chdir
from unittest.mock import patch

import pytest

from layoutloop.flows.summary import closing_lines
from layoutloop.store import paths
from layoutloop.tasks.report import STAGE
from tests.browser import browser_page, needs_chromium, scrolls_sideways_on_a_phone
from tests.builders import write_json
from tests.pipeline.workspaces import IDENTITY, LICENCE, report, run


def write_report(workspace):
    """In this process, and without the plots, which take most of the stage's time."""
    with chdir(workspace), patch("layoutloop.report.pages.plot_uri", return_value=""):
        STAGE.run()


def test_the_page_names_its_saved_run_its_params_and_the_models_of_the_cards(finished):
    record, page = report(finished, "run"), (finished / "reports/index.html").read_text("utf-8")
    assert f"saved as the experiment {record['name']};" in (finished.parent / "run.log").read_text()
    assert record["name"] in page and record["params"]["generator.train.steps"] == 120
    assert len(record["models"]) == 8 and not (finished / paths.OUTDATED_NOTICE).exists()
    for name, digest in record["models"].items():
        assert digest in page and digest in (finished / paths.CARDS / f"{name}.md").read_text("utf-8")


def test_the_comparisons_agree_with_the_reports_own_keys(finished):
    figures = report(finished, "alignment")
    generator, diffusion = figures["comparisons"]
    for state, suffix in (("raw", ""), ("repaired", "_repaired")):
        (row,) = (one for one in generator["measures"] if (one["measure"], one["state"]) == ("pass_rate", state))
        assert all(row[when]["mean"] == figures[when + suffix]["pass_rate"] for when in ("before", "after"))
    assert diffusion["briefs"] == figures["head_to_head"]["briefs"] > 0


def test_the_page_and_the_terminal_warn_alike(workspace, monkeypatch):
    figures = report(workspace, "alignment")
    usable = figures["comparisons"][0]["measures"][0]
    usable["before"]["mean"], usable["after"]["mean"] = 0.41, 0.05
    usable["change"] = {"mean": -0.36, "low": -0.46, "high": -0.26}
    write_json(workspace / "reports/alignment.json", figures)
    write_report(workspace)
    fall, page = "aligned is worse than generator[^<\n]* from 41.0% to 5.0%", workspace / "reports/index.html"
    assert re.search(f"role=alert><b>Warning:</b> {fall}", page.read_text("utf-8"))
    monkeypatch.setattr("layoutloop.flows.summary.changes", lambda _: {})
    assert re.search(f"\nwarning: {fall}", "\n".join(closing_lines(workspace, {})))


@pytest.mark.slow
@needs_chromium
def test_the_runs_page_stands_alone_and_shows_users_text_as_text(finished, tmp_path):
    (tmp_path / "sent").mkdir()
    alone = shutil.copy(finished / "reports/index.html", tmp_path / "sent/alone.html").as_uri()
    with browser_page(alone) as (page, refused):
        page.goto(alone)
        assert refused == [(tmp_path / paths.OUTDATED_NOTICE).as_uri()] and page.locator(".outdated").is_hidden()
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        opening = ["Which model to use", "What changed since the last run", "Posters before and after alignment"]
        assert page.locator("h2").all_inner_texts()[:3] == opening
        assert page.locator("#posters img").count() == page.locator("#posters figcaption").count() == 16
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script, #data table a, #data b, .legend b, #record b").count() == 0
        assert LICENCE in page.inner_text("#data")
        assert all(
            task in page.locator("#diffusion dt").all_inner_texts() for task in report(finished, "diffusion")["raw"]
        )
        assert "held-out loss" in page.locator("#trainings .plot").first.get_attribute("alt")
        for name in ("annotation", "evaluator", "alignment"):
            assert re.search(r"posters \(synthetic\).*Labels: rules", page.inner_text(f"#{name} .origin"))


@pytest.mark.slow
@needs_chromium
def test_the_pages_link_to_one_another_fit_a_phone_and_say_when_a_failed_run_has_removed_a_model(workspace):
    with browser_page(workspace.as_uri()) as (page, _):
        page.goto((workspace / "reports/index.html").as_uri())
        for name in ("Data", "Annotation", "The run"):
            page.locator(".pages").get_by_text(name).click()
            assert page.title() == name and not scrolls_sideways_on_a_phone(page)
        assert page.locator(".outdated").is_hidden()

        diverging = ["-S", "fid.train.learning_rate=1e30", "--single-item", "fid"]
        assert "the training diverged" in run(workspace, "dvc", "exp", "run", *diverging, expect=255, **IDENTITY).stderr
        page.reload()
        assert re.search(r"out of date.* these models: ?fid\.", page.inner_text(".outdated"))
