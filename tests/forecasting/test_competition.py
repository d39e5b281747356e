import numpy as np
import pytest

import forecasting
from forecasting.competition import Competition
from forecasting.errors import NoModelError
from forecasting.evaluation.tuning import Tuning, tune
from forecasting.models.baselines import Tsb
from forecasting.models.registry import DEFAULT_FIELD
from forecasting.settings import Settings
from tests.support import poisson_table, problem_of, tried


def test_the_default_field_is_every_model_but_chronos_and_the_ensemble_comes_last():
    named = "naive seasonal_naive moving_average tsb mlp rnn lstm transformer informer lightgbm ensemble"
    assert Settings().models == Settings(models="ensemble").models == named.split() == list(DEFAULT_FIELD)
    assert Settings(models="ensemble,tsb,mlp").models == ["tsb", "mlp", "ensemble"]


def test_a_network_that_diverges_is_left_out_and_the_night_goes_on():
    competition = Competition(problem_of(poisson_table()))
    competition.use_tuning(Tuning({"mlp": {"learning_rate": 1e30}}, "2000-01-01"))
    tried(competition, "tsb", "mlp", "ensemble")
    night = competition.conclude()
    assert night.metrics["model"].tolist() == ["tsb", "ensemble"]
    assert "diverged" in night.failures["mlp"]


def test_a_champion_that_fails_at_the_last_step_gives_way(monkeypatch):
    update = Tsb.update

    def fail_on_all_the_data(self, past):
        update(self, past)
        if past.length == 140:
            self.widening *= np.nan

    assert forecasting.run(poisson_table(), models="tsb,naive").champion == "tsb"
    monkeypatch.setattr(Tsb, "update", fail_on_all_the_data)
    night = forecasting.run(poisson_table(), models="tsb,naive")
    assert (night.champion, list(night.failures)) == ("naive", ["tsb"])


def test_with_no_model_left_nothing_is_published():
    with (
        pytest.raises(NoModelError, match=r"lstm-week: .*lower --lags"),
        pytest.warns(RuntimeWarning, match="left out"),
    ):
        forecasting.run(poisson_table(), models="lstm-week", lags=500)


def test_a_search_that_saw_tonights_backtest_is_not_reused():
    competition = Competition(problem_of(poisson_table()))
    competition.use_tuning(Tuning({"mlp": {"width": 8}}, competition.problem.splits()["test"][0]))
    assert tried(competition, "mlp").training.parameters["width"] != 8
    assert "Not used" in competition.conclude().notes[0]


def test_a_search_starts_from_the_defaults_and_stops_when_its_time_is_up():
    tuning = tune(problem_of(poisson_table(), models="tsb,mlp,lightgbm", tune_seconds=1e-9))
    assert [(attempt.model, attempt.options["width"]) for attempt in tuning.attempts] == [("mlp", 64)]
    assert tuning.options == {"mlp": {}}
