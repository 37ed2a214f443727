"""Finds a record's picture, clean canvas and saliency maps, wherever below a data set's folder they lie."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from layoutloop.datasets.readers.annotation_files import design_splits, files_under, listed_splits
from layoutloop.datasets.readers.raw import Pictures, RawLayout, Read, Reading, Unusable, picture_path
from layoutloop.layout.pictures import PICTURE_SUFFIXES

Role = Literal["finished", "clean", "map"]

# What a picture is, by the name of its folder. Any other may still show its elements.
OWN_FOLDERS: dict[str, Role] = {"clean": "clean", "saliency": "map"}
PUBLISHED_FOLDERS: dict[str, Role] = {
    **OWN_FOLDERS,
    **dict.fromkeys(("inpainted_poster", "inpaint", "input", "image_canvas"), "clean"),
    **dict.fromkeys(("saliency_sub", "saliencymaps_basnet", "saliencymaps_pfpn"), "map"),
}

_DERIVED = re.compile(r"(_mask\d*)?(_pred)?$")

# A name this long is one picture's alone, so it is found even if its record has it in another machine's folders.
_UNMISTAKABLE = 12
_ELSEWHERE = re.compile(r"^(/|\w+:/|\.\./\.\./)|(^|/)upload/\d+/")
# Label Studio puts this before the name of a file that is uploaded to it.
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")
# In YOLO's and VOC's trees, a picture's path differs from its annotation's only in these folders.
_PARALLEL_FOLDERS = {"images", "labels", "jpegimages", "annotations", *OWN_FOLDERS}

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
        for name in files_under(self.reading, self.root, PICTURE_SUFFIXES):
            stem = _plain(Path(name).stem)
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
        stem, parent = _plain(wanted.stem), _plain(wanted.parent.name)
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
        """By the name as it is written, and else as a URL or a path in a labelling tool's storage."""
        found = self._find(file_name, near, allowed)
        others = (self._find(one, near, allowed) for one in (_other_spellings(file_name) if found.missing else ()))
        return next((one for one in others if not one.missing), found)

    def find_for(self, annotation: Path, is_unique: bool) -> Pictures:
        """The picture named as an annotation file is. If no other such file has its name, it may lie anywhere."""
        near = _folders(annotation.absolute().relative_to(self.root.absolute()).as_posix())

        def place(folders: Folders) -> Folders:
            return [folder for folder in folders if folder not in _PARALLEL_FOLDERS]

        found = self._find(annotation.name, near, lambda folders: place(folders) == place(near))
        if found.missing and is_unique:
            found = self.find(f"/{annotation.name}", near)  # as if from a tool's storage, which may have renamed it
        return Pictures(missing=f"{self.root} holds no picture named {annotation.stem}") if found.missing else found

    def _find(self, file_name: str, near: Folders, allowed: Callable[[Folders], bool]) -> Pictures:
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
                return Pictures(nearest(names), role == "finished", maps, may_be_stretched=role == "clean")
        return Pictures(missing=f"{self.root} holds no {wanted} of its split")


def read_one_per_picture(
    folders: PictureFolders, paths: list[Path], fill: Callable[[Path, RawLayout], str | None]
) -> Iterator[Read]:
    """`fill` gives a record its file's boxes. It returns any picture's name in the file, or None to pass it over."""
    reading = folders.reading
    splits, listed = design_splits(reading, paths), listed_splits(reading)
    stems = Counter(path.stem.lower() for path in paths)
    unannotated = {Path(name).stem.lower() for name in folders.pictures()} - stems.keys()
    for path in paths:
        file, split = reading.name_of(path), splits[path] or listed.get(path.stem)
        raw = RawLayout(file, Path(file).with_suffix("").as_posix(), split, None, [], name=path.stem)
        try:
            if (inner := fill(path, raw)) is None:
                continue
            # Renaming a picture with its annotation file leaves the old name inside, so that name comes second.
            found = folders.find_for(path, stems[path.stem.lower()] == 1)
            if found.image is None and inner and Path(inner).stem.lower() not in stems:
                found = folders.find(inner, [*Path(file).parent.parts])
            if isinstance(found.image, Path):
                unannotated.discard(found.image.stem.lower())
            yield reading.put_on(raw, found) if raw.boxes else raw
        except Unusable as fault:
            yield fault.of(file, raw.id)
    if reading.source.files is None and reading.location.is_dir():
        reading.counts.update("unannotated" for _ in unannotated)


def _folders(name: str) -> Folders:
    return _plain(name).split("/")[:-1]


def _plain(name: str) -> str:
    """macOS writes a name's accents apart from their letters."""
    return unicodedata.normalize("NFC", name).lower()


def _other_spellings(file_name: str) -> list[str]:
    """What a path in a labelling tool's storage, or a URL, may stand for. Such a path is made absolute."""
    given = picture_path(file_name).as_posix()
    path = given.partition("?d=")[2].partition("&")[0] if "?d=" in given else given.partition("?")[0]
    root = "/" if _ELSEWHERE.search(given) else ""
    spellings = [root + picture_path(one).as_posix().lstrip(root) for one in (path, unquote(path))]
    spellings += [_UPLOAD_PREFIX.sub("", one) for one in spellings]
    return [one for one in dict.fromkeys(spellings) if one != given]
