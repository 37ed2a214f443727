"""How long a poster takes, cold and warm, and whether a long file of briefs needs more memory than a short one.

python benchmarks/designer.py WORKSPACE PHOTO... [--briefs 1000]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from measuring import measure

from layoutloop import Designer
from layoutloop.export.png import png

COMMAND = ("-c", "from layoutloop.cli.main import main; main()")
TEXTS = [{"label": "text", "text": text} for text in ("Spring sale", "Up to 40% off everything", "Shop now")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--briefs", type=int, default=1000)
    options = parser.parse_args()
    photos, workspace = [str(photo.absolute()) for photo in options.photos], options.workspace.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        generate = (*COMMAND, "generate", "--workspace", str(workspace), "--out", scratch)
        bare = measure(workspace, "-c", "import torch, transformers.modeling_utils").seconds
        helping = median(measure(workspace, *COMMAND, "--help").seconds for _ in range(3))
        texts = [word for text in TEXTS for word in ("--text", text["text"])]
        cold = measure(workspace, *generate, "--background", photos[0], "--size", "1080x1080", *texts).seconds
        print(
            f"--help: {helping:.2f} s; cold: {cold:.1f} s, {cold / bare:.2f} times the import of torch and transformers"
        )

        designer, times = Designer.load(workspace), []
        for photo in photos:  # each is new to it, so that its saliency counts
            started = time.perf_counter()
            png(
                designer.finish(
                    designer.generate({"canvas": {"image": photo, "width": 1080, "height": 1080}, "elements": TEXTS})
                )
            )
            times.append(time.perf_counter() - started)
        print(f"loaded: median {median(times[1:] or times):.2f} s, at most {max(times[1:] or times):.2f} s")

        peaks = {}
        for count in filter(None, (options.briefs // 10, options.briefs)):
            canvases = (
                {"image": photos[number * len(photos) // count], "width": 400 + number % 97, "height": 400}
                for number in range(count)
            )
            (briefs := Path(scratch, "briefs.jsonl")).write_text(
                "".join(json.dumps({"canvas": one, "elements": TEXTS}) + "\n" for one in canvases)
            )
            peaks[count] = measure(workspace, *generate, str(briefs), "--candidates", "2").gigabytes
        print(", ".join(f"{count} briefs: {peak:.2f} GB" for count, peak in peaks.items()))


if __name__ == "__main__":
    main()
