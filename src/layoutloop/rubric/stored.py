"""The conventions that a workspace has learned, and its rubric with them."""

from collections.abc import Mapping
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.layout.conventions import Conventions
from layoutloop.params.labels import RubricParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.graph import our_stages


def write_conventions(path: Path, domains: Mapping[str, Conventions]) -> None:
    write_json(path, {name: one.model_dump(exclude_defaults=True) for name, one in sorted(domains.items())})


def read_conventions(path: Path) -> dict[str, Conventions]:
    return {name: Conventions(**one) for name, one in read_json(path).items()}


def load_rubric(workspace: Path = Path(), params: Path | None = None) -> RubricParams:
    """Before the first run there are only params. A clone that has not pulled the rest must not judge without it."""
    rubric, learned = RubricParams.load(params or workspace / paths.PARAMS), workspace / paths.CONVENTIONS
    if not rubric.learn:
        return rubric
    if not learned.exists() and "conventions" in our_stages(workspace / paths.LOCK):
        raise UserError(f"{learned} is missing; fetch it with `dvc pull conventions`, or make it with `layoutloop run`")
    return rubric.over(read_conventions(learned)) if learned.exists() else rubric
