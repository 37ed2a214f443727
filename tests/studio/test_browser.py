"""Each role at work, by keys and clicks, on a small laptop's screen. Screenshots are left in the test's folder."""

import re
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.ledger import Ledger
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas
from layoutloop.render.vector import layout_uri
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.browser import FLAGS, needs_chromium
from tests.builders import candidate_of, layout_of
from tests.labeling.team import COLLEAGUE, TEAM, question_of, result, siblings
from tests.pipeline.workspaces import set_params
from tests.studio.servers import PASSWORD

pytestmark = [pytest.mark.slow, needs_chromium]

MARKUP = "<img src=x onerror=alert(1)>"
NIGHT = Canvas(width=800, height=1000, image=encode_picture(Image.new("RGB", (8, 10), "#101418")))


class Person:
    """In a browser of their own, which has never been here. `alerts` and `outside` must stay empty."""

    def __init__(self, browser, url, email):
        self.email, self.url, self.alerts, self.outside, self.seen = email, url, [], [], []
        self.context = browser.new_context(viewport={"width": 1366, "height": 650})
        self.context.set_default_timeout(60_000)
        # A route would switch the browser's cache off, so `browser` keeps it from reaching any other host.
        self.context.on(
            "request", lambda one: one.url.startswith((url, "blob:", "data:")) or self.outside.append(one.url)
        )
        self.page, login = self.new_tab(), f"{url}/user/login/"
        token = re.search(r'"csrfmiddlewaretoken" value="(\w+)"', self.context.request.get(login).text())[1]
        form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert self.context.request.post(login, form=form, max_redirects=0).status == 302

    def new_tab(self):
        page = self.context.new_page()
        page.on("dialog", self.alerts.append)
        return page

    def enter(self, link=None):
        """Without a link, by the button above the table that they are looking at."""
        with self.page.expect_response(lambda response: "next_task" in response.url) as given:
            self.page.goto(link) if link else self.page.get_by_text("Label All Tasks", exact=True).click()
        # With filters, a server of the team's own would ignore locks.
        assert link or "filters" not in given.value.request.post_data
        self._receive(given.value)

    def submit(self, keys=""):
        """Returns the choices that the server was sent."""
        for key in keys:
            self.page.keyboard.press(key)
        with (
            self.page.expect_response(lambda response: "next_task" in response.url) as given,
            self.page.expect_response(lambda one: "/annotations" in one.url and one.request.method == "POST") as stored,
        ):
            self.page.keyboard.press("Control+Enter")
        assert stored.value.ok
        self._receive(given.value)
        return [choice for one in stored.value.json()["result"] for choice in one["value"].get("choices", ())]

    def skip(self):
        self.move_on(self.page.get_by_text("Skip", exact=True).click)

    def go(self, way):
        """By the arrow to the `prev` or the `next` layout that they have seen."""
        self.move_on(self.page.get_by_test_id(f"{way}-task").click)

    def update(self, keys):
        for key in (*keys, "Control+Enter"):
            self.page.keyboard.press(key)
        expect(self.page.get_by_text("Annotation updated successfully")).to_be_visible(timeout=60_000)
        self.settle()

    def move_on(self, act):
        shown = self.page.evaluate("Htx.task.id")
        act()
        self.page.wait_for_function("id => (Htx.task?.id ?? id) !== id", arg=shown)
        self.settle()

    def settle(self):
        """Label Studio forgets the keys that were pressed before it drew the picture."""
        self.page.wait_for_function("!Htx.isLoading && !Htx.isSubmitting && document.querySelector('.canvas canvas')")
        self.page.wait_for_timeout(1000)

    def drag(self, start, end):
        area = self.page.locator(".canvas img").first.bounding_box()
        (x, y), (to_x, to_y) = (
            (area["x"] + u * area["width"], area["y"] + v * area["height"]) for u, v in (start, end)
        )
        self.page.keyboard.press("e")
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(to_x, to_y, steps=5)
        self.page.mouse.up()

    def sees(self, *texts):
        """Without scrolling, and with the form's last line clear of the buttons."""
        last = self.page.get_by_text("Ctrl+Enter submits.")
        for found in (*(self.page.get_by_text(text).first for text in texts), last):
            expect(found).to_be_in_viewport(ratio=0.99)
        assert (
            last.bounding_box()["y"] + last.bounding_box()["height"] < self.page.get_by_text("Skip").bounding_box()["y"]
        )

    def _receive(self, response):
        if response.ok:
            self.seen.append(response.json()["id"])
            self.page.wait_for_function(
                """id => window.Htx?.task?.id === id && !Htx.isLoading && !Htx.isSubmitting
                    && document.querySelector('.canvas img')?.naturalWidth
                    && !document.querySelector('.side :checked')""",
                arg=self.seen[-1],
            )
            expect(self.page.get_by_text(re.compile("Overlap: boxes|Left is better"))).to_be_visible()


