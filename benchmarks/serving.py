"""Holds `layoutloop serve` under load, and counts errors, answers that differ, memory and waits.

python benchmarks/serving.py WORKSPACE PHOTO... [--clients 8] [--requests 1000]

Of every 20 requests, 1 is a generate, 1 a refine, 4 are scores, 4 are edits, 9 are renders and 1 is bad input. Each
layout that is sent has copy of its own, so that a cache without a bound would show. The generates take the photographs
in turn, and each must answer as it did alone. First, one client alone sends 100 of the same requests.

Last, Chromium times a square poster in the page, from the input to its picture: after a change of the headline, and
after "New options". The photograph's subject is known by then, so the new poster is as quick as one can be.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx
import psutil
from playwright.sync_api import sync_playwright

from layoutloop.layout.data_uris import to_data_uri

MIX = ("generate", "refine", *["score"] * 4, *["edit"] * 4, *["render"] * 9, "bad input")
LIGHT = ("score", "edit", "render")
FORMATS = ("jpeg", "png", "svg", "jpeg", "webp", "pptx", "png")
COPY = {"headline": "Spring sale", "price": "From $29", "button": "Shop now"}
# Memory is flat if the last fifth of the run needs at most this many times that of the second.
MOST_GROWTH = 1.05
# For the 95th percentile of a light request under load, against that alone. And for an edit, against a new poster.
MOST_SLOWING, MOST_OF_A_POSTER = 5, 1 / 3
ALONE, ROUNDS = 100, 15
UNTIL_SHOWN = """([field, words]) => new Promise((resolve) => {
  const started = performance.now();
  document.querySelector("#poster img").onload = () => resolve(performance.now() - started);
  if (words) Object.assign(field, { value: words }).dispatchEvent(new Event("input"));
  else field.click(); })"""


def brief_on(photo: Path) -> dict[str, Any]:
    elements = [{"id": role, "label": "text", "role": role, "text": text} for role, text in COPY.items()]
    return {"canvas": {"width": 600, "height": 500, "image": to_data_uri(photo.read_bytes())}, "elements": elements}


def load(client: httpx.Client, server: psutil.Process, photos: list[Path], clients: int, requests: int) -> bool:
    """Returns whether all went well."""
    briefs = [{"brief": brief_on(photo), "seed": 1} for photo in photos]
    alone = [client.post("generate", json=brief).raise_for_status().json() for brief in briefs]
    seconds, memory, processes = defaultdict(list), [], [server, *server.children(recursive=True)]

    def ask(number: int) -> str:
        kind, photo = MIX[7 * number % len(MIX)], number // len(MIX) % len(photos)
        layout = alone[photo]["layouts"][0]
        headline, *others = layout["elements"]
        body = {"layout": layout | {"elements": [headline | {"text": f"Sale no. {number}"}, *others]}}
        if kind == "edit":
            body = {"layout": layout, "contents": {"headline": {"role": "headline", "text": f"Sale no. {number}"}}}
        elif kind in ("render", "bad input"):
            body["format"] = FORMATS[number % len(FORMATS)] if kind == "render" else "gif"
        started = time.perf_counter()
        response = client.post(kind.replace("bad input", "render"), json=briefs[photo] if kind == "generate" else body)
        seconds[kind].append(time.perf_counter() - started)
        memory.append(sum(one.memory_info().rss for one in processes) / 1e6)
        if response.status_code != (422 if kind == "bad input" else 200):
            return f"{kind}: status {response.status_code}"
        return "another answer" if kind == "generate" and response.json() != alone[photo] else "right"

    def cpu_seconds() -> float:
        return sum(sum(one.cpu_times()[:2]) for one in processes)

    is_right_alone = set(map(ask, range(requests, requests + ALONE))) == {"right"}
    unloaded, seconds, memory = seconds, defaultdict(list), []
    started, before = time.perf_counter(), cpu_seconds()
    with ThreadPoolExecutor(clients) as pool:
        outcomes = Counter(pool.map(ask, range(requests)))
    wall, cpu = time.perf_counter() - started, cpu_seconds() - before
    print(
        f"{clients} clients, {requests} requests in {wall:.0f} s, and {cpu:.0f} s of the server's CPU: {dict(outcomes)}"
    )
    slowing = {kind: _slowest(seconds[kind]) / _slowest(unloaded[kind]) for kind in LIGHT}
    for kind, own in seconds.items():
        print(f"{kind}: median {median(unloaded[kind]):.3f} s alone, and {median(own):.3f} s under load")
    print("95th percentile, against that alone:", ", ".join(f"{kind} {one:.1f}" for kind, one in slowing.items()))
    fifths = [median(memory[part * requests // 5 : (part + 1) * requests // 5]) for part in range(5)]
    growth = fifths[-1] / fifths[1]
    print(f"median memory in each fifth: {', '.join(f'{one:.0f}' for one in fifths)} MB; last to second: {growth:.3f}")
    is_quick = max(slowing.values()) <= MOST_SLOWING
    return is_right_alone and outcomes["right"] == requests and growth <= MOST_GROWTH and is_quick


def edit_shows_soon(address: str, photo: Path) -> bool:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.get_by_label("Picture", exact=True).set_input_files(photo)
        for role, text in COPY.items():
            page.get_by_label(role.capitalize(), exact=True).fill(text)
        page.get_by_role("button", name="Make posters").click()

        def until_shown(selector: str, words: str = "") -> float:
            page.wait_for_selector('main[aria-busy="false"]')
            return float(page.evaluate(UNTIL_SHOWN, [page.query_selector(selector), words]))

        rounds = [(until_shown("textarea", f"Sale no. {n}"), until_shown("#again")) for n in range(ROUNDS)]
    edit, poster = map(median, zip(*rounds, strict=True))
    print(f"in the page, an edit shows in {edit:.0f} ms and a new poster in {poster:.0f} ms: {edit / poster:.2f} of it")
    return bool(edit / poster <= MOST_OF_A_POSTER)


def _slowest(seconds: list[float]) -> float:
    return quantiles(seconds, n=20, method="inclusive")[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=1000)
    options = parser.parse_args()
    command = [Path(sys.executable).with_name("layoutloop"), "serve", "--port", "0", "--workspace", options.workspace]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r"http://\S+", server.stdout.readline())):
                raise SystemExit("the server did not start")
            with httpx.Client(base_url=f"{address[0]}v1/", timeout=600, trust_env=False) as client:
                is_sound = load(client, server, options.photos, options.clients, options.requests)
            is_sound &= edit_shows_soon(address[0], options.photos[0])
        finally:
            server.terminate()
    raise SystemExit(0 if is_sound else "there were errors or long waits, or the memory grew")


if __name__ == "__main__":
    main()
