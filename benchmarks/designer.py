"""How long a poster takes beside commit 52a33b4, cold and warm, and whether a long file of briefs needs more memory.

python benchmarks/designer.py WORKSPACE|starter PICTURE... [--briefs 1000]

A PNG file is taken for a product's cutout, and any other for a photograph. The two programs take turns on one core, so
that a busy machine slows both. The release runs with its own params and starter models.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from measuring import Usage, measure
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "52a33b4"
COLD_ROUNDS = 3
COPY = ("Spring sale", "Up to 40% off everything", "Shop now")
TEXTS = [{"id": f"text-{number}", "label": "text", "text": text} for number, text in enumerate(COPY)]

COMMAND = "from layoutloop.cli.main import main; main()"
# For each brief that it reads, it makes a PNG, and prints the seconds and the CPU seconds.
WORKER = """
import json, time
from layoutloop import Designer
from layoutloop.export.png import png
designer = Designer.load()
for line in sys.stdin:
    started, used = time.perf_counter(), time.process_time()
    png(designer.finish(designer.generate(json.loads(line))))
    print(json.dumps([time.perf_counter() - started, time.process_time() - used]), flush=True)
"""


@dataclass(frozen=True)
class Program:
    workspace: Path
    sources: Sequence[Path]

    def python(self, code: str) -> list[str]:
        return ["-c", f"import sys; sys.path[:0] = {list(map(str, self.sources))}\n{code}"]

    def generate(self, out: Path, *options: str) -> Usage:
        return measure(self.workspace, *self.python(COMMAND), "generate", "--out", str(out), *options)


def unpack(tree: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", tree], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def briefs_by_kind(pictures: Sequence[Path], logo: Path) -> dict[str, list[dict[str, Any]]]:
    photos, cutouts = ([str(one) for one in pictures if (one.suffix == ".png") == wanted] for wanted in (False, True))
    square = {"width": 1080, "height": 1080}
    advert = {
        "elements": [*TEXTS, {"id": "button", "label": "underlay"}, {"label": "logo", "image": str(logo)}],
        "relations": [{"subject": TEXTS[-1]["id"], "relation": "overlaps", "object": "button"}],
    }
    return {
        "three texts, 1080 x 1080": [{"canvas": square | {"image": one}, "elements": TEXTS} for one in photos],
        "with a button and a logo, 1200 x 628": [
            {"canvas": {"width": 1200, "height": 628, "image": one}, **advert} for one in photos
        ],
        "three texts and a cutout, 1080 x 1080": [
            {"canvas": square, "elements": [*TEXTS, {"label": "product", "image": one}]} for one in cutouts
        ],
    }


def warm_times(programs: Sequence[Program], kinds: dict[str, list[dict[str, Any]]]) -> Iterator[tuple[str, np.ndarray]]:
    """By brief and by program: the seconds and the CPU seconds. Each photograph is new, so its saliency counts."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([sys.executable, *one.python(WORKER)], cwd=one.workspace, **pipes))
            for one in programs
        ]

        def timed(worker: subprocess.Popen, brief: dict[str, Any]) -> list[float]:
            print(json.dumps(brief), file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        for worker in workers:  # the first poster loads the models
            timed(worker, next(iter(kinds.values()))[-1])
        for kind, briefs in kinds.items():
            if briefs:
                yield kind, np.array([[timed(worker, brief) for worker in workers] for brief in briefs])


def cold_times(programs: Sequence[Program], photos: Sequence[Path], scratch: Path) -> np.ndarray:
    typed = [word for text in COPY for word in ("--text", text)]
    rounds = [
        [
            program.generate(scratch / f"cold-{number}", "--background", str(photo), "--size", "1080x1080", *typed)
            for number, program in enumerate(programs)
        ]
        for photo in photos[:COLD_ROUNDS]
    ]
    return np.array([[(usage.seconds, usage.cpu_seconds) for usage in one] for one in rounds])


def print_row(what: str, times: np.ndarray) -> None:
    (wall_before, before), (wall_now, now) = times.mean(axis=0)
    worst = (times[:, 1, 1] / times[:, 0, 1]).max()
    cells = (f"{value:.2f}" for value in (before, now, now / before, worst, wall_now / wall_before))
    print(what, len(times), *cells, sep=" | ")


def peak_gigabytes(program: Program, photos: Sequence[Path], count: int, scratch: Path) -> float:
    canvases = (
        {"image": str(photos[number * len(photos) // count]), "width": 400 + number % 97, "height": 400}
        for number in range(count)
    )
    briefs = scratch / "briefs.jsonl"
    briefs.write_text("".join(json.dumps({"canvas": one, "elements": TEXTS}) + "\n" for one in canvases))
    return program.generate(scratch / "many", str(briefs), "--candidates", "2").gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace")
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--briefs", type=int, default=1000, help="0 leaves out the memory")
    options = parser.parse_args()
    pictures = [one.absolute() for one in options.pictures]
    if len(photos := [one for one in pictures if one.suffix != ".png"]) < 2:
        parser.error("give at least two photographs, since a designer remembers the last one")
    # On a busy machine, the release's threads would spend CPU time waiting for each other.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        ours = Program(scratch if options.workspace == "starter" else Path(options.workspace), [ROOT / "src"])
        programs = [Program(scratch, [unpack(RELEASE, scratch / "release") / "src"]), ours]
        for source in (source for one in programs for source in one.sources):  # as an installation does
            compileall.compile_dir(source, quiet=1)
        Image.new("RGBA", (300, 100), "crimson").save(logo := scratch / "logo.png")

        print("what | posters | before, CPU s | now, CPU s | ratio | worst poster's | ratio by the clock")
        for kind, times in warm_times(programs, briefs_by_kind(pictures, logo)):
            print_row(f"loaded, {kind}", times)
        print_row("cold, three texts, 1080 x 1080", cold_times(programs, photos, scratch))
        helping = median(measure(scratch, *ours.python(COMMAND), "--help").cpu_seconds for _ in range(3))
        print(f"--help: {helping:.2f} CPU s")
        for count in filter(None, (options.briefs // 10, options.briefs)):
            print(f"{count} briefs: {peak_gigabytes(ours, photos, count, scratch):.2f} GB")


if __name__ == "__main__":
    main()