@pytest.fixture(scope="module")
def browser():
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*FLAGS, only_loopback])


@pytest.fixture
def person(browser, studio):
    people = []

    def arrive(email):
        people.append(Person(browser, studio.url, email))
        return people[-1]

    yield arrive
    for one in people:
        one.context.close()
        assert (one.alerts, one.outside) == ([], [])


def printed_link(workspace):
    return sync_labels(workspace).status[0].rpartition(" at ")[2]


def test_a_team_works_side_by_side_is_audited_blind_and_learns_from_the_return(studio, bare, person, answer):
    layout = layout_of(
        (MARKUP, 80, 90, 640, 150, f"春季大促 {MARKUP}"), ("text", 80, 300, 640, 150, "Spring sale"), canvas=NIGHT
    )
    CANDIDATES.write(bare / paths.CANDIDATES, [candidate_of(name, layout, sample_id=name) for name in "abcd"])
    faults = {name: {"wording": f"under $49 {MARKUP}"} for name in ("dear", "dull", "loud")}
    set_params(bare, rubric={"faults": faults}, people={"annotators": [TEAM["annotate"], COLLEAGUE]})
    link, ann, bo = printed_link(bare), person(TEAM["annotate"]), person(COLLEAGUE)
    ann.enter(link)
    bo.enter(link)
    ann.sees(f"For the annotators {ann.email}, {bo.email}.", f"{MARKUP}: ", re.compile(r"Dear: under \$.?49 <img"))
    expect(ann.page.locator(".poster figure")).to_have_css("background-image", re.compile("data:image/webp"))
    ann.page.screenshot(path="annotator.png")

    ann.page.keyboard.press("w")
    ann.drag((0.1, 0.1), (0.5, 0.2))
    for key in "1q":
        ann.page.keyboard.press(key)
    expect(ann.page.get_by_text("Overlap: boxes")).to_be_hidden()
    expect(ann.page.locator(".konvajs-content canvas").first).to_have_css("opacity", "1")  # the layout
    expect(ann.page.locator(".konvajs-content canvas").last).to_have_css("opacity", "0")  # the box
    ann.page.screenshot(path="qualified.png")
    assert ann.submit() == ["qualified"]
    bo.drag((0.3, 0.6), (0.6, 0.8))
    assert sorted(bo.submit("2590a")) == ["dear", "dull", "loud", "misaligned", "occlusion"]

    first_tab, ann.page = ann.page, ann.new_tab()
    ann.enter(link)
    assert ann.submit("q") == ["qualified"]
    ann.page = first_tab
    assert ann.submit("w") == ["unqualified"]
    bo.page.get_by_role("button", name="Instructions").click()
    expect(bo.page.get_by_text("9 Dear.")).to_be_attached()
    expect(bo.page.locator(".guidelines .picture").first).to_have_css("background-image", re.compile("data:image/svg"))
    bo.page.get_by_text("9 Dear.").scroll_into_view_if_needed()
    bo.page.screenshot(path="guidelines.png")
    bo.page.keyboard.press("Escape")
    expect(bo.page.locator(".guidelines")).to_have_count(0)
    bo.submit("q")
    assert (len(set(ann.seen)), len(set(bo.seen)), set(ann.seen) & set(bo.seen)) == (2, 2, set())

    earlier = studio.tasks()
    sync_labels(bare)
    (batch,) = Ledger(journal_of(bare)).batches()
    said = sorted((one.person, one.verdict, len(one.faults), len(one.boxes)) for one in batch.answers)
    assert batch.refusals == [] and said == [
        (ann.email, "qualified", 0, 0),
        (ann.email, "unqualified", 0, 0),
        (bo.email, "qualified", 0, 0),
        (bo.email, "unqualified", 5, 1),
    ]
    assert max(one.boxes for one in batch.answers)[0] == pytest.approx((0.3, 0.6, 0.6, 0.8), abs=0.02)

    for task in studio.open_tasks():
        passed = {"result": result("qualified")}
        studio.accounts["inspect"].post(f"/api/tasks/{task['id']}/annotations/", json=passed).raise_for_status()
    earlier += studio.tasks()
    sync_labels(bare)
    assert_blind(auditor := person(TEAM["audit"]), earlier)
    auditor.enter()
    auditor.sees(f"For the auditor {auditor.email}.")
    auditor.page.screenshot(path="auditor.png")
    for _ in range(4):
        auditor.submit("17")

    returned = (
        re.compile("Round 1 was returned: .* on 0 of 4, and 98%"),
        "The auditor said: unqualified (overlap, too large).",
    )
    ann.enter(printed_link(bare))
    ann.sees(re.compile("Last round, .*@example.com said: "), *returned)
    ann.page.screenshot(path="returned.png")
    answer(bare)
    (inspector := person(TEAM["inspect"])).enter(printed_link(bare))
    inspector.sees("The annotator said: ", f"Last round, {inspector.email} said: qualified.", *returned)
    inspector.page.screenshot(path="inspector.png")
    assert inspector.submit("w5") == ["unqualified", "occlusion"]


