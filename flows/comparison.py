"""Compares two saved runs. Their files are read from git and from DVC's cache, so the workspace stays as it is."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.models import MODEL_FOLDERS
from layoutloop.report.decision import better_run
from layoutloop.report.figures import provenance
from layoutloop.report.run_page import comparison_page
from layoutloop.report.runs import differences, flattened, locked_digests, locked_params, run_record
from layoutloop.report.terms import terms
from layoutloop.scaffold.git import git
from layoutloop.store import paths
from layoutloop.store.atomic import set_aside, write_text
from layoutloop.store.graph import require_workspace

WORKSPACE = "workspace"
_OUR_PAGE = b"<nav class=pages>"


@dataclass(frozen=True)
class _Run:
    record: dict[str, Any]
    alignment: dict[str, Any]
    sheet: bytes


def _numbered_runs(workspace: Path) -> dict[str, str]:
    """The experiment of each finished run, by its number in Prefect."""
    files = sorted((workspace / paths.RUN_NUMBERS).glob("[0-9]*"), key=lambda file: (len(file.name), file.name))
    return {f"#{file.name}": file.read_text(encoding="utf-8").strip() for file in files}


def _commit_of(workspace: Path, name: str) -> str:
    listed = git(workspace, "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps/*/*/*").splitlines()
    saved = {line.rpartition("/")[2]: line.partition(" ")[0] for line in listed}
    saved |= {number: saved[one] for number, one in _numbered_runs(workspace).items() if one in saved}
    try:
        return saved.get(name) or git(workspace, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except UserError:
        known = ", ".join([*saved, WORKSPACE])
        raise UserError(f"there is no finished run '{name}'; give a git commit, or one of {known}") from None


def _reader(workspace: Path, name: str) -> Callable[[Path], bytes]:
    files = None if name == WORKSPACE else DVCFileSystem(str(workspace), rev=_commit_of(workspace, name))

    def read(path: Path) -> bytes:
        try:
            return (workspace / path).read_bytes() if files is None else files.read_bytes(path.as_posix())
        except (OSError, DvcException) as error:
            raise UserError(
                f"{name} has no {path}; name a run that reached the report, or fetch its files with `dvc fetch`"
            ) from error

    return read


def _read_run(workspace: Path, name: str) -> _Run:
    read, yaml = _reader(workspace, name), YAML(typ="safe")
    reports = {report: json.loads(read(paths.REPORTS / f"{report}.json")) for report in ("evaluator", "alignment")}
    digests = locked_digests(locked := yaml.load(read(paths.LOCK))["stages"])
    # params.yaml may have been edited since the figures were made.
    params = flattened(yaml.load(read(paths.PARAMS))) | locked_params(locked)
    models = {folder.name: digests[str(folder)] for folder in MODEL_FOLDERS if str(folder) in digests}
    record = run_record(reports, params, models, digests)
    return _Run(record, reports["alignment"], read(paths.SHEETS / "alignment.png"))


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _figure_cells(row: dict[str, Any]) -> list[str]:
    term = terms()[row["measure"]]
    sides = [term.figure(row[when]) if when in row else "not measured" for when in ("before", "after")]
    change = "" if "change" not in row or row["verdict"] == "the same" else f": {term.change(row['change'])}"
    return [f"{row['model']}: {term.name}", *sides, row.get("verdict", "") + change]


def compare_runs(workspace: Path, names: Sequence[str]) -> list[str]:
    """Writes the comparison's page, and returns the lines for the terminal."""
    require_workspace(workspace)
    # A shell takes `#7` for a comment, so `7` will do. So will the whole name that Prefect shows.
    names = [re.sub(r"^(?:#(\d+)\b.*|(\d{1,5}))$", r"#\1\2", name) for name in names]
    runs = [_read_run(workspace, name) for name in names]
    records, reports = [run.record for run in runs], [run.alignment for run in runs]
    if (page := workspace / paths.COMPARISON).exists() and _OUR_PAGE not in page.read_bytes():
        set_aside(workspace, [paths.COMPARISON])
    write_text(page, comparison_page(names, records, reports, [run.sheet for run in runs]))
    found = differences(*records)
    params = [(row["param"], row["before"], row["after"]) for row in found["params"]]
    figures = sorted(found["figures"], key=lambda row: row.get("verdict") == "the same")
    return [
        *(_columns([("param", *names), *params]) if params else ["no param differs"]),
        f"models that differ: {', '.join(found['models']) or 'none'}",
        "",
        *_columns([("figure (95% interval)", *names, "change"), *map(_figure_cells, figures)]),
        *(f"note: {line}" for line in (*dict.fromkeys(map(provenance, reports)), *found["caveats"])),
        "",
        f"the same briefs side by side: {page}",
        better_run(names, found),
    ]
