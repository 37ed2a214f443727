"""The options of `layoutloop generate`, `refine`, `render` and `score`."""

import re
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layoutloop.cli.labels import Workspace
from layoutloop.errors import UserError
from layoutloop.models import LAYOUT_MODELS

if TYPE_CHECKING:
    from layoutloop.cli.jobs import Output, PosterSize

app = typer.Typer(rich_markup_mode=None)

_FORMATS = ("png", "jpeg", "webp", "svg", "pptx")
_SIZE = re.compile(r"(\d{1,6}(?:\.\d+)?)[x\u00d7*](\d{1,6}(?:\.\d+)?)(px|mm|cm|in)?")
_INCHES = {"mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1.0}
_PRINT_DPI = 300

Layouts = Annotated[Path, typer.Argument(metavar="LAYOUTS", help="A .json, .jsonl, .pptx or .psd file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where layouts.jsonl and the posters go.")]
Export = Annotated[str, typer.Option(metavar=",".join(_FORMATS), help="The formats of the posters, or none.")]
MaxKb = Annotated[int | None, typer.Option(min=1, metavar="N", help="Caps each PNG, JPEG and WebP file.")]
Fonts = Annotated[
    list[str] | None, typer.Option("--font", metavar="NAME|FILE", help="Of two, the first is the headline's.")
]
Kit = Annotated[Path | None, typer.Option("--brand", metavar="FILE", help="A brand kit, in YAML.")]
Model = StrEnum("Model", {name: name for name in (*LAYOUT_MODELS, "grid")})  # type: ignore[misc]


@app.command()
def generate(
    out: Out,
    briefs: Annotated[
        Path | None, typer.Argument(metavar="[BRIEFS]", help="A .json or .jsonl file, or a feed.")
    ] = None,
    template: Annotated[
        Path | None, typer.Option(metavar="AD|BRIEF", help="Filled in for each row of a CSV feed.")
    ] = None,
    background: Annotated[Path | None, typer.Option(metavar="PICTURE", help="It is cropped to each size.")] = None,
    saliency: Annotated[Path | None, typer.Option(metavar="MASK", help="White on the background's subject.")] = None,
    text: Annotated[list[str] | None, typer.Option(metavar="COPY", help="The first is the headline.")] = None,
    price: Annotated[list[str] | None, typer.Option(metavar="COPY", help="One, or one for each product.")] = None,
    button: Annotated[list[str] | None, typer.Option(metavar="COPY", help="A button's label.")] = None,
    small_print: Annotated[list[str] | None, typer.Option(metavar="COPY", help="Terms, dates and the like.")] = None,
    logo: Annotated[list[Path] | None, typer.Option(metavar="PICTURE", help="A bitmap or an SVG file.")] = None,
    product: Annotated[list[Path] | None, typer.Option(metavar="CUTOUT", help="A picture with transparency.")] = None,
    size: Annotated[list[str] | None, typer.Option(metavar="WxH[mm|in]", help="Repeat it for several.")] = None,
    dpi: Annotated[int | None, typer.Option(min=10, max=2400, metavar="N", help="300 for a size in mm or in.")] = None,
    domain: Annotated[str, typer.Option(metavar="NAME", help="Of the brief that these options give.")] = "poster",
    like: Annotated[Path | None, typer.Option(metavar="AD|LAYOUTS", help="An ad to adapt, or earlier results.")] = None,
    model: Annotated[Model | None, typer.Option(help="By default, the one that the run recommends.")] = None,
    candidates: Annotated[int | None, typer.Option(min=1, metavar="N", help="How many layouts to sample.")] = None,
    keep: Annotated[int, typer.Option(min=1, metavar="K", help="Distinct options, with a contact sheet.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another seed samples other layouts.")] = 0,
    raw: Annotated[bool, typer.Option("--raw", help="One plain sample: no repair, no ranking.")] = False,
    fetch: Annotated[bool, typer.Option("--fetch", help="Download pictures that are given as addresses.")] = False,
    export: Export = "png",
    max_kb: MaxKb = None,
    fonts: Fonts = None,
    brand: Kit = None,
    workspace: Workspace = Path(),
) -> None:
    """Make posters. The briefs come from a file or a feed, or one comes from the options."""
    from layoutloop.cli.workers import start_early

    start_early(briefs, template)

    from layoutloop.adapting.template import read_ad
    from layoutloop.cli.batches import Setup, generate_all
    from layoutloop.cli.records import at_size_of, records_in, typed_records
    from layoutloop.cli.typed_briefs import Typed, typed_brief, typed_contents
    from layoutloop.feeds.ads import ad_and_feed, is_design
    from layoutloop.feeds.feed import Feed

    sizes, output = list(dict.fromkeys(_size(one, dpi) for one in size or ())), _output(out, export, max_kb)
    copy = (text or [], button or [], logo or [], product or [], price or [], small_print or [])
    is_typed, fonts = any(contents := Typed(background, saliency, *copy)), fonts or []
    if (briefs and is_typed) or not (briefs or is_typed or like):
        raise UserError("give either a file of briefs, or options such as --background and --text, but not both")
    if (template is not None) != (briefs is not None and briefs.suffix.lower() in (".csv", ".tsv", ".txt")):
        raise UserError("a CSV feed and --template go together, as in `generate FEED.csv --template AD.pptx`")
    if raw and (candidates is not None or like is not None):
        raise UserError("--raw is one plain sample; leave out either --raw, or --candidates and --like")
    ad, remarks, feed = None, list[str](), None
    if briefs and template and is_design(template):
        ad, remarks, feed = ad_and_feed(briefs, template, fonts)
    elif briefs and template:
        feed = Feed.load(briefs, template)
    # With a brief, a listing holds the earlier results of that brief.
    if like and not ad and (not (briefs or is_typed) or (like.suffix.lower() != ".jsonl" and is_design(like))):
        (ad, remarks), template, like = read_ad(like, fonts), like, None
    if ad and (like or raw or model or candidates or keep > 1):
        raise UserError(
            f"{template} decides the design; leave out --model, --candidates, --keep, --raw and a second ad"
        )
    for remark in remarks:
        print(remark, file=sys.stderr)
    if briefs:
        records = records_in(briefs, feed)
    elif ad:
        records = typed_records({"id": "poster" if is_typed else ad.id, **typed_contents(contents)})
    else:
        records = typed_records(typed_brief(contents, domain.strip().lower(), workspace))
    if ad and template:
        records = replace(at_size_of(ad, records), inputs=(*records.inputs, template))
    choices = {"model": model and model.value, "candidates": candidates, "seed": seed, "raw": raw}
    generate_all(records, sizes, dpi, keep, choices, like, output, Setup(workspace, fonts, brand, ad), fetch=fetch)


@app.command()
def refine(
    layouts: Layouts,
    out: Out,
    export: Export = "png",
    max_kb: MaxKb = None,
    fonts: Fonts = None,
    brand: Kit = None,
    workspace: Workspace = Path(),
) -> None:
    """Tidy existing layouts."""
    from layoutloop.cli.batches import Setup, refine_all
    from layoutloop.cli.records import records_in

    refine_all(records_in(layouts), _output(out, export, max_kb), Setup(workspace, fonts or (), brand))


@app.command()
def render(
    layouts: Layouts,
    out: Out,
    export: Export = "png",
    max_kb: MaxKb = None,
    fonts: Fonts = None,
    brand: Kit = None,
    workspace: Workspace = Path(),
) -> None:
    """Draw designs as they are. Only styles that are missing are filled in."""
    from layoutloop.cli.batches import Setup, render_all
    from layoutloop.cli.records import records_in

    render_all(records_in(layouts), _output(out, export, max_kb), Setup(workspace, fonts or (), brand))


@app.command()
def score(
    layouts: Annotated[
        Path, typer.Argument(metavar="LAYOUTS", help="Their file; or a flat picture, or a folder of such.")
    ],
    explain: Annotated[bool, typer.Option("--explain", help="Add the reasons, in four steps.")] = False,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each poster's faults there.")] = None,
    fonts: Fonts = None,
    brand: Kit = None,
    workspace: Workspace = Path(),
) -> None:
    """Print each layout's reward, verdict and faults."""
    from layoutloop.cli.batches import Setup, score_all
    from layoutloop.cli.records import records_to_score

    score_all(records_to_score(layouts), explain, draw, Setup(workspace, fonts or (), brand))


def _size(typed: str, dpi: int | None) -> "PosterSize":
    from layoutloop.cli.jobs import PosterSize

    found = _SIZE.fullmatch("".join(typed.lower().split()))
    unit = found[3] if found and found[3] in _INCHES else ""
    if not found or not all(float(side) and (unit or side.isdigit()) for side in found.groups()[:2]):
        raise UserError(f"--size {typed}: write the width and the height, as in 1200x628 or 210x297mm")
    own_dpi, (width, height) = (dpi or _PRINT_DPI) if unit else None, map(float, found.groups()[:2])
    scale = own_dpi * _INCHES[unit] if own_dpi else 1
    return PosterSize(
        f"{width:g}x{height:g}{unit}", (max(round(scale * width), 1), max(round(scale * height), 1)), own_dpi
    )


def _output(out: Path, typed: str, max_kb: int | None) -> "Output":
    from layoutloop.cli.jobs import Output

    names = ("jpeg" if name == "jpg" else name for name in re.findall(r"[^\s,.]+", typed.lower()))
    formats = [name for name in dict.fromkeys(names) if name != "none"]
    if unknown := [name for name in formats if name not in _FORMATS]:
        raise UserError(f"--export: there is no format '{unknown[0]}'; choose among {', '.join(_FORMATS)} or none")
    return Output(out, formats, max_kb and 1000 * max_kb)