def assert_blind(auditor, earlier):
    """`earlier` are the tasks of the annotation and of the inspection."""
    page, api = auditor.page, auditor.context.request
    page.goto(f"{auditor.url}/projects")
    expect(page.locator(".lsf-project-card")).to_have_count(1)
    page.get_by_text(f"For the auditor {auditor.email}.").click()
    expect(page.locator(".lsf-table-row img")).to_have_count(4)
    page.screenshot(path="table.png")
    assert not re.search("qualified|said|hotkey", page.inner_text("body"), re.IGNORECASE)

    (project,) = api.get(f"{auditor.url}/api/projects/").json()["results"]
    tasks = api.get(f"{auditor.url}/api/tasks/?fields=all&project={project['id']}").json()["tasks"]
    assert [(question_of(one).step.stage, one["annotations"], one["data"]["note"]) for one in tasks] == [
        ("audit", [], "")
    ] * 4
    assert len({one["data"]["picture"] for one in tasks}) == 1  # so none has anyone's marks
    # Nor has a new task one of their ids, under which a tab that was left open would submit its answer.
    gone = {f"projects/{task['project']}/{part}" for task in earlier for part in ("", "export", "summary/")}
    gone |= {f"tasks/{task['id']}/" for task in earlier}
    gone |= {f"annotations/{one['id']}/" for task in earlier for one in task["annotations"]}
    assert {api.get(f"{auditor.url}/api/{path}").status for path in gone} == {404}
    assert [api.get(f"{auditor.url}/api/tasks/{task['id']}/drafts").json() for task in earlier] == [[]] * 8
    assert "qualified" not in api.get(f"{auditor.url}/api/labels/").text()


