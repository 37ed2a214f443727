"""Finds a record's picture, clean canvas and saliency maps, wherever below a data set's folder they lie."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

from layoutloop.datasets.readers.annotation_files import files_under
from layoutloop.datasets.readers.raw import Pictures, Reading, Unusable, picture_path

Role = Literal["finished", "clean", "map"]

# What a picture is, by the name of its folder. Any other may still show its elements.
OWN_FOLDERS: dict[str, Role] = {"clean": "clean", "saliency": "map"}
PUBLISHED_FOLDERS: dict[str, Role] = {
    **OWN_FOLDERS,
    **dict.fromkeys(("inpainted_poster", "inpaint", "input", "image_canvas"), "clean"),
    **dict.fromkeys(("saliency_sub", "saliencymaps_basnet", "saliencymaps_pfpn"), "map"),
}

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif")
_DERIVED = re.compile(r"(_mask\d*)?(_pred)?$")

# A name this long is one picture's alone, so it is found even if its record has it in another machine's folders.
_UNMISTAKABLE = 12

Folders = list[str]


class PictureFolders:
    def __init__(self, reading: Reading, root: Path, roles: Mapping[str, Role]) -> None:
        self.reading = reading
        self.root = root
        self.roles = roles

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[str]]:
        """Paths by their stem, and by their stem with each of their folders."""
        index = defaultdict(list)
        for name in files_under(self.reading, self.root, _SUFFIXES):
            stem = Path(name).stem.lower()
            stem = stem if self._role(name) == "finished" else _DERIVED.sub("", stem, count=1)
            for folder in {"", *_folders(name)}:
                index[stem, folder].append(name)
        return index

    @cached_property
    def names(self) -> set[str]:
        """Of the folders that hold pictures."""
        return {folder for _, folder in self._index if folder}

    def pictures(self) -> list[str]:
        """The path of every picture that is no saliency map."""
        return sorted({name for names in self._index.values() for name in names if self._role(name) != "map"})

    def _role(self, name: str) -> Role:
        return next((self.roles[part] for part in _folders(name)[::-1] if part in self.roles), "finished")

    def _candidates(self, wanted: Path) -> list[str]:
        """`winter/1.jpg` never stands in for `summer/1.jpg`."""
        stem, parent = wanted.stem.lower(), wanted.parent.name.lower()
        everywhere, inside = self._index.get((stem, ""), []), self._index.get((stem, parent), [])
        if not parent or (not inside and (wanted.is_absolute() or len(stem) >= _UNMISTAKABLE)):
            return everywhere
        if len(everywhere) - len(inside) > len(self.roles):
            return inside
        outside = [name for name in everywhere if name not in inside]
        if inside and all(self._role(name) != "finished" for name in outside):
            return everywhere
        return inside or [name for name in outside if self.roles.keys() >= {*_folders(name)}]

    def find(self, file_name: str, near: Folders, allowed: Callable[[Folders], bool] = lambda _: True) -> Pictures:
        """Of several that fit, takes the one of its very name, and then the one in most of the folders `near`."""
        wanted = picture_path(file_name)
        hints = {*_folders(wanted.as_posix()), *map(str.lower, near)}
        groups = defaultdict(list)
        for name in self._candidates(wanted):
            if allowed(_folders(name)):
                # A data set may have several maps of a canvas, each kind in a folder of its own.
                kind = next((part for part in _folders(name) if self.roles.get(part) == "map"), "")
                groups[self._role(name), kind].append(name)

        def nearest(names: list[str]) -> Path:
            scores = {name: (Path(name).name == wanted.name, len(hints & {*_folders(name)})) for name in names}
            highest = max(scores.values())
            best = sorted((Path(name) for name in names if scores[name] == highest), key=lambda path: len(path.parts))
            # Thumbnails and the like lie below the picture itself.
            if not all(other.parent.parent.is_relative_to(best[0].parent) for other in best[1:]):
                raise Unusable("several pictures of its name", ", ".join(map(str, best[:3])))
            return self.root / best[0]

        maps = tuple(nearest(names) for (role, _), names in groups.items() if role == "map")
        for role in ("clean", "finished"):
            if names := groups.get((role, "")):
                return Pictures(nearest(names), role == "finished", maps)
        return Pictures(missing=f"{self.root} holds no {wanted} of its split; links to folders are not followed")


def _folders(name: str) -> Folders:
    return name.lower().split("/")[:-1]
