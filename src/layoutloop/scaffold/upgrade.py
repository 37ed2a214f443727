"""Gives an older params.yaml the keys that this release needs. Its values and its comments stay."""

from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import CommentedMap

from layoutloop.params.section import read_params
from layoutloop.params.sections import SECTIONS
from layoutloop.scaffold.presets import TEMPLATE, editor
from layoutloop.store.atomic import write_text


def _missing(content: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """As the sections' models see it, so that an entry which a user removed on purpose does not come back."""
    for section in SECTIONS:
        if section.key not in content:
            yield (section.key,)
        elif content[section.key] is not None:
            try:
                section.from_content(content[section.key])
            except ValidationError as error:
                yield from (
                    (*section.error_prefix(), *one["loc"]) for one in error.errors() if one["type"] == "missing"
                )


def add_missing_params(path: Path) -> list[str]:
    """Returns their dotted keys. They take the template's values."""
    missing, yaml, added = list(_missing(read_params(path))), editor(), []
    params, template = yaml.load(path), yaml.load(TEMPLATE / "params.yaml")
    for *parents, key in missing:
        ours, theirs = template, params
        for parent in parents:
            ours, theirs = (part.get(parent) if isinstance(part, dict) else None for part in (ours, theirs))
        if isinstance(ours, dict) and isinstance(theirs, CommentedMap) and key in ours and parents[:1] != ["synthetic"]:
            theirs.insert(min(list(ours).index(key), len(theirs)), key, ours[key])
            added.append(".".join([*parents, key]))
    if added:
        yaml.dump(params, text := StringIO())
        write_text(path, text.getvalue())
    return added
