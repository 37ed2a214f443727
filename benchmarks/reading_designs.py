"""Compares `render` of PowerPoint files with LibreOffice's picture of them, and guessed roles with the true ones.

    python benchmarks/reading_designs.py WORK --houses HOUSES --past-ads FOLDER --templates LIBREOFFICE_TEMPLATES

HOUSES is what house_ads.py wrote. WORK keeps LibreOffice's results, and gets each pair of pictures side by side.

- Pixels: both pictures are reduced to a quarter, and a pixel differs clearly if a channel differs by over 32 of 255.
  The baseline is a blank slide in the commonest colour of LibreOffice's picture.
- Line breaks: a text has the same if each of its lines has the characters of a line in LibreOffice's PDF.
- Roles: every shape has PowerPoint's default name and no alt text. A shape that is not read counts as wrong.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from house_ads import HOUSES
from PIL import Image
from pptx import Presentation

CLEARLY, REDUCTION, AD_BAR, TEMPLATE_BAR = 32, 4, 0.03, 0.08
TITLE, SUBTITLE = "Spring collection arrives this week", "Free delivery on every order until Sunday"
PAST_ROLES = {"Badge": "price", "Legal": "small_print"}


def converted(paths: list[Path], suffix: str, work: Path) -> list[Path]:
    """By LibreOffice, in one call. A file that was converted before is not converted again."""
    (folder := work / "libreoffice").mkdir(exist_ok=True)
    copies = [folder / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}{path.suffix}" for path in paths]
    pairs = zip(paths, copies, strict=True)
    if new := [shutil.copyfile(path, copy) for path, copy in pairs if not copy.with_suffix(suffix).exists()]:
        profile = f"-env:UserInstallation={(work / 'profile').absolute().as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", suffix[1:], "--outdir", folder, *new]
        subprocess.run(command, check=True, capture_output=True)
    return [copy.with_suffix(suffix) for copy in copies]


def title_slides(templates: Path, work: Path) -> list[Path]:
    """Each template's first slide, with copy in its first two placeholders."""
    paths = sorted(templates.glob("*.otp"))
    (folder := work / "title-slides").mkdir(exist_ok=True)
    for path, saved in zip(paths, converted(paths, ".pptx", work), strict=True):
        if not (folder / f"{path.stem}.pptx").exists():
            deck: Any = Presentation(str(saved))
            for other in list(deck.slides._sldIdLst)[1:]:
                deck.part.drop_rel(other.rId)
                deck.slides._sldIdLst.remove(other)
            for shape, copy in zip(deck.slides[0].placeholders, (TITLE, SUBTITLE), strict=False):
                paragraph = shape.text_frame.paragraphs[0]
                run = paragraph.runs[0] if paragraph.runs else paragraph.add_run()
                run.text = copy
                # Typed copy takes the look of the paragraph's end.
                if run._r.rPr is None and (ends := paragraph._p.xpath("a:endParaRPr")):
                    run._r.get_or_add_rPr().attrib.update(ends[0].attrib)
                    run._r.rPr.extend(ends[0])
            deck.save(folder / f"{path.stem}.pptx")
    return [folder / f"{path.stem}.pptx" for path in paths]


def _characters(line: str) -> str:
    """In no order, since a PDF has right-to-left text in the order of the eye."""
    return "".join(sorted(one for one in unicodedata.normalize("NFKC", line).casefold() if one.isalnum()))


def _share_differing(first: Any, second: Any) -> float:
    return float((np.abs(np.asarray(first, dtype=int) - np.asarray(second)).max(axis=-1) > CLEARLY).mean())


