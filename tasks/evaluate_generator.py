"""Checks the unaligned generator, and keeps its answers at temperature 1 and at its best one."""

from layoutloop.datasets.selection import origins, pick_per_task
from layoutloop.params.generator import EvaluationParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_json
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage


def run() -> None:
    from layoutloop.evaluation.answers import answer, layouts_of
    from layoutloop.evaluation.generator import check_generator, pass_rates_by_temperature
    from layoutloop.generator.decoding import LayoutGenerator
    from layoutloop.training.runtime import Runtime

    params, rubric, runtime = EvaluationParams.load(), load_rubric(), Runtime.start(RuntimeParams.load())
    generator, seed = LayoutGenerator.load(paths.GENERATOR, runtime), runtime.seed
    calibration = pick_per_task(SAMPLES.read(paths.SAMPLES, split="calibration"), params.calibration_briefs, seed)
    rates = pass_rates_by_temperature(generator, layouts_of(calibration), params.temperatures, rubric, seed)
    best = max(rates, key=rates.__getitem__)
    held_out = list(pick_per_task(SAMPLES.read(paths.SAMPLES, split="test"), params.briefs, seed))
    with replacing_folder(paths.UNALIGNED_LAYOUTS) as folder:
        SAMPLES.write(folder / "held_out", held_out)
        answer(generator, held_out, 1.0, seed).write(folder / "temperature_1")
        answer(generator, held_out, best, seed).write(folder / "best_temperature")
    report = {
        "data": origins(held_out),
        **check_generator(generator, layouts_of(held_out), rubric, seed),
        "best_temperature": best,
        "calibration_pass_rates": [{"temperature": value, "pass_rate": rate} for value, rate in rates.items()],
    }
    write_json(paths.REPORTS / "generator_checks.json", report)


STAGE = Stage(
    name="evaluate_generator",
    description="Check the unaligned generator on held-out briefs.",
    version=1,
    run=run,
    inputs=[paths.SAMPLES, paths.GENERATOR, paths.CONVENTIONS],
    params=[*MODEL_RUNTIME, "rubric", "evaluate"],
    outputs=[paths.UNALIGNED_LAYOUTS],
    metrics=[paths.REPORTS / "generator_checks.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
