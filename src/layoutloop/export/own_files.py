"""Which files of a folder a command wrote. Only those are replaced: any other file in the way is kept."""

import hashlib
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock, Timeout

from layoutloop.errors import UserError

INDEX = ".layoutloop-index"
_LEDGER, _LOCK, _STAGING = ".layoutloop-written", ".layoutloop-lock", ".layoutloop-partial"


class CannotWrite(Exception):
    """Stops the command, since no later record would fare better. It is a `UserError` once it has left the folder."""


class Staged(NamedTuple):
    """A whole file, which one rename puts in its place."""

    path: Path
    name: str
    digest: str


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def other_names(path: Path) -> Iterator[Path]:
    return chain([path], (path.with_suffix(f".old{number}{path.suffix}") for number in count(1)))


def free_name(path: Path) -> Path:
    return next(name for name in other_names(path) if not os.path.lexists(name))


class OwnFiles:
    """Locks the folder. Its ledger has a line of digest, command and name for each file, written before the file."""

    def __init__(self, folder: Path, inputs: Collection[Path], command: str) -> None:
        self.folder, self.inputs, self.command = folder, inputs, command
        self.writers: dict[str, str] = {}  # the last command to write each name
        self._entries: dict[tuple[str, str, str], None] = {}
        self._numbers = count()

    def __enter__(self) -> Self:
        with self.writing(UserError), ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:  # the system frees the lock when its process ends, however that happens
                stack.enter_context(FileLock(self.folder / _LOCK, blocking=False))
            except Timeout:
                raise UserError(
                    f"another layoutloop command is writing to {self.folder}; wait for it to end, or choose another "
                    "folder"
                ) from None
            shutil.rmtree(self.folder / _STAGING, ignore_errors=True)
            (self.folder / _STAGING).mkdir()
            stack.callback(shutil.rmtree, self.folder / _STAGING, ignore_errors=True)
            ledger = self.folder / _LEDGER
            for line in ledger.read_text("utf-8", "ignore").splitlines() if ledger.is_file() else ():
                if len(words := line.split(" ", 2)) == 3:
                    self._remember(words[0], "generate" if words[1] == "sheet" else words[1], words[2])
            self._lock = stack.pop_all()
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        self._lock.close()
        if isinstance(failure, CannotWrite):
            raise UserError(str(failure)) from failure

    def digest(self, name: str) -> str | None:
        path = self.folder / name
        return digest_of(path.read_bytes()) if path.is_file() else None

    def is_own(self, name: str, digest: str | None, command: str | None = None) -> bool:
        """Whether that command, by default this one, wrote that content under that name."""
        return (digest, command or self.command, name) in self._entries and not (self.folder / name).is_symlink()

    def is_input(self, name: str) -> bool:
        return (self.folder / name).resolve() in self.inputs

    def require_writable(self, name: str) -> None:
        if self.is_input(name):
            raise UserError(f"{self.folder / name} is one of the inputs, and would be lost; choose another folder")

    def stage(self, name: str, content: bytes) -> Staged:
        """Takes all the room that the file needs, so that a full disk shows before anything has changed."""
        staged = Staged(self.folder / _STAGING / str(next(self._numbers)), name, digest_of(content))
        staged.path.write_bytes(content)
        (self.folder / name).parent.mkdir(exist_ok=True)
        with (self.folder / _LEDGER).open("a", encoding="utf-8") as ledger:  # its last line may be torn
            ledger.write(f"\n{staged.digest} {self.command} {name}\n")
        self._remember(staged.digest, self.command, name)
        return staged

    def put(self, staged: Staged) -> None:
        path, present = self.folder / staged.name, self.digest(staged.name)
        is_replaceable = present == staged.digest or self.is_own(staged.name, present) or staged.name == INDEX
        if path.is_symlink() or (path.exists() and not is_replaceable):
            self.set_aside(staged.name, "was made or edited by someone else or another command")
        staged.path.replace(path)

    def set_aside(self, name: str, cause: str) -> None:
        kept = (self.folder / name).rename(free_name(self.folder / name))
        print(f"{self.folder / name} {cause}, and is kept as {kept.name}", file=sys.stderr)

    def forget(self, kept: Collection[str]) -> None:
        """Drops what this command wrote and has since replaced, unless its digest is `kept`."""
        lines = [
            f"{digest} {command} {name}\n"
            for digest, command, name in self._entries
            if (digest in kept or command != self.command)
            and self.writers[name] == command
            and (self.folder / name).exists()
        ]
        (partial := self.folder / _STAGING / _LEDGER).write_text("".join(sorted(lines)), "utf-8")
        partial.replace(self.folder / _LEDGER)

    @contextmanager
    def writing(self, kind: type[Exception] = CannotWrite) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cure = "mend that and run again, or choose another folder"
            raise kind(f"cannot write to {self.folder}: {error.strerror}; {cure}") from error

    def _remember(self, digest: str, command: str, name: str) -> None:
        self._entries[digest, command, name] = None
        self.writers[name] = command
