"""A workspace's params.yaml: the template's, comments and all, under a preset's values."""

from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.model_sets import TEMPLATE

DEFAULT_PRESET = "demo"

_OVERLAYS = Path(__file__).parent / "overlays"


def editor() -> YAML:
    """Keeps comments, quotes and order."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 120, True
    yaml.representer.add_representer(type(None), lambda one, _: one.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


@cache
def preset_params(name: str, designs: Path | None = None) -> str:
    """`designs` is a folder of past ads, for which a preset may have further values."""
    overlays = {path.stem: path for path in _OVERLAYS.glob("*.yaml")}
    if name != DEFAULT_PRESET and name not in overlays:
        raise UserError(f"there is no preset '{name}'; use one of {', '.join(sorted([DEFAULT_PRESET, *overlays]))}")
    yaml, text = editor(), StringIO()
    params = yaml.load(TEMPLATE)
    if name in overlays:
        overlay(params, yaml.load(overlays[name]))
    if designs is not None:
        if (further := _OVERLAYS / "designs" / f"{name}.yaml").exists():
            overlay(params, yaml.load(further))
        params["sources"] = {"ads": {"format": "designs", "path": str(designs), "origin": "real", "splits": "hash"}}
    yaml.dump(params, text)
    return text.getvalue()


def overlay(params: Any, values: Any) -> None:
    for key, value in values.items():
        if isinstance(value, dict) and value and params[key]:
            overlay(params[key], value)
        else:
            params[key] = value
