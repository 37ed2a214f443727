"""Trained models, by the commands that the manual gives: exported, served, and taught by picks."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from layoutloop import Designer, Layout
from layoutloop.models import LAYOUT_MODELS, MODELS
from layoutloop.store import paths
from layoutloop.store.graph import dvc_environment
from layoutloop.store.manifest import read_manifest
from tests.browser import needs_chromium
from tests.pipeline.workspaces import report, run, set_params
from tests.server.clicking import LAPTOP, PHONE, chromium, opened
from tests.server.servers import client_for

pytestmark = pytest.mark.slow

DISTILLED = "diffusion-distilled"

# Prints a layout by each model, and one in a domain whose conventions were learned.
LAYING_OUT = """
import sys
from layoutloop import Designer
designer, canvas = Designer.load(sys.argv[1]), {"width": 400, "height": 400}
for model in sys.argv[2:]:
    brief = {"canvas": canvas, "elements": [{"label": "text", "text": "Spring sale"}]}
    print(designer.generate(brief, model=model, candidates=2).model_dump_json())
brief = {"domain": "banner", "canvas": canvas, "elements": [{"label": "claim", "text": "Offer"}]}
print(designer.score(designer.generate(brief, candidates=2)))
assert not {"prefect", "dvc"} & sys.modules.keys()
"""


@contextmanager
def served(folder):
    command = ["layoutloop", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env=dvc_environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            with client_for(re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]) as client:
                client.headers["Authorization"] = f"Bearer {server.stdout.readline().partition('#token=')[2].strip()}"
                yield client
        finally:
            server.send_signal(signal.SIGTERM)


def test_an_export_has_every_model_with_its_card_and_lays_out_as_its_workspace_does(workspace, tmp_path):
    run(workspace, "layoutloop", "export", "--out", out := tmp_path / "exported")
    cards = [out / "models" / model.folder.name / paths.CARD for model in MODELS if model.option != DISTILLED]
    assert all(card.is_file() and not card.is_symlink() for card in cards)
    assert {path.name for path in out.iterdir()} == {"README.md", "models", "params.yaml"}
    trained = [name for name in LAYOUT_MODELS if name != DISTILLED]
    own, exported = (run(tmp_path, sys.executable, "-c", LAYING_OUT, one, *trained) for one in (workspace, out))
    assert own.stdout == exported.stdout


def height(layout):
    _, top, _, down = layout["elements"][0]["box"]
    return top + down / 2


def options_for(client, number):
    """The lowest first."""
    brief = {"id": f"brief-{number}", "canvas": {"width": 300, "height": 400}}
    brief["elements"] = [{"label": "text", "text": f"Sale {number}"}]
    asked = {"brief": brief, "keep": 5, "candidates": 5, "model": "generator"}
    return sorted(client.post("/v1/generate", json=asked).raise_for_status().json()["layouts"], key=height)[::-1]


def share_in_order(workspace, option_sets):
    """Of the sets in which the evaluator prefers the first option to the last."""
    designer = Designer.load(workspace)
    rewards = [[designer.score(Layout(**options[end])).reward for end in (0, -1)] for options in option_sets]
    return np.mean([first > last for first, last in rewards])


def pick_by_clicking(client, browser, device, headlines, choice):
    """`choice` is among the options, by how low each has its headline. Returns the number of pairs."""
    pairs = 0
    with opened(browser, client, device) as user:
        user.page.goto(f"{client.base_url}/#token={client.headers['Authorization'].removeprefix('Bearer ')}")

        def depth(option):
            user.press(option)
            return user.boxes()["Headline"][1]

        for headline in headlines:
            user.press("New")
            user.type(Headline=headline)
            user.make("300x400")
            options = [f"Option {number + 1}" for number in range(user.page.locator("#options button").count())]
            user.press(choice(options, key=depth))
            user.press("Pick this as the best option")
            pairs += len(options) - 1
    return pairs


@needs_chromium
def test_the_next_run_learns_to_prefer_what_was_picked(workspace):
    set_params(workspace, serve={"picks": True})
    with served(workspace) as client:
        info = client.get("/v1/info").json()
        assert (info["picks"], info["domains"]["banner"]["headline"]) == ("learned", "claim")
        option_sets = [options_for(client, number) for number in range(36)]
        first, choice = option_sets[0], max
        if share_in_order(workspace, option_sets[24:]) > 0.5:  # the picks go against what it prefers so far
            option_sets, choice = [options[::-1] for options in option_sets], min
        picked, unseen = option_sets[:24], option_sets[24:]
        for best, *others in picked:
            pick = {"picked": best, "others": others, "labelled_by": "rules"}
            client.post("/v1/picks", json=pick).raise_for_status()
        with chromium() as browser:  # several briefs, since some are held out
            clicked = pick_by_clicking(client, browser, LAPTOP, ["Tea", "Cups"], choice)
            clicked += pick_by_clicking(client, browser, PHONE, ["Pots", "Jugs"], choice)
        run(workspace, "layoutloop", "run", "evaluator")
        assert options_for(client, 0) == first  # the server keeps the models that it started with
    assert share_in_order(workspace, unseen) > 0.8
    labels, manifest = report(workspace, "labels"), read_manifest(workspace / paths.EVALUATOR)
    assert labels["not_audited"] == sum(labels["pairs"].values()) == sum(len(one) - 1 for one in picked) + clicked
    assert (manifest["label_credits"], manifest["label_source"]) == (["unaudited picks in the web page"], "human+rules")
    assert [name for name in manifest["data"] if "import" in name] == ["import-picks"]
    assert (workspace / paths.LABEL_POINTER).exists()
