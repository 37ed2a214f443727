"""Picks, from the route to the gate's pairs."""

from collections import Counter
from datetime import date

import pytest
from filelock import FileLock

from layoutloop.label_commands import snapshot
from layoutloop.label_commands.snapshot import has_new_picks, journal_of, vault_of
from layoutloop.labeling.imported import ImportedLabels
from layoutloop.labeling.importing import withdraw
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_imports
from layoutloop.layout.pictures import picture_size
from tests.export.posters import noise
from tests.server.servers import BRIEF, LAYOUT, PICK_TOKEN, TEXT, keeping_picks, serving, uri_of


def option(top, text="Spring sale", **canvas):
    return BRIEF | {"canvas": BRIEF["canvas"] | canvas, "elements": [TEXT | {"text": text, "box": [20, top, 200, 40]}]}


@pytest.fixture
def picking(service, tmp_path):
    with serving(keeping_picks(service, tmp_path)) as client:
        client.headers["Authorization"] = f"Bearer {PICK_TOKEN}"
        yield client


def pick(client, picked, *others, **more):
    return client.post("/v1/picks", json={"picked": picked, "others": others, **more})


def pairs_in(workspace):
    journal = journal_of(workspace)
    return list(ImportedLabels(journal, Ledger(journal).standing_imports(), {}, 0.5).pairs(Counter()))


def tops(workspace):
    return sorted(
        tuple(one.layout.elements[0].box[1] for one in (pair.better, pair.worse)) for pair in pairs_in(workspace)
    )


def test_options_that_differ_only_in_style_are_a_pair_and_keep_their_styles(picking, tmp_path):
    photo = {"label": "photo", "role": "photo", "image": uri_of(noise(0, (2000, 1000))), "box": [0, 100, 100, 100]}
    photo["style"] = {"crop": [1000, 0, 1000, 1000], "shape": "ellipse"}
    red, blue = (
        BRIEF | {"elements": [TEXT | {"box": [20, 20, 200, 40], "style": {"colour": colour}}, photo]}
        for colour in ("#FF0000", "#0000FF")
    )
    assert pick(picking, red, blue).json()["pairs"] == 1
    (pair,) = pairs_in(tmp_path)
    text, kept = pair.better.layout.elements
    side = picture_size(kept.image)[1]
    assert (text.style.colour, kept.style.shape, kept.style.crop) == ("#FF0000", "ellipse", (side, 0, side, side))


def test_no_pick_is_kept_until_the_lead_turns_it_on(client, tuned):
    assert pick(client, option(10), option(50)).status_code == 409
    assert client.get("/v1/info").json()["picks"] == "off" and not journal_of(tuned).names()


def test_picking_needs_the_token_and_making_posters_does_not(picking, tmp_path):
    for header in ({}, {"Authorization": "Bearer a-guess"}):
        picking.headers = header
        refusal = pick(picking, option(10), option(50))
        assert refusal.status_code == 401 and "sign-in link" in refusal.json()["detail"]
    assert picking.get("/v1/info").status_code == 200 and not journal_of(tmp_path).names()


def test_a_pick_is_unaudited_pairs_and_a_change_of_mind_replaces_it(picking, tmp_path):
    high, middle, low = map(option, (10, 80, 150))
    first = pick(picking, high, middle, low).json()
    assert first["pairs"] == 2 and pick(picking, high, low, middle).json() == first and has_new_picks(tmp_path)
    assert tops(tmp_path) == [(10, 80), (10, 150)]
    label = pairs_in(tmp_path)[0].better
    assert (label.batch, label.label_source, label.credit) == (
        "import-picks",
        "human",
        "unaudited picks in the web page",
    )
    pick(picking, low, high, middle)
    assert tops(tmp_path) == [(150, 10), (150, 80)]
    pick(picking, high, middle, low)
    assert tops(tmp_path) == [(10, 80), (10, 150)]


def test_picks_are_listed_and_withdrawn_singly_or_by_day(picking, tmp_path):
    names = [pick(picking, option(10, text), option(80, text), labelled_by="rules").json()["name"] for text in "abc"]
    ledger, days = Ledger(journal_of(tmp_path)), sorted({name.rpartition("-")[0] for name in names})
    assert date.fromisoformat(days[0].removeprefix("import-picks-"))
    assert describe_imports(ledger)[0].endswith("picks in the web page (rules, not audited)")
    assert [line.partition(":")[0] for line in describe_imports(ledger)] == days
    withdraw(ledger, names[0])
    assert len(pairs_in(tmp_path)) == 2
    for day in days:
        withdraw(ledger, day)
    assert not pairs_in(tmp_path) and all(line.endswith(", withdrawn") for line in describe_imports(ledger))


def test_the_options_of_one_pick_and_the_picks_of_one_group_share_a_split(picking, tmp_path):
    for text, group in (("a", "june"), ("b", "june"), ("c", None)):
        pick(picking, option(10, text) | {"id": "one"}, option(80, f"{text}!") | {"id": "other"}, group=group)
    families = {
        one.layout.elements[0].text: one.sample_id for pair in pairs_in(tmp_path) for one in vars(pair).values()
    }
    assert families["a"] == families["a!"] == families["b"] == families["b!"] != families["c"] == families["c!"]


def test_a_pick_that_teaches_nothing_or_cannot_be_written_now_leaves_no_trace(picking, tmp_path, monkeypatch):
    unknown = LAYOUT | {"elements": [{"label": "dragon", "box": [1, 1, 9, 9]}]}
    for other, field in (
        (option(10), "others"),
        (option(80, width=310), "others.0"),
        (BRIEF | {"elements": []}, "others.0"),
        (unknown, "others.0"),
    ):
        response = pick(picking, option(10), other)
        assert (response.status_code, response.json()["field"]) == (422, field)
    monkeypatch.setattr(snapshot, "_PICK_WAITS_SECONDS", 0)
    with FileLock(vault_of(tmp_path) / "sync.lock"):
        assert pick(picking, option(10), option(80)).status_code == 429
    assert not journal_of(tmp_path).names()
