"""How fast a feed of photographs is: `python benchmarks/feeds.py STYLE --photos FOLDER...`, on Linux.

STYLE is a folder that house_ads.py wrote. No two rows share a photograph.

It times the whole command, start included. By default that is its wall time on one core and on two. With `--against`,
the `layoutloop` of another release, it is the CPU time on one core: of the ad, and of a brief with the same contents.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

OURS = Path(sys.executable).with_name("layoutloop")


def timed(program: Path, feed: Path, template: Path, cores: int) -> tuple[float, float, bytes]:
    """Wall seconds, CPU seconds and the listing. No worker's CPU time is counted, so that is true on one core."""
    chosen, out = sorted(os.sched_getaffinity(0))[:cores], feed.with_name(f"out-{time.monotonic_ns()}")
    started, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = ["taskset", "-c", ",".join(map(str, chosen)), program, "generate", feed, "--template", template]
    subprocess.run([*command, "--out", out], cwd=feed.parent, check=True, capture_output=True)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return time.monotonic() - started, used, (out / "layouts.jsonl").read_bytes()


def main(style: Path, photos: list[Path], rows: int, against: Path | None) -> None:
    with (style / "feed.csv").open(encoding="utf-8") as file:
        own = list(csv.DictReader(file))
    pictures = sorted(path.absolute() for folder in photos for path in folder.glob("*.jpg"))[:rows]
    assert len(pictures) == rows, "each row needs a photograph of its own"
    with TemporaryDirectory() as name:
        feed, brief, ad = Path(name, "feed.csv"), Path(name, "brief.json"), style.absolute() / "template.pptx"
        with feed.open("w", encoding="utf-8", newline="") as file:
            (writer := csv.DictWriter(file, own[0])).writeheader()
            writer.writerows(
                row | {"id": number, "photo": one} for number, (one, row) in enumerate(zip(pictures, cycle(own)))
            )
        if against is None:
            (one, _, first), (two, _, second) = (timed(OURS, feed, ad, cores) for cores in (1, 2))
            print(
                f"{rows} rows | one core {one:.1f} s | two {two:.1f} s | {one / two:.2f} times | same {first == second}"
            )
            return
        roles = [role for role in own[0] if role not in ("id", "photo")]
        texts = [{"label": "text", "role": one, "text": f"{{{one}}}", "optional": one != "headline"} for one in roles]
        logo = {"label": "logo", "image": str(style.absolute() / "logo.png")}
        canvas = {"width": 1080, "height": 1080, "image": "{photo}"}
        brief.write_text(json.dumps({"canvas": canvas, "elements": [logo, *texts]}))
        theirs = timed(against, feed, brief, 1)[1]
        print(f"their brief | {rows / theirs:.2f} rows a CPU-second")
        ours = timed(OURS, feed, ad, 1)[1]
        print(f"our ad | {rows / ours:.2f} rows a CPU-second | {theirs / ours:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", type=Path)
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    parser.add_argument("--rows", type=int, default=150)
    parser.add_argument("--against", type=Path)
    main(**vars(parser.parse_args()))
