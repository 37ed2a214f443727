"""The pictures and the guidelines that people are shown."""

from layoutloop.label_commands.sync import forms_of
from layoutloop.report.guidelines import GUIDELINES
from layoutloop.store import paths
from tests.builders import candidate_of, layout_of
from tests.labeling.office import Office


def test_copy_is_shown_as_a_poster_and_a_layout_whose_copy_cannot_be_set_by_its_boxes(workspace, rubric):
    copy = {"set": "Spring sale", "also": "Summer sale", "unset": "\U0010fffd", "bare": None}
    made = {
        name: candidate_of(name, layout_of(("text", 5, 5, 90, 30, text)), sample_id=name) for name, text in copy.items()
    }
    draw = forms_of(workspace).draw_poster

    def shown(folder, items, draw=draw):
        office = Office(
            workspace / folder, rubric, [("", [made[name] for name in item]) for item in items], draw_poster=draw
        )
        office.sync()
        return {tuple(one.sample_id for one in office.judge.shown(task)): task["data"] for task in office.open()}

    singles = shown("singles", [["set"], ["unset"], ["bare"]])
    assert {name for (name,), data in singles.items() if "image/webp" in data["poster"]} == {"set"}
    assert all(data["picture"].startswith("data:image/svg") for data in singles.values())
    assert shown("boxes", [["set"]], None)["set",]["poster"] == ""
    kinds = {
        item: {data[side][:14] for side in ("left", "right")}
        for item, data in shown("pairs", [["set", "also"], ["set", "unset"]]).items()
    }
    assert kinds == {("set", "also"): {"data:image/web"}, ("set", "unset"): {"data:image/svg"}}


def test_the_guidelines_follow_params_until_the_team_edits_them_and_their_text_stays_text(workspace):
    assert forms_of(workspace).guidelines.count("url(data:image/svg+xml") == 9
    params = (workspace / paths.PARAMS).read_text()
    (workspace / paths.PARAMS).write_text(params.replace("faults: {}\n", "faults: {loud: {wording: <b>shouts}}\n"))
    assert "9 Loud.</strong> &lt;b&gt;shouts" in forms_of(workspace).guidelines
    (workspace / "secret.svg").write_text("<svg/>")
    edited = "<script>x</script> ![mine](../secret.svg)\n" + (workspace / GUIDELINES).read_text()
    (workspace / GUIDELINES).write_text(edited)
    (workspace / paths.PARAMS).write_text(params)
    page = forms_of(workspace).guidelines
    assert "&lt;script&gt;x&lt;/script&gt; mine" in page and page.count("url(data:") == 9 and "<!--" not in page
    assert (workspace / GUIDELINES).read_text() == edited


def test_a_folder_named_annotation_that_is_the_teams_own_gets_no_file(workspace):
    (own := workspace / "annotation/train.json").parent.mkdir()
    own.write_text("{}")
    assert forms_of(workspace).guidelines.count("url(data:image/svg+xml") == 9
    assert list(own.parent.iterdir()) == [own]
