"""The page in Chromium, by clicking."""

import zipfile
from collections import Counter
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.labeling.imported import ImportedLabels
from layoutloop.labeling.ledger import Ledger
from tests.browser import browser_page, needs_chromium
from tests.server.servers import PICK_TOKEN, TOKEN, keeping_picks, scene, serving

pytestmark = [pytest.mark.slow, needs_chromium]

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE = 120_000


@contextmanager
def opened(client, device):
    """Nothing may come from elsewhere, and no script may fail or open a dialog."""
    url, mishaps = f"{client.base_url}/", []
    with browser_page(url, f"blob:{url}", **device) as (page, refused):
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog), dialog.dismiss()))
        page.goto(url)
        yield page
    assert not refused and not mishaps


def press(page, name):
    page.get_by_role("button", name=name).click()


@contextmanager
def answered(page, route):
    """Gives the route's answer, once the page has done with it."""
    with page.expect_response(f"**/v1/{route}") as response:
        yield response
    page.wait_for_selector('#results[aria-busy="false"]')


def choose_only_rectangle(page):
    page.get_by_label("Square").uncheck()
    page.get_by_label("Rectangle").check()


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    page.wait_for_selector('#results[aria-busy="false"]')
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def drag(page, name, down):
    """By a share of the poster's height."""
    page.locator("#poster").scroll_into_view_if_needed()
    box, poster = page.get_by_label(f"{name} box").bounding_box(), page.locator("#poster").bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(x, y + down * poster["height"], steps=3)
    page.mouse.up()


def boxes(layout):
    return {one["id"]: one["box"] for one in layout["elements"]}


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_from_a_picture_to_a_downloaded_poster_with_markup_as_text(client, device):
    scene((800, 600))[0].save("ball.jpg")
    with opened(client, device) as page:
        with page.expect_file_chooser() as chooser:
            page.get_by_label("Picture", exact=True).click()
        chooser.value.set_files("ball.jpg")
        page.get_by_label("Headline").fill(MARKUP)
        page.get_by_label("Button").fill("<b>Buy</b>")
        choose_only_rectangle(page)
        page.get_by_label("Another size").fill("400 x 400")
        with answered(page, "generate"):
            press(page, "Make posters")
        expect(page.locator("#poster img")).to_be_in_viewport()
        expect(page.locator("#picking")).to_be_hidden()
        first = Image.open(downloaded(page, "PNG"))
        press(page, "Option 2")
        second = Image.open(name := downloaded(page, "JPEG"))
        assert (first.size, second.size, name) == ((300, 250), (300, 250), "img-src-x-onerror-alert-1-300x250.jpg")
        assert any(red > 190 and green < 90 for _, (red, green, _) in first.getcolors(10**6))  # the ball
        press(page, "Custom")
        page.wait_for_selector('#results[aria-busy="false"]')
        drawing = ElementTree.parse(downloaded(page, "SVG")).getroot()
        with zipfile.ZipFile(downloaded(page, "PPTX")) as slides:
            slide = ElementTree.fromstring(slides.read("ppt/slides/slide1.xml"))
        for one in (drawing, slide):
            assert "".join(f"{MARKUP} <b>Buy</b>".split()) in "".join("".join(one.itertext()).split())
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
        assert not page.locator("b, img[onerror]").count()


def test_a_dragged_or_locked_box_stays_and_faults_show_and_a_pick_is_journalled(service, tmp_path):
    with serving(keeping_picks(service, tmp_path)) as client, opened(client, LAPTOP) as page:
        page.get_by_label("Headline").fill("Spring sale")
        page.get_by_label("Button").fill("Shop now")
        choose_only_rectangle(page)
        with answered(page, "generate") as response:
            press(page, "Make posters")
        before = boxes(response.value.json()["layouts"][0])
        with answered(page, "generate") as response:
            drag(page, "headline", -1)
        moved = boxes(response.value.json()["layouts"][0])
        assert moved["headline"] == pytest.approx([before["headline"][0], 0, *before["headline"][2:]])
        expect(page.locator("#faults")).to_contain_text("headline is", timeout=PATIENCE)
        expect(page.locator("#faults")).to_contain_text("from the edge")
        expect(page.locator("#locks").get_by_label("headline")).to_be_checked()
        press(page, "Undo the move")
        expect(page.locator("#locks").get_by_label("headline")).not_to_be_checked()

        with answered(page, "generate") as response:
            drag(page, "headline", (before["button"][1] - before["headline"][1]) / 250)
        moved = boxes(response.value.json()["layouts"][0])
        assert moved["headline"][1] > before["headline"][1] and moved["button"] != before["button"]
        page.get_by_label("headline box").click()
        page.get_by_label("button box").click()
        with answered(page, "generate") as response:
            press(page, "New options, with locks")
        options = list(map(boxes, response.value.json()["layouts"]))
        assert all(one["button"] == moved["button"] for one in options)
        assert len({tuple(one["headline"]) for one in options}) > 1

        expect(page.locator("#picking")).to_contain_text("To pick, open the sign-in link")
        expect(page.locator("#pick")).to_be_hidden()
        page.goto(f"{client.base_url}/#token={PICK_TOKEN}")
        expect(page).to_have_url(f"{client.base_url}/")
        expect(page.locator("#picking")).to_contain_text("as unaudited pairs. The next run learns from it.")
        press(page, "Option 2")
        with answered(page, "picks"):
            press(page, "Pick this")
        expect(page.locator("#pick")).to_contain_text("Your pick is saved")
    journal = journal_of(tmp_path)
    pairs = list(ImportedLabels(journal, Ledger(journal).standing_imports(), {}, 0.5).pairs(Counter()))
    assert [list(one.better.layout.elements[0].box) for one in pairs] == [options[1]["headline"]] * (len(options) - 1)


def test_it_asks_for_the_token_and_says_what_is_wrong_with_a_dropped_file(service):
    with serving(service, TOKEN) as client, opened(client, PHONE) as page:
        page.get_by_label("token").fill("a guess")
        press(page, "Open")
        expect(page.get_by_text("That is not the token.")).to_be_visible(timeout=PATIENCE)
        page.get_by_label("token").fill(TOKEN)
        press(page, "Open")
        page.get_by_label("Headline").fill("Spring sale")
        dropped = page.evaluate_handle(
            "name => { const one = new DataTransfer(); one.items.add(new File(['notes'], name)); return one; }", MARKUP
        )
        page.dispatch_event("#photo", "drop", {"dataTransfer": dropped})
        with answered(page, "generate"):
            press(page, "Make posters")
        expect(page.locator("#photo span")).to_have_text(MARKUP)
        expect(page.locator("#error")).to_contain_text("The picture: cannot read the picture (not a picture)")
        scene((60, 45))[0].save("small.png")
        page.get_by_label("Picture", exact=True).set_input_files("small.png")
        choose_only_rectangle(page)
        with answered(page, "generate"):
            press(page, "Make posters")
        expect(page.locator("#faults")).to_contain_text("too small for this size", timeout=PATIENCE)
        expect(page.locator("#error")).to_be_hidden()
