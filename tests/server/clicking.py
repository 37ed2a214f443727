"""Someone who uses the page in Chromium."""

import shutil
import zipfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from layoutloop.layout.data_uris import from_data_uri
from tests.browser import FLAGS

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
PATIENCE = 120_000

expect.set_options(timeout=PATIENCE)

_BOXES = """() => { const at = document.querySelector('#poster').getBoundingClientRect();
  return [...document.querySelectorAll('.box')].map(one => {
    const { x, y, width, height } = one.getBoundingClientRect();
    return [one.ariaLabel.slice(0, -4), [x - at.x, y - at.y, width, height]]; }); }"""
_PIXELS = """image => image.decode().then(() => {
  const sheet = document.createElement('canvas');
  [sheet.width, sheet.height] = [image.naturalWidth, image.naturalHeight];
  sheet.getContext('2d').drawImage(image, 0, 0);
  return sheet.toDataURL(); })"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@contextmanager
def opened(browser, client, device):
    """Nothing may come from elsewhere or be wider than the screen, and no script may fail or open a dialog."""
    url, mishaps = f"{client.base_url}/", []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog), dialog.dismiss()))
        page.on("request", lambda one: one.url.removeprefix("blob:").startswith(url) or mishaps.append(one.url))
        page.goto(url)
        yield User(page, device is PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
        assert not page.locator("b, img[onerror]").count()
    assert not mishaps


class User:
    """Each action returns once the page has done with it."""

    def __init__(self, page, has_touch):
        self.page, self.has_touch, self.last_name = page, has_touch, None

    def wait(self):
        self.page.wait_for_selector('main[aria-busy="false"]')

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.wait()

    def type(self, **copy):
        for name, text in copy.items():
            self.page.get_by_label(name, exact=True).fill(text)

    def give(self, name, files):
        self.page.get_by_label(name, exact=True).set_input_files(files)
        self.wait()

    def make(self, size):
        self.page.get_by_role("checkbox", name="Square").uncheck()
        self.page.get_by_label("Another size").fill(size)
        self.press("Make posters")

    def select(self, name):
        chip = self.page.locator("#elements").get_by_role("button", name=name, exact=True)
        if chip.get_attribute("aria-pressed") != "true":
            chip.click()

    def boxes(self):
        """In the screen's pixels, from the poster's corner."""
        self.wait()
        return {name: np.round(box, 1) for name, box in self.page.evaluate(_BOXES)}

    def _grip(self, name):
        """A point of the box that no other box covers."""
        self.page.locator("#poster").evaluate("one => one.scrollIntoView({ block: 'center' })")
        return self.page.get_by_label(f"{name} box").evaluate(
            """one => { const { x, y, width, height } = one.getBoundingClientRect(), shares = [0.5, 0.3, 0.7, 0.1, 0.9];
              const points = shares.flatMap(across => shares.map(down => [x + across * width, y + down * height]));
              return points.find(point => document.elementFromPoint(...point) === one); }"""
        )

    def swipe(self, name, across, down):
        """A finger overshoots first, since a browser ignores a short move. Returns how far the page has scrolled."""
        (x, y), top = self._grip(name), self.page.evaluate("scrollY")
        fingers = self.page.context.new_cdp_session(self.page)
        for kind, share in (
            ("touchStart", 0),
            ("touchMove", 3),
            ("touchMove", 2),
            ("touchMove", 1),
            ("touchEnd", None),
        ):
            points = [] if share is None else [{"x": x + share * across, "y": y + share * down}]
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.wait()
        return self.page.evaluate("scrollY") - top

    def drag(self, name, across, down):
        self.wait()
        if self.has_touch:
            self.select(name)
            assert self.swipe(name, across, down) == 0
            return
        x, y = self._grip(name)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + across, y + down, steps=2)
        self.page.mouse.up()
        self.wait()

    def undone(self, steps):
        for _ in range(steps):
            self.press("Undo")
        return self.screen()

    def redone(self):
        self.press("Redo")
        return self.screen()

    def screen(self):
        """The poster that the page shows."""
        self.wait()
        return Image.open(BytesIO(from_data_uri(self.page.locator("#poster img").evaluate(_PIXELS)))).convert("RGB")

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        self.last_name = download.value.suggested_filename
        download.value.save_as(self.last_name)
        return Path(self.last_name)

    def as_shown(self, name):
        """The download, which differs from the screen only as a JPEG does."""
        picture = Image.open(self.download(name)).convert("RGB")
        difference = np.abs(np.asarray(picture.convert("L"), int) - np.asarray(self.screen().convert("L")))
        assert difference.max() < 50 and difference.mean() < 2
        return picture

    def copy_in(self, name):
        """Without its spaces."""
        content = self.download(name).read_bytes()
        if name == "PPTX":
            content = zipfile.ZipFile(BytesIO(content)).read("ppt/slides/slide1.xml")
        return "".join("".join(ElementTree.fromstring(content).itertext()).split())
