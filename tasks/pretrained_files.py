"""Finds whether a pretrained model can be loaded, without fetching its weights."""

from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.params.generator import Pretrained
from layoutloop.store.atomic import read_json

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


def _unloadable(name: str, key: str, cause: object) -> UserError:
    first_line = str(cause).strip().partition("\n")[0].rstrip(".")
    return UserError(
        f"{key}: cannot load {name} ({first_line}); check its name or folder, its revision and the network. "
        "A gated model also needs HF_TOKEN"
    )


def require_weights(name: str, revision: str | None, key: str) -> None:
    """In a folder, in the Hub's cache or on the Hub. `key` is the param that names the model."""
    from transformers.utils.hub import cached_file, has_file

    def has(file: str) -> bool:
        return has_file(name, file, revision, local_files_only=True) or has_file(name, file, revision)

    try:
        files = {_WEIGHTS}
        if not has(_WEIGHTS) and has(_INDEX):
            files = set(read_json(Path(str(cached_file(name, _INDEX, revision=revision))))["weight_map"].values())
        missing = sorted(file for file in files if not has(file))
    except (OSError, ValueError, KeyError) as error:
        raise _unloadable(name, key, error) from error
    if missing:
        raise _unloadable(name, key, f"found no {missing[0]}")


def count_weights(pretrained: Pretrained) -> int:
    """Loads the backbone's processor, and builds the model without memory for its weights."""
    import torch
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

    name, revision, key = pretrained.model, pretrained.revision, "generator.pretrained"
    try:
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
        AutoProcessor.from_pretrained(name, revision=revision, **pretrained.processor)
        with torch.device("meta"):
            model = AutoModelForImageTextToText.from_config(config)
    except (OSError, ValueError, ImportError) as error:
        raise _unloadable(name, key, error) from error
    require_weights(name, revision, key)
    return model.num_parameters()
