"""The page in Chromium, by clicking. Every test runs at a laptop's size and at a phone's."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from layoutloop import Designer
from layoutloop.export.drawing import draw
from layoutloop.export.slides import pptx
from layoutloop.house import House
from layoutloop.server import limits
from tests.adapting.test_template import ad
from tests.browser import needs_chromium
from tests.house.test_house import past_ad
from tests.server.clicking import LAPTOP, PHONE, User, chromium, expect, opened
from tests.server.servers import PICK_TOKEN, TOKEN, keeping_picks, scene, serving
from tests.server.test_editing import psd
from tests.server.test_picks import pairs_in

pytestmark = [pytest.mark.slow, needs_chromium]

MARKUP = "<img src=x onerror=alert(1)>"
RED, GREEN = (210, 69, 43), (0, 160, 0)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def device(request):
    return request.param


@pytest.fixture
def user(browser, client, device):
    with opened(browser, client, device) as user:
        yield user


def has(picture, colour, least=20):
    return (np.abs(np.asarray(picture, int) - colour).max(axis=2) < 25).sum() >= least


def ball(name, colour=RED):
    pixels = np.array(scene((400, 300))[0])
    pixels[(pixels == RED).all(axis=2)] = colour
    Image.fromarray(pixels).save(name)
    return name


def test_a_poster_is_finished_kept_and_downloaded_as_it_is_shown(user):
    Path("notes.jpg").write_text("notes")
    user.give("Picture", "notes.jpg")
    expect(user.page.locator("#notice")).to_contain_text("notes.jpg: cannot read the picture (not a picture)")
    expect(user.page.get_by_label("Remove the picture")).to_be_hidden()
    user.give("Picture", ball("ball.png"))
    user.type(Headline="Spring sale", Price="$29", Button="<b>Buy</b>")
    user.make("400 x 400")
    assert has(user.as_shown("PNG"), RED) and user.last_name == "spring-sale-400x400.png"
    user.press("Option 2")
    user.as_shown("JPEG")
    assert user.last_name == "spring-sale-400x400-option-2.jpg"

    before = user.boxes()
    user.drag("Headline", 0, -12)
    moved = user.boxes()
    assert moved["Headline"][1] == pytest.approx(before["Headline"][1] - 12, abs=1.5)
    assert all(np.abs(moved[name] - before[name]).max() < 14 for name in before)
    assert (moved["Picture"] == before["Picture"]).all()
    user.type(Price="$349")
    assert "$349" in user.copy_in("SVG") and "<b>buy</b>" in user.copy_in("PPTX").lower()
    user.page.get_by_label("Rectangle").check()
    user.press("Make posters")
    assert user.boxes()["Headline"] == pytest.approx(moved["Headline"], abs=0.5)

    user.page.get_by_label("Its colour").fill("#00a000")
    user.select("Picture")
    unmoved = user.screen()
    user.press("Zoom in")
    zoomed = user.screen()
    user.drag("Picture", 15, 15)
    finished = user.as_shown("PNG")
    assert has(finished, GREEN) and not has(user.undone(3), GREEN)
    assert [user.redone() for _ in range(3)][:2] == [unmoved, zoomed] and unmoved != zoomed != user.screen()

    user.page.reload()
    expect(user.page.get_by_label("Price", exact=True)).to_have_value("$349")
    assert user.as_shown("PNG") == finished
    with zipfile.ZipFile(user.download("Every size, in a ZIP")) as sizes:
        pictures = [Image.open(sizes.open(name)).convert("RGB") for name in sizes.namelist() if name.endswith("png")]
    assert pictures[0] == finished and pictures[1].size == (300, 250)
    saved = user.download("Save")
    user.press("New")
    expect(user.page.locator("#results")).to_be_hidden()
    user.page.reload()
    Path("cut.layoutloop").write_bytes(saved.read_bytes()[:-9])
    user.give("Open a file", "cut.layoutloop")
    expect(user.page.locator("#notice")).to_contain_text("cut.layoutloop: it is not a whole file")
    user.give("Open a file", saved)
    assert user.as_shown("PNG") == finished

    user.type(Headline="a" * (limits.TEXT_LENGTH + 1))
    expect(user.page.locator("#error")).to_contain_text(f"Headline: String should have at most {limits.TEXT_LENGTH}")
    expect(user.page.get_by_role("button", name="PNG")).to_be_disabled()
    user.undone(1)
    assert user.as_shown("PNG") == finished

    Image.new("RGB", (140, 20), "blue").save("logo.png")
    user.give("Logo", "logo.png")  # it has no place yet, so the poster is laid out again
    assert has(user.screen(), GREEN) and "Logo" in user.boxes()


def test_our_ad_takes_new_contents_and_a_kit_and_then_a_feed(user):
    Path("ad.pptx").write_bytes(pptx(draw(ad())))
    user.give("Our ad", ball("ball.png"))
    expect(user.page.locator("#notice")).to_contain_text("ball.png is no PPTX or PSD file")
    user.give("Our ad", "ad.pptx")
    expect(user.page.get_by_label("Headline", exact=True)).to_have_value("Time for tea")
    user.type(Price="$21")
    user.give("Picture", "ball.png")
    user.page.get_by_text("Colours and fonts").click()
    user.page.get_by_label("Accent").fill("#00a000")
    user.page.get_by_label("Font of the headline").select_option("Lato")
    Image.new("RGB", (140, 20), "blue").save("logo.png")
    user.give("Logo", "logo.png")
    user.page.get_by_label("Rectangle").check()
    user.page.get_by_role("checkbox", name="Square").uncheck()
    user.page.get_by_label("Leaderboard").check()
    made = user.as_shown("PNG")
    assert made.size == (300, 250) and all(has(made, colour) for colour in (RED, GREEN, (0, 0, 255)))
    assert "Lato" in user.download("SVG").read_text() and "$21" in user.copy_in("PPTX")

    rows = ["id;Title;price;image", "a;Tea;$1;shop/ball.png", "b;Cups;#N/A;ball.png", f'c;"{MARKUP}Pots";$3;other.png']
    Path("feed.csv").write_text("\n".join([*rows, "a;Jugs;$4;ball.png"]))
    user.give("A feed and its pictures", ["feed.csv", "ball.png"])
    shown = user.page.locator("#rows li")
    expect(shown.locator("h3")).to_have_text(["b", "c", "a", "a"])
    expect(shown.first).to_contain_text("spreadsheet error #N/A")
    expect(shown.nth(1)).to_contain_text("other.png has not been dropped")
    user.press("b at 300x250")
    expect(user.page.get_by_label("Headline", exact=True)).to_have_value("Cups")
    user.type(Price="$2")
    user.drag("Headline", 8, 0)
    mended = user.as_shown("PNG")
    user.press("All rows of the feed")
    expect(shown.locator("h3").first).to_have_text("c")
    with zipfile.ZipFile(user.download("Download all")) as posters:
        assert posters.testzip() is None and "c-728x90.png was not made" in posters.read("faults.txt").decode()
        assert Image.open(posters.open("b-300x250.png")).convert("RGB") == mended
        assert {"a-728x90.png", "a-728x90-2.png"} < set(posters.namelist()) and len(posters.namelist()) == 7

    held = []  # the rows' own requests wait, so that there is time to stop
    user.page.route(
        "**/v1/edit", lambda call: held.append(call) if "Pots" in call.request.post_data else call.continue_()
    )
    user.page.get_by_label("A feed and its pictures").set_input_files(ball("other.png", GREEN))
    expect(user.page.locator("#feed progress")).to_be_visible()
    expect(user.page.locator("#task")).to_be_hidden()
    user.press("Stop")
    user.page.unroute("**/v1/edit")
    expect(user.page.locator("#feed-state")).to_contain_text("6 of 8 posters are made")
    user.press("Go on")
    expect(user.page.locator("#feed-state")).to_contain_text("8 of 8 posters are made")

    Path("ad.psd").write_bytes(psd())
    user.press("Remove the feed")
    user.give("Our ad", "ad.psd")
    user.type(Headline="Tea")
    user.give("Picture", "other.png")
    assert has(user.as_shown("PNG"), GREEN) and "Tea" in user.copy_in("SVG")


def test_copy_and_colours_that_are_taken_back_after_a_drag_leave_only_the_drag(user):
    user.give("Picture", ball("ball.png"))
    user.type(Headline="Sale", Subline="This week only", Button="Buy")
    user.make("400 x 400")
    before, plain = user.boxes(), user.screen()
    user.type(Headline="A very long headline indeed. " * 8)
    user.page.get_by_text("Colours and fonts").click()
    user.page.get_by_label("Accent").fill("#ff00ff")
    user.drag("Button", 6, 0)
    dragged = user.boxes()["Button"]
    assert has(user.screen(), (255, 0, 255))
    user.type(Headline="Sale")
    user.press("Forget these choices")
    after = user.boxes()
    assert after.keys() == before.keys() and after["Headline"][2:] == pytest.approx(before["Headline"][2:], abs=1)
    assert after["Button"][1] == pytest.approx(dragged[1], abs=1) and not has(user.as_shown("PNG"), (255, 0, 255))

    kept = user.screen()
    user.press("Option 2")
    assert user.undone(1) == kept != plain

    other = User(user.page.context.new_page(), user.has_touch)
    other.page.goto(user.page.url)
    other.wait()
    user.type(Headline="Sold")
    expect(other.page.get_by_label("Headline", exact=True)).to_have_value("Sold")


def test_a_feed_keeps_its_rows_through_a_late_picture_a_new_ad_and_a_corrected_file(user):
    Path("ad.pptx").write_bytes(pptx(draw(ad())))
    Path("feed.csv").write_text("sku,title,price,image\na,Tea,$1,ball.png\nb,Cups,$2,other.png")
    user.give("A feed and its pictures", ["feed.csv", ball("ball.png")])
    user.give("Our ad", "ad.pptx")
    expect(user.page.locator("#rows li").first).to_contain_text("other.png has not been dropped")
    user.give("Picture", ball("other.png", GREEN))
    user.press("a at 1080x1080")
    user.type(Price="$7")
    Path("feed.csv").write_text("sku,title,price,image\nb,Cups,$3,other.png\na,Tea,$1,ball.png")
    user.give("A feed and its pictures", "feed.csv")
    for name, price, has_green in (("a", "$7", False), ("b", "$3", True)):
        user.press(f"{name} at 1080x1080")
        assert price in user.copy_in("SVG") and has(user.screen(), GREEN) == has_green
        user.press("All rows of the feed")


def test_a_learned_brand_opens_and_a_change_of_mind_is_one_pick(browser, service, device, tmp_path):
    designer = Designer.load(service.designer.workspace)
    designer.house = House({"cream": [past_ad(number) for number in (3, 4)]})
    designer.brand, designer.scorer, designer._models = (
        designer.house.kit,
        service.designer.scorer,
        service.designer._models,
    )
    branded = keeping_picks(replace(service, designer=designer), tmp_path)
    with serving(branded) as client, opened(browser, client, device) as user:
        expect(user.page.get_by_label("Ground", exact=True)).to_have_value("#f5eedf")
        expect(user.page.locator('[data-id="kit.logo"] img')).to_be_visible()
        user.give("Picture", ball("ball.png"))
        user.type(Headline=MARKUP, Button="Buy")
        user.make("400 x 400")
        assert has(user.as_shown("PNG"), (0xF5, 0xEE, 0xDF), 10_000)
        expect(user.page.locator("#picking")).to_contain_text("To pick, open the sign-in link")
        user.page.goto(f"{client.base_url}/#token={PICK_TOKEN}")
        expect(user.page).to_have_url(f"{client.base_url}/")
        user.press("Pick this as the best option")
        user.drag("Button", 0, -10)
        user.page.reload()
        expect(user.page.locator("#pick")).to_contain_text("Your pick is saved")
        user.press("Option 2")
        user.press("Pick this as the best option")
        pairs = pairs_in(tmp_path)
        assert len({pair.better.layout for pair in pairs}) == 1
        assert len(pairs) == user.page.locator("#options button").count() - 1

        user.press("Option 1")
        locked = user.boxes()["Button"]
        user.press("New options, with locks")
        assert user.boxes()["Button"] == pytest.approx(locked, abs=0.5)


def test_on_a_phone_it_asks_for_the_token_and_a_swipe_scrolls_past_the_poster(browser, service):
    Path("ad.pptx").write_bytes(pptx(draw(ad())))
    with serving(service, TOKEN) as client, opened(browser, client, PHONE) as user:
        for token in ("a guess", TOKEN):
            user.page.get_by_label("token").fill(token)
            user.page.get_by_label("token").press("Enter")
            expect(user.page.get_by_text("That is not the token.")).to_be_attached()
        dropped = user.page.evaluate_handle(
            "([name, bytes]) => { const one = new DataTransfer();"
            "one.items.add(new File([Uint8Array.from(bytes)], name)); return one; }",
            [f"{MARKUP}.pptx", list(Path("ad.pptx").read_bytes())],
        )
        user.page.dispatch_event("#pictures", "drop", {"dataTransfer": dropped})
        expect(user.page.locator("#ad-source span")).to_have_text(f"{MARKUP}.pptx")
        before = user.boxes()
        scrolled = user.swipe("Headline", 0, 80)
        assert abs(scrolled) > 20 and all((user.boxes()[name] == box).all() for name, box in before.items())
