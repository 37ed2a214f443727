"""Files that DVC does not watch, which params.yaml therefore names by their content too."""

import hashlib
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.params.section import Group


class Pinned(Group):
    path: Path
    sha256: str | None = None

    def verify(self, key: str, names: tuple[str, ...] = ()) -> None:
        """`key` is its place in params.yaml. A folder stands for the files `names` in it, one after another."""
        digest = hashlib.sha256()
        for file in [self.path / name for name in names] or [self.path]:
            if not file.is_file():
                raise UserError(f"params.yaml: {key}.path: there is no file {file}; correct the path")
            digest.update(file.read_bytes())
        if digest.hexdigest() != self.sha256:
            cause = "is missing" if self.sha256 is None else f"is not that of {self.path}"
            raise UserError(f"params.yaml: {key}.sha256 {cause}; to use it as it is, write {digest.hexdigest()}")
