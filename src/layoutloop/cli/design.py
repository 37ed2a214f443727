"""The options of `layoutloop generate`, `refine` and `score`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from layoutloop.cli.labels import Workspace
from layoutloop.errors import UserError
from layoutloop.models import LAYOUT_MODELS

app = typer.Typer(rich_markup_mode=None)

_FORMATS = ("png", "svg", "pptx")

Layouts = Annotated[Path, typer.Argument(metavar="LAYOUTS", help="A .json or .jsonl file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where layouts.jsonl and the posters go.")]
Export = Annotated[str, typer.Option(metavar="png,svg,pptx", help="The formats of the posters, or none.")]
Font = Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Tried before design.fonts in params.yaml.")]
Model = StrEnum("Model", {name: name for name in LAYOUT_MODELS})  # type: ignore[misc]


@app.command()
def generate(
    out: Out,
    briefs: Annotated[Path | None, typer.Argument(metavar="[BRIEFS]", help="A .json or .jsonl file.")] = None,
    background: Annotated[Path | None, typer.Option(metavar="PICTURE")] = None,
    saliency: Annotated[Path | None, typer.Option(metavar="MASK", help="White on the background's subject.")] = None,
    text: Annotated[list[str] | None, typer.Option(metavar="COPY", help="The first is the headline.")] = None,
    button: Annotated[list[str] | None, typer.Option(metavar="COPY", help="A text on an underlay.")] = None,
    logo: Annotated[list[Path] | None, typer.Option(metavar="PICTURE")] = None,
    product: Annotated[list[Path] | None, typer.Option(metavar="CUTOUT")] = None,
    size: Annotated[list[str] | None, typer.Option(metavar="WIDTHxHEIGHT", help="Repeat it for several.")] = None,
    domain: Annotated[str, typer.Option(metavar="NAME", help="Of the brief that these options give.")] = "poster",
    model: Annotated[Model | None, typer.Option(help="By default diffusion-aligned, or else diffusion.")] = None,
    candidates: Annotated[int | None, typer.Option(min=1, metavar="N", help="To draw and pick from.")] = None,
    keep: Annotated[int, typer.Option(min=1, metavar="K", help="Distinct options, with a contact sheet.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    raw: Annotated[bool, typer.Option("--raw", help="One plain sample: no repair, no ranking.")] = False,
    export: Export = "png",
    font: Font = None,
    workspace: Workspace = Path(),
) -> None:
    """Lay out the briefs of a file, or one given by the options, and finish them as posters."""
    from layoutloop.cli.batches import generate_all, records_in
    from layoutloop.cli.typed_briefs import Typed, typed_brief

    sizes, formats = list(dict.fromkeys(map(_size, size or ()))), _formats(export)
    contents = Typed(background, saliency, text or [], button or [], logo or [], product or [])
    if (briefs is None) != any(contents):
        raise UserError("give either a file of briefs, or options such as --background and --text, but not both")
    if raw and candidates is not None:
        raise UserError("--raw is one plain sample; leave out either --raw or --candidates")
    typed = None if briefs else typed_brief(contents, domain.strip().lower(), workspace)
    choices = {"model": model and model.value, "candidates": candidates, "seed": seed, "raw": raw}
    generate_all(records_in(briefs, typed), sizes, keep, choices, out, formats, workspace, font)


@app.command()
def refine(
    layouts: Layouts, out: Out, export: Export = "png", font: Font = None, workspace: Workspace = Path()
) -> None:
    """Tidy existing layouts."""
    from layoutloop.cli.batches import records_in, refine_all

    refine_all(records_in(layouts), out, _formats(export), workspace, font)


@app.command()
def score(
    layouts: Layouts,
    explain: Annotated[bool, typer.Option("--explain", help="Add the evaluator's reasoning.")] = False,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each layout's faults there.")] = None,
    workspace: Workspace = Path(),
) -> None:
    """Print each layout's reward, verdict and faults."""
    from layoutloop.cli.batches import records_in, score_all

    score_all(records_in(layouts), explain, draw, workspace)


def _size(typed: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*(\d{1,6})\s*[xX\u00d7*]\s*(\d{1,6})\s*", typed)) or not all(
        map(int, sides.groups())
    ):
        raise UserError(f"--size {typed}: write the width and the height in pixels, as in 1200x628")
    return int(sides[1]), int(sides[2])


def _formats(typed: str) -> list[str]:
    formats = [name for name in dict.fromkeys(re.findall(r"[^\s,.]+", typed.lower())) if name != "none"]
    if unknown := [name for name in formats if name not in _FORMATS]:
        raise UserError(f"--export: there is no format '{unknown[0]}'; choose among {', '.join(_FORMATS)} or none")
    return formats
