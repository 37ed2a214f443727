"""Opens a file of designs, and gives the records of any file that a command takes as layouts."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutloop.errors import UserError
from layoutloop.layout import files
from layoutloop.layout.records import Layout

if TYPE_CHECKING:
    from layoutloop.layered.designs import Design
    from layoutloop.layered.layers import Notes

SUFFIXES = {"pptx": (".pptx", ".pptm"), "psd": (".psd", ".psb")}


def format_of(path: Path) -> str | None:
    return next((name for name, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), None)


def is_layered(path: Path) -> bool:
    return format_of(path) is not None


def designs_in(path: Path, format: str, notes: "Notes") -> Iterator["Design"]:
    """They have no ids yet."""
    # The readers are slow to load, and most commands need neither.
    from layoutloop.layered.layers import Unreadable

    if format == "pptx":
        from layoutloop.layered.slides import designs
    else:
        from layoutloop.layered.photoshop import designs
    try:
        yield from designs(path, notes)
    except Unreadable:
        raise
    except UserError as error:
        raise Unreadable("a design that cannot be drawn", str(error)) from error
    except Exception as error:  # on a damaged file the libraries raise whatever their parsers meet
        cause = f"{type(error).__name__}: {error}; save it again as .{format}, without a password"
        raise Unreadable("a file that cannot be read", cause) from error


def read_designs(path: Path) -> list["Design"]:
    """Each slide or artboard that shows. Its id is the file's name, and its own too if there are several."""
    from layoutloop.layered.layers import Notes, Unreadable

    if (format := format_of(path)) is None or not path.is_file():
        raise UserError(f"{path} is no .pptx or .psd file; correct the path")
    try:
        designs = list(designs_in(path, format, Notes()))
    except Unreadable as error:
        raise UserError(f"{path}: {error}") from error
    if not (shown := [one for one in designs if one.layout.elements or one.layout.canvas.image]):
        raise UserError(f"{path} holds no design; its slides or layers are all hidden or empty")
    names = [f"{path.stem}-{one.page}" if len(designs) > 1 else path.stem for one in shown]
    names = [f"{name}-{place}" if names.count(name) > 1 else name for place, name in enumerate(names, start=1)]
    return [
        replace(one, layout=one.layout.model_copy(update={"id": name})) for one, name in zip(shown, names, strict=True)
    ]


@lru_cache(maxsize=2)
def _layouts(path: Path, _modified: int) -> list[Layout]:
    """A command goes through its file several times, and what was lost is to be said once."""
    designs = read_designs(path)
    for design in designs:
        sys.stderr.writelines(f"{remark}\n" for remark in design.remarks)
    return [design.layout for design in designs]


def read_layouts(path: Path) -> list[Layout]:
    if not is_layered(path):
        return files.read_layouts(path)
    return list(_layouts(path, path.stat().st_mtime_ns if path.exists() else 0))


def file_records(path: Path) -> Iterator[tuple[str, Any]]:
    """As `layout.files.file_records`, and of slides and Photoshop files too."""
    if not is_layered(path):
        return files.file_records(path)
    layouts = enumerate(read_layouts(path), start=1)
    return ((f"design {number}", layout.model_dump(exclude_none=True)) for number, layout in layouts)
