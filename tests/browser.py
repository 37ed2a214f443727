import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def browser_page(*reachable, **options):
    """Yields a page that reaches only addresses with these beginnings, and a list of the others that it asks for."""
    refused = []

    def route(call):
        if call.request.url.startswith(reachable):
            call.continue_()
        else:
            refused.append(call.request.url)
            call.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **options})
        page.route("**/*", route)
        page.set_default_timeout(120_000)
        yield page, refused


def scrolls_sideways_on_a_phone(page):
    """At 390 pixels, with all that is folded away opened."""
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