def test_no_skip_or_draft_loses_an_answer_and_an_inspector_replaces_a_wrong_reason(studio, bare, person):
    set_params(bare, people={"annotators": [TEAM["annotate"], COLLEAGUE], "items": {"train": 5, "test": 0}})
    (ann := person(TEAM["annotate"])).enter(link := printed_link(bare))
    ann.skip()
    ann.go("prev")
    ann.update("12")
    expect(ann.page.get_by_text("Was skipped")).to_have_count(0)
    ann.go("next")
    ann.submit("1")
    ann.go("prev")
    ann.skip()  # only to move on
    ann.page.keyboard.press("q")
    ann.skip()  # in doubt
    ann.go("prev")
    ann.move_on(lambda: ann.page.keyboard.press("Control+Space"))
    ann.submit("q")
    ann.go("prev")
    ann.page.keyboard.press("w")
    ann.go("next")  # which saves a draft
    ann.submit("1")
    expect(ann.page.get_by_text("No More Tasks Left in Queue")).to_be_visible()

    status = sync_labels(bare).status
    assert "3 of 5 answered" in status[0] and sorted(status[1:]) == [
        f"  not counted: 1 from {ann.email} (changed in a draft)",
        f"  not counted: 1 from {ann.email} (skipped)",
    ]
    offered, project = [], studio.projects()[0]["id"]
    while (given := studio.colleague.post(f"/api/dm/actions?id=next_task&project={project}", json={})).is_success:
        offered.append(question_of(task := given.json()).attempt)
        studio.colleague.post(f"/api/tasks/{task['id']}/annotations/", json={"result": result(faults=["overlap"])})
        assert len(offered) <= 2
    assert (offered, studio.open_tasks()) == ([1, 2], [])

    (inspector := person(TEAM["inspect"])).enter(printed_link(bare))
    for _ in range(5):
        inspector.sees("Any that you tick replace them all.")
        inspector.page.screenshot(path="inspector.png")
        inspector.submit("2" if inspector.page.get_by_text("(misaligned, overlap)").count() else "w")
    sync_labels(bare)
    for task in studio.open_tasks():
        studio.accounts["audit"].post(f"/api/tasks/{task['id']}/annotations/", json={"result": result("unqualified")})
    sync_labels(bare)
    said = [(one.answers[0].person, *(fault.kind for fault in one.faults)) for one in journal_of(bare).labels()]
    assert sorted(said) == [(ann.email, "misaligned"), *[(ann.email, "overlap")] * 2, *[(COLLEAGUE, "overlap")] * 2]

    ann.page.goto(link)
    expect(ann.page.get_by_text("This project is finished")).to_be_visible()
    ann.page.screenshot(path="finished.png")
    assert "There are no tasks" not in (studio.workspace / "server.log").read_text()


def test_a_pair_batch_is_labelled_by_keys(bare, person, answer):
    def with_copy(layout):
        return layout.model_copy(update={"elements": (layout.elements[0].model_copy(update={"text": "Spring sale"}),)})

    CANDIDATES.write(bare / paths.CANDIDATES, [replace(one, layout=with_copy(one.layout)) for one in siblings(4)])
    set_params(bare, people={"items": {"train": 0, "test": 0}, "pairs": {"train": 4, "test": 0}})
    ann = person(TEAM["annotate"])
    ann.enter(printed_link(bare))
    ann.sees("Left is better", "Both are bad")
    left, right = (ann.page.locator(".canvas img").nth(side).bounding_box() for side in (0, 1))
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"] and left["width"] == right["width"]
    ann.page.screenshot(path="pair.png")
    assert [ann.submit(keys) for keys in ("1", "12", "q", "w")] == [["left"], ["right"], ["both_good"], ["both_bad"]]
    while (synced := sync_labels(bare)).waiting:
        answer(bare)
    (batch,) = Ledger(journal_of(bare)).batches()
    assert sorted(one.choice for one in batch.answers if one.person == ann.email) == [
        "both_bad",
        "both_good",
        "left",
        "right",
    ]
    assert synced.labels == 6


def test_copy_on_a_dark_photograph_has_white_around_its_black(browser):
    page = browser.new_page()
    page.set_content(f'<img src="{layout_uri(layout_of(("text", 0, 0, 800, 200, "Spring sale"), canvas=NIGHT))}">')
    pixels = np.asarray(Image.open(BytesIO(page.locator("img").screenshot())).convert("L"))[10:190, 10:790]
    assert (pixels > 240).sum() > 0.5 * (pixels < 15).sum() > 1000
