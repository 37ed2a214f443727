"""Times the commands on a small and a large input: `python benchmarks/commands.py WORKSPACE [NAME...]`.

WORKSPACE has had a run, and is only read. The other commands use the starter models, on synthetic pages and adverts.
The figures are CPU time on one core. A further record costs the two inputs' difference over their records'. Beside it
stands the library's call on the large input: the model's or the evaluator's batch, or the metrics of layouts in memory.
`run`, `serve` and `labels sync` have benchmarks of their own.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from layoutloop import Designer
from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.export.bundles import bundle
from layoutloop.layout.records import Layout
from layoutloop.metrics.protocols import measure_set
from layoutloop.model_sets import TEMPLATE, ModelSet
from layoutloop.models import LAYOUT_MODELS
from layoutloop.params.data import SyntheticParams

COUNTS = {"documents": 1000, "adverts": 16}
# In each, {} is `small` or `large`.
COMMANDS = {
    "generate --raw, aligned": ("documents", "generate {}-briefs.jsonl --raw --model aligned --export none --out a{}"),
    "score": ("documents", "score {}.jsonl"),
    "metrics": ("documents", "metrics {}.jsonl --protocol uni-layout --reference {}.jsonl"),
    "convert": ("documents", "convert {}.jsonl --format jsonl"),
    "labels import": ("documents", "labels import {}.csv --layouts {}.jsonl --credit Nobody --workspace ../new"),
    "generate": ("adverts", "generate {}-briefs.jsonl --out g{}"),
    "refine": ("adverts", "refine {}.jsonl --out f{}"),
    "render": ("adverts", "render {}.jsonl --out r{}"),
}


def command_seconds(*words: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(["layoutloop", *words], capture_output=True, text=True)
    if done.returncode:
        print(f"{words[0]} failed: {done.stderr[-300:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def write_inputs(name: str) -> list[Layout]:
    source = SyntheticParams.load(TEMPLATE).synthetic[name].model_copy(update={"count": COUNTS[name]})
    drawn, folder = enumerate(synthesise(name, source)), Path(name)
    layouts = [sample.layout.model_copy(update={"id": f"{name}-{row}"}) for row, sample in drawn]
    made = bundle(folder, [(one, None) for one in layouts], ())
    (folder / "pictures").mkdir(parents=True)
    for path, content in made.files.items():
        (folder / path).write_bytes(content)
    for size, lines in (("small", made.lines[:1]), ("large", made.lines)):
        records = list(map(json.loads, lines))
        (folder / f"{size}.jsonl").write_text("\n".join(lines))
        (folder / f"{size}.csv").write_text("id,qualified\n" + "".join(f"{one['id']},yes\n" for one in records))
        for element in (element for record in records for element in record["elements"]):
            for key in ("box", "style", "guide"):
                element.pop(key, None)
        (folder / f"{size}-briefs.jsonl").write_text("\n".join(map(json.dumps, records)))
    return layouts


def library_calls(pages: list[Layout]) -> dict[str, Callable[[], object]]:
    designer, entry, briefs = Designer.load(), LAYOUT_MODELS["aligned"], [one.brief() for one in pages]
    model = entry.kind.load(ModelSet.at(Path()).folder(entry.folder), designer.runtime)
    evaluator = designer.scorer.evaluator
    return {
        "generate --raw, aligned": lambda: model.generate(briefs, designer.params.temperature, 0),
        "score": lambda: evaluator.score(pages),
        "metrics": lambda: measure_set(pages, "uni-layout", pages),
    }


def main(workspace: Path, names: list[str]) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    library = library_calls(write_inputs("documents"))
    write_inputs("adverts")
    print("command | one record, s | large input, s | a further record, ms | the library, ms")
    there = ("--workspace", str(workspace))
    for words in (("--help",), ("init", "new"), ("status", *there), ("export", "--out", "models", *there)):
        print(f"{words[0]} | {command_seconds(*words):.2f}", flush=True)
    for name in names or COMMANDS:
        source, words = COMMANDS[name]
        with chdir(source):
            small, large = (command_seconds(*words.replace("{}", size).split()) for size in ("small", "large"))
        row = f"{name} | {small:.2f} | {large:.2f} | {1000 * (large - small) / (COUNTS[source] - 1):.2f}"
        if name in library:
            started = time.process_time()
            library[name]()
            row += f" | {1000 * (time.process_time() - started) / COUNTS[source]:.2f}"
        print(row, flush=True)


if __name__ == "__main__":
    given = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(given, sys.argv[2:])