def compare(name: str, paths: list[Path], bar: float, work: Path) -> None:
    from layoutloop.export.drawing import draw
    from layoutloop.export.png import render
    from layoutloop.layered.files import read_designs

    shares, blanks, same = [], [], []
    (folder := work / name).mkdir(exist_ok=True)
    for path, pdf in zip(paths, converted(paths, ".pdf", work), strict=True):
        (design,) = read_designs(path)
        ours = render(poster := draw(design.layout))
        if not pdf.with_suffix(".ppm").exists():
            size = ["-scale-to-x", str(ours.width), "-scale-to-y", str(ours.height)]
            subprocess.run(["pdftoppm", "-singlefile", *size, pdf, pdf.with_suffix("")], check=True)
            subprocess.run(["pdftotext", "-raw", pdf], check=True)
        theirs = Image.open(pdf.with_suffix(".ppm"))
        small = theirs.reduce(REDUCTION)
        shares.append(_share_differing(ours.reduce(REDUCTION), small))
        blanks.append(_share_differing(small, max(small.getcolors(small.width * small.height))[1]))
        lines = set(map(_characters, ["", *pdf.with_suffix(".txt").read_text().splitlines()]))
        other = [text.name for text in poster.texts if any(_characters(one.text) not in lines for one in text.lines)]
        same += [text.name not in other for text in poster.texts]
        Image.fromarray(np.hstack([theirs.reduce(2), ours.reduce(2)])).save(folder / f"{path.stem}.jpg")
        if shares[-1] > bar or other:
            print(f"  {path.stem}: {shares[-1]:.1%}; other breaks: {other}; {' '.join(design.remarks)}")
    print(
        f"{name}: {sum(share <= bar for share in shares)} of {len(paths)} within {bar:.0%}, median "
        f"{np.median(shares):.2%}, worst {max(shares):.2%} (a blank slide: {sum(one <= bar for one in blanks)} within, "
        f"median {np.median(blanks):.1%}); the same line breaks in {sum(same)} of {len(same)} texts"
    )


def count_roles(name: str, truths: dict[Path, dict[str, str]]) -> None:
    from layoutloop.layered.files import read_designs

    pairs = Counter[tuple[str, str | None]]()
    for path, truth in truths.items():
        guessed = {one.id: one.role for one in read_designs(path)[0].layout.elements}
        pairs.update((role, guessed.get(shape)) for shape, role in truth.items())
    wrong = {f"{true} as {guess}": count for (true, guess), count in pairs.items() if true != guess}
    print(f"{name}: {pairs.total() - sum(wrong.values())} of {pairs.total()} roles right", wrong or "")


def unnamed(paths: list[Path], work: Path) -> dict[Path, dict[str, str]]:
    """Copies of ads whose shapes were named for their roles, with those roles."""
    (folder := work / "unnamed").mkdir(exist_ok=True)
    truths: dict[Path, dict[str, str]] = {}
    for path in paths:
        deck: Any = Presentation(str(path))
        truth = truths[folder / path.name] = {}
        for number, shape in enumerate(deck.slides[0].shapes, start=1):
            role = PAST_ROLES.get(shape.name, shape.name.lower())
            shape.name = f"{'TextBox' if shape.has_text_frame else 'Picture'} {number}"
            shape.element.xpath("*/p:cNvPr")[0].attrib.pop("descr", None)
            truth[shape.name] = role
        deck.save(folder / path.name)
    return truths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--houses", type=Path)
    parser.add_argument("--splits", nargs="+", default=["dev", "held-out"])
    parser.add_argument("--past-ads", type=Path)
    parser.add_argument("--templates", type=Path, help="LibreOffice's share/template/common/presnt")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if options.past_ads:
        compare("past-ads", paths := sorted(options.past_ads.glob("*.pptx")), AD_BAR, options.work)
        count_roles("past-ads", unnamed(paths, options.work))
    for split in options.splits if options.houses else ():
        truths = {
            file.parent / "ads" / f"{stem}.pptx": roles
            for file in sorted(options.houses.glob("*/roles.json"))
            if HOUSES[file.parent.name].split == split
            for stem, roles in json.loads(file.read_text()).items()
        }
        compare(split, list(truths), AD_BAR, options.work)
        count_roles(split, truths)
    if options.templates:
        compare("templates", title_slides(options.templates, options.work), TEMPLATE_BAR, options.work)


if __name__ == "__main__":
    main()
