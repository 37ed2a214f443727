import re
import sys
import tomllib
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.checkout import ROOT

STATED = re.compile(r"GPL|General Public|\bMPL|Mozilla|\bEPL|Eclipse|Artistic|CDDL|EUPL|SSPL|BUSL")
BUNDLED = re.compile(r"/lib(x26[45]|heif|de265|avcodec|quadmath|gfortran|gomp)\b[^/]*\.so")
# Only their notices tell of these.
LINKED_IN = {"lxml": ("LICENSES.txt", "**iconv**: LGPL"), "onnxruntime": ("ThirdPartyNotices.txt", "Eigen")}


def shipped():
    """The dependencies, and theirs, without the tools for development."""
    waiting = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    waiting, seen = [one for one in waiting if not one.marker or one.marker.evaluate()], set()
    while waiting:
        wanted = waiting.pop()
        for extra in ("", *wanted.extras):
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, distribution(wanted.name).requires or ())
                waiting += [one for one in needs if not one.marker or one.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def binds(name):
    package = distribution(name)
    if name in LINKED_IN:
        file, words = LINKED_IN[name]
        return any(words in path.read_text() for path in package.files if path.name == file)
    metadata = package.metadata
    stated = [metadata.get("License-Expression", ""), metadata.get("License", "").partition("\n")[0]]
    stated += [one for one in metadata.get_all("Classifier", []) if one.startswith("License")]
    return STATED.search(" ".join(stated)) or BUNDLED.search(package.read_text("RECORD") or "")


@pytest.mark.skipif(sys.platform != "linux", reason="the page is of Linux's wheels")
def test_the_page_lists_exactly_the_dependencies_whose_licences_bind():
    table = (ROOT / "docs/installing.md").read_text().partition("## Licences")[2]
    listed = {name for cell in re.findall(r"^\| (.+?) \|", table, re.MULTILINE) for name in re.findall("`(.+?)`", cell)}
    assert listed == set(filter(binds, shipped()))
