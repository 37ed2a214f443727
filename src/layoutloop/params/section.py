"""Reads one section of params.yaml into its frozen model."""

from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML, YAMLError

from layoutloop.errors import UserError, explain

Share = Annotated[float, Field(ge=0, le=1)]


class Group(BaseModel):
    """No field has a default: params.yaml is the whole truth about a run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Section(Group):
    key: ClassVar[str]

    @classmethod
    def load(cls, path: Path = Path("params.yaml")) -> Self:
        content = read_params(path)
        if cls.key not in content:
            raise UserError(f"{path}: the section '{cls.key}' is missing; `layoutloop init .` adds it")
        try:
            return cls.from_content(content[cls.key])
        except ValidationError as error:
            raise UserError(f"{path}: {explain(error, cls.error_prefix())}") from error

    @classmethod
    def from_content(cls, content: Any) -> Self:
        return cls.model_validate(content)

    @classmethod
    def error_prefix(cls) -> tuple[str, ...]:
        return (cls.key,)


class NamedEntries(Section):
    """A section whose keys are the user's own names. Its model has one field, named as the section."""

    @classmethod
    def from_content(cls, content: Any) -> Self:
        if content is None:  # DVC cannot loop over it
            raise UserError(f"params.yaml: the heading '{cls.key}' has nothing under it; write `{cls.key}: {{}}`")
        return cls.model_validate({cls.key: content})

    @classmethod
    def error_prefix(cls) -> tuple[str, ...]:
        return ()


@lru_cache(maxsize=1)
def _parsed(text: bytes) -> Any:
    """Every section reads the whole file, and parsing it is slow."""
    return YAML(typ="safe").load(text)


def read_params(path: Path) -> dict[str, Any]:
    try:
        content = deepcopy(_parsed(path.read_bytes()))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; make a workspace with `layoutloop init DIR`") from error
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} holds no sections; copy it from a new workspace")
    return content
