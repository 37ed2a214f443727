from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from layoutloop.evaluator.calibration import calibrate, platt
from layoutloop.evaluator.comparisons import is_held_out
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.metrics.statistics import calibration_error
from layoutloop.params.training import TrainParams
from tests.builders import schedule
from tests.evaluator.test_evaluator import MARKS, label_of


def test_an_overconfident_score_is_calibrated_on_other_rows():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, 6000)
    qualified, stated = rng.random(6000) < expit(true), 4 * true + 1
    slope, shift = platt(stated[:2000], qualified[:2000])
    before, after = (
        calibration_error(expit(odds[2000:]), qualified[2000:]) for odds in (stated, slope * stated + shift)
    )
    assert after < 0.03 < 0.1 < before


def test_the_scaling_goes_into_the_head_and_labels_without_reasoning_train_it(generator, layouts, rubric):
    evaluator = new_evaluator(generator.vlm, [], MARKS)
    labels = [replace(label_of(str(row), layout, rubric), qualified=row % 2 == 0) for row, layout in enumerate(layouts)]
    train_evaluator(evaluator, labels, {}, TrainParams(**schedule(2, 4, "adamw", 0.01)))
    before = evaluator.log_odds(layouts)
    assert calibrate(evaluator, labels[:10]) is None
    line = calibrate(evaluator, labels)
    assert evaluator.score(layouts) == pytest.approx(expit(line["slope"] * before + line["shift"]), abs=1e-4)


def test_about_the_share_asked_for_is_held_out(layouts, rubric):
    label = label_of("a", layouts[0], rubric)
    assert np.mean([is_held_out(replace(label, sample_id=str(row)), 0.1) for row in range(2000)]) == pytest.approx(
        0.1, abs=0.02
    )
