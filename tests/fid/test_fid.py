import numpy as np
import pytest

from layoutloop.diffusion.briefs import shuffled
from layoutloop.fid.network import FidNetwork
from layoutloop.fid.training import train_fid
from layoutloop.layout.records import Layout
from layoutloop.metrics.frechet import frechet_distance
from layoutloop.params.diffusion import FidParams
from tests.builders import BLANK, section


def test_fid_grows_with_disorder_and_ignores_the_order_of_elements(layouts, runtime, tmp_path):
    posters, rng = [layout for layout in layouts if layout.canvas.image is not None], np.random.default_rng(0)
    train_fid(posters, section(FidParams, "smoke"), runtime).save(tmp_path)
    network = FidNetwork.load(tmp_path)
    real = network.features(posters)

    def fid_at(noise):
        moved = [
            one.placed(one.elements, one.edges + np.tile(rng.normal(0, noise, (len(one.elements), 2)), 2))
            for one in posters
        ]
        return frechet_distance(real, network.features(moved))

    assert fid_at(0) == pytest.approx(0, abs=1e-4)
    assert fid_at(0.3) > 5 * fid_at(0.03)
    assert network.features([shuffled(layout, rng) for layout in posters]) == pytest.approx(real, abs=1e-5)
    assert np.isfinite(network.features([Layout(canvas=BLANK)])).all()
