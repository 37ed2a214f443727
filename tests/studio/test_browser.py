import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from layoutloop.flows.labels import sync_labels
from layoutloop.flows.snapshot import journal_of
from layoutloop.labeling.ledger import Ledger
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.browser import FLAGS, needs_chromium
from tests.builders import candidate_of, layout_of
from tests.labeling.team import TEAM
from tests.pipeline.workspaces import set_params
from tests.studio.servers import PASSWORD

pytestmark = [pytest.mark.slow, needs_chromium]

MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, url, email):
    page.goto(f"{url}/user/login/")
    page.fill("[name=email]", email)
    page.fill("[name=password]", PASSWORD)
    with page.expect_navigation():
        page.press("[name=password]", "Enter")


def shown_layout(page):
    """Waits until the editor has loaded the picture."""
    page.wait_for_function("document.querySelector('.canvas img')?.naturalWidth === 1000")
    expect(page.get_by_text("Overlap: boxes")).to_be_visible()


def submit(page):
    with (
        page.expect_response(lambda response: "next" in response.url),
        page.expect_response(lambda response: "/annotations" in response.url) as stored,
    ):
        page.keyboard.press("Control+Enter")
    assert stored.value.ok


def test_an_annotator_answers_by_hotkey_and_markup_stays_text(studio, bare):
    layout = layout_of((MARKUP, 10, 10, 80, 20, f"春季大促 {MARKUP}"), ("text", 10, 70, 80, 20, "Spring sale"))
    items = [replace(candidate_of(name, layout), sample_id=name) for name in "abc"]
    CANDIDATES.write(bare / paths.CANDIDATES, items)
    set_params(bare, rubric={"faults": {name: {"wording": f"under $49 {MARKUP}"} for name in ("dear", "dull", "loud")}})
    link = sync_labels(bare).status[0].rpartition(" at ")[2]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, alerts, outside = browser.new_page(viewport={"width": 1440, "height": 900}), [], []
        page.on("dialog", alerts.append)
        page.route(
            lambda url: url.startswith("http") and not url.startswith(studio.url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        sign_in(page, studio.url, TEAM["annotate"])
        page.goto(link)
        shown_layout(page)
        expect(page.get_by_text(f"{MARKUP}: ")).to_be_visible()
        expect(page.get_by_text(re.compile(r"Dear: under \$.?49 <img"))).to_be_visible()
        page.keyboard.press("q")
        submit(page)

        expect(page.get_by_role("radio", name="Qualified").first).not_to_be_checked()
        shown_layout(page)
        for key in "w2490ae":
            page.keyboard.press(key)
        area = page.locator(".canvas img").first.bounding_box()
        page.mouse.move(area["x"] + 0.3 * area["height"], area["y"] + 0.6 * area["height"])
        page.mouse.down()
        page.mouse.move(area["x"] + 0.6 * area["height"], area["y"] + 0.8 * area["height"], steps=5)
        page.mouse.up()
        submit(page)
        browser.close()
    assert (alerts, outside) == ([], [])
    sync_labels(bare)
    (batch,) = Ledger(journal_of(bare)).batches(True)
    sound, faulty = sorted(batch.vetted.counted.values(), key=lambda response: response.verdicts)
    assert (sound.verdicts, sound.faults, sound.person) == (("qualified",), (), TEAM["annotate"])
    assert (faulty.verdicts, faulty.faults) == (("unqualified",), ("dear", "disorder", "dull", "loud", "misaligned"))
    assert faulty.boxes[0] == pytest.approx((0.3, 0.6, 0.6, 0.8), abs=0.02)
