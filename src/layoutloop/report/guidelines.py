"""The annotators' guidelines: as Markdown from the table of faults, as a workspace's file, and as HTML."""

import hashlib
import mimetypes
import re
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt

from layoutloop.errors import UserError
from layoutloop.labeling.studio.forms import FORM
from layoutloop.layout.data_uris import data_uri
from layoutloop.layout.records import TASKS
from layoutloop.params.labels import RubricParams
from layoutloop.report.markdown import as_text
from layoutloop.rubric.table import criteria, in_key_order
from layoutloop.store.atomic import write_bytes, write_text

GUIDELINES = Path("annotation/guidelines.md")

_STAMP = "\n<!-- layoutloop keeps this file in step with rubric.faults, until you edit it. {} -->\n"
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_PICTURE = re.compile(r'<img src="([^"<> ]+)"[^<>]*>')
_STYLE = (
    ".guidelines{font-size:14px;line-height:1.4;white-space:normal}.guidelines h1{font-size:20px}"
    ".guidelines h2{font-size:17px;margin-top:16px}.guidelines p,.guidelines ul{margin:8px 0}"
    ".guidelines ul{list-style:disc;padding-left:20px}"
    ".guidelines td,.guidelines th{padding:3px 10px 3px 0;text-align:left}"
    ".guidelines .picture{display:inline-block;width:130px;height:175px;background:center/contain no-repeat}"
)
_OPENING = Path(__file__).with_name("templates") / "guidelines.md"
_GROUNDS = {
    "BFEF": "a blank canvas",
    "BFEC": "a blank canvas, if the boxes show their contents",
    "BCEF": "a background picture",
    "BCEC": "a background picture, if the boxes show their contents",
}


def _embedded(example: str) -> str:
    return data_uri((FORM.parent / example).read_bytes(), "image/svg+xml")


def _where(tasks: tuple[str, ...]) -> str:
    if set(tasks) == set(TASKS):
        return ""
    grounds = []
    for bare, filled in (("BFEF", "BFEC"), ("BCEF", "BCEC")):
        if bare in tasks:
            grounds.append(_GROUNDS[bare] + ("" if filled in tasks else ", if the boxes show no contents"))
        elif filled in tasks:
            grounds.append(_GROUNDS[filled])
    return f" Only on {'; or on '.join(grounds)}."


def guidelines(rubric: RubricParams, address_of: Callable[[str], str] = _embedded) -> str:
    """A fault that the team changed has no example, since ours may no longer show it."""

    def example(name: str) -> str:
        return f'<img src="{address_of(f"examples/{name}.svg")}" width="130" alt="{name}">'

    faults = in_key_order(criteria(rubric))
    rows = (
        f"| {'' if one.name in rubric.faults else example(one.name)} "
        f"| **{one.key.upper()} {as_text(one.title)}.** {as_text(one.guideline)}{_where(one.tasks)} |\n"
        for one in faults
    )
    keys = ", ".join(one.key.upper() for one in faults)
    return _stamped(_OPENING.read_text(encoding="utf-8").format(keys=keys, sound=example("qualified")) + "".join(rows))


def _stamped(text: str) -> str:
    return text + _STAMP.format(hashlib.sha256(text.encode()).hexdigest()[:8])


def write_guidelines(workspace: Path, rubric: RubricParams) -> None:
    """A file that the team has edited stays as it is: its last line then no longer has the digest of the rest.

    So does a folder of that name that is the team's own, such as a data set's.
    """
    path, wanted = workspace / GUIDELINES, guidelines(rubric, str)
    if path.exists():
        present = path.read_text(encoding="utf-8", errors="replace")
        if present != _stamped(present[: -len(_stamped(""))]):
            return
        if present != wanted:
            write_text(path, wanted)
    elif path.parent.is_file() or any(one.name != "examples" for one in path.parent.glob("[!.]*")):
        return
    else:
        write_text(path, wanted)
    for example in (FORM.parent / "examples").glob("*.svg"):
        if not (copy := path.parent / "examples" / example.name).exists():
            write_bytes(copy, example.read_bytes())


def guidelines_html(workspace: Path, rubric: RubricParams) -> str:
    """Of the workspace's file. Any HTML in it but a picture stays text, and pictures come only from its own folder.

    Label Studio strips a `data:` address from an `img`, so the pictures travel in the style sheet.
    """
    path, rules = workspace / GUIDELINES, [_STYLE]
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else guidelines(rubric)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not in UTF-8; save it as that") from None

    def picture(_renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        if not (address := _embedded_from(path.parent, unquote(tokens[index].attrs["src"]))):
            return escape(tokens[index].content, quote=False)
        rules.append(f".guidelines .picture-{len(rules)}{{background-image:url({address})}}")
        return f'<span class="picture picture-{len(rules) - 1}"></span>'

    markdown = MarkdownIt("js-default")
    markdown.validateLink = lambda url: not url.lower().startswith(("javascript:", "vbscript:"))  # type: ignore[method-assign]
    markdown.add_render_rule("image", picture)
    body = markdown.render(_PICTURE.sub(r"![](\1)", _COMMENT.sub("", text)))
    return f'<style>{"".join(rules)}</style><div class="guidelines">{body}</div>'


def _embedded_from(folder: Path, address: str) -> str | None:
    if re.fullmatch(r"data:image/[\w+]+;base64,[\w+/=]+", address):
        return address
    file, kind = (folder / address).resolve(), mimetypes.guess_type(address)[0] or ""
    if kind.startswith("image/") and file.is_relative_to(folder.resolve()) and file.is_file():
        return data_uri(file.read_bytes(), kind)
    return None
