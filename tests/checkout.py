"""The project's source, as it is or as it was at a commit. On PYTHONPATH, a copy stands in for the installed one."""

import compileall
import shutil
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

_PACKAGED = ("src", "tasks", "flows", "annotation", "pyproject.toml", "README.md", "dvc.yaml", "params.yaml")


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True).stdout


def copy_of_source(folder):
    folder.mkdir()
    for name in _PACKAGED:
        if (ROOT / name).is_file():
            shutil.copy(ROOT / name, folder)
        else:
            unwanted = shutil.ignore_patterns("__pycache__", "*.egg-info")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=unwanted)
    return folder


def source_at(commit, folder):
    with tarfile.open(fileobj=BytesIO(git("archive", commit, *_PACKAGED))) as archive:
        archive.extractall(folder)
    compileall.compile_dir(folder, quiet=1)  # or PYTHONDONTWRITEBYTECODE would have each command do it
    return folder


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")
