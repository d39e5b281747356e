"""The real Chronos-2 code, with tiny random weights in a folder."""

import numpy as np
import pytest
import torch

import forecasting
from forecasting.models.base import Forecaster
from forecasting.models.forecast import LEVELS
from forecasting.models.registry import create_model
from tests.forecasting.evaluation.test_honesty import decided_by, two_worlds
from tests.support import long_table, poisson_table

chronos2 = pytest.importorskip("chronos.chronos2", reason="the chronos extra is not installed")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chronos")
    patches = dict.fromkeys(("input_patch_size", "input_patch_stride", "output_patch_size"), 16)
    forecasting_config = {
        **patches,
        "use_reg_token": True,
        "context_length": 1024,
        "quantiles": LEVELS.tolist(),
        "max_output_patches": 4,
    }
    config = chronos2.Chronos2CoreConfig(
        d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, chronos_config=forecasting_config
    )
    torch.manual_seed(0)
    chronos2.Chronos2Model(config).save_pretrained(folder)
    return str(folder)


def test_it_competes_from_a_folder_and_loads_again(tiny, tmp_path):
    night = forecasting.run(poisson_table(2).drop(range(135)), models="chronos", chronos_model=tiny)
    assert night.champion == "chronos" and (np.diff(night.forecast.quantiles) >= 0).all()
    night.model.save(tmp_path)
    again = Forecaster.load(tmp_path).predict(night.problem.panel, night.forecast.origins)
    np.testing.assert_array_equal(again.mean, night.forecast.mean)


def test_it_sees_nothing_after_its_origin(tiny):
    *worlds, origin = two_worlds("MS", 1)
    np.testing.assert_equal(*(decided_by(origin, world, create_model("chronos", 3, model=tiny))[0] for world in worlds))


@pytest.mark.slow
def test_the_pretrained_weights_find_a_weekly_rhythm():
    rhythm = np.resize([10, 10, 10, 10, 10, 40, 40], 140)
    night = forecasting.run(long_table(np.random.default_rng(0).poisson(rhythm, (2, 140))), models="chronos")
    assert night.forecast.mean[0, 0] == pytest.approx(rhythm[:28], rel=0.25)
