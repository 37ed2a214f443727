import pytest

from tests.pipeline.workspaces import report, run

pytestmark = pytest.mark.slow


def test_documents_alone_run_to_the_end_under_plain_dvc(tmp_path):
    run(tmp_path, "layoutloop", "init", ".", "--preset", "smoke")
    lines = (tmp_path / "params.yaml").read_text().splitlines(keepends=True)
    (tmp_path / "params.yaml").write_text(
        "".join(line for line in lines if "{kind: " not in line or "documents" in line)
    )
    run(tmp_path, "dvc", "repro")
    assert list(report(tmp_path, "alignment")["after"]["pass_rate_by_task"]) == ["BFEF"]
    assert report(tmp_path, "evaluator")["accuracy"]["BCEC"] is None
    assert report(tmp_path, "diffusion")["raw"]["relation"]["vio"] is not None
    assert [one["family"] for one in report(tmp_path, "alignment")["comparisons"]] == ["generator", "diffusion"]
