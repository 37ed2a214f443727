"""Takes the README's picture of the web page, in Chromium: `python docs/pictures/draw_page.py`."""

import shutil
import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from draw_posters import bottle, scene
from PIL import Image
from playwright.sync_api import sync_playwright

from layoutloop.scaffold.workspace import init_workspace

COPY = {"Headline": "Spring sale", "Subline": "Up to 40% off everything", "Price": "From $29", "Button": "Shop now"}


def screenshot(address: str, picture: Path) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 850})
        page.set_default_timeout(300_000)
        page.goto(address)
        page.get_by_label("Picture", exact=True).set_input_files(picture)
        for name, text in COPY.items():
            page.get_by_label(name, exact=True).fill(text)
        for size in ("Story", "Link", "Leaderboard"):
            page.get_by_role("checkbox", name=size).check()
        page.get_by_role("button", name="Make posters").click()
        page.wait_for_selector('main[aria-busy="false"]')
        page.get_by_label("Headline box").click()
        page.mouse.move(0, 0)
        return page.screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        init_workspace(workspace := Path(scratch, "brand"), "tune")
        params = workspace / "params.yaml"
        params.write_text(params.read_text("utf-8").replace("picks: false", "picks: true"), "utf-8")
        things = [(bottle("#c8502f", 330, 720), 520), (bottle("#e09a52", 260, 460), 880)]
        scene("#f3d9cb", "#e7c3b0", things).save(picture := Path(scratch, "bottles.png"))
        command = [Path(sys.executable).with_name("layoutloop"), "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE, text=True) as server:
            try:
                taken = screenshot(next(line.split()[-1] for line in server.stdout if "sign in" in line), picture)
            finally:
                server.terminate()
    Image.open(BytesIO(taken)).convert("RGB").save(Path(__file__).with_name("page.png"), optimize=True)


if __name__ == "__main__":
    main()
