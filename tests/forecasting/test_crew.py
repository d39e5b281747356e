import threading
from concurrent.futures import CancelledError
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import forecasting
from forecasting.crew import Crew, side_by_side, stop_if_abandoned
from forecasting.errors import InputError
from forecasting.kinds import contest_for
from forecasting.models.neural import network
from forecasting.store.exchange import Exchange, unpacked
from tests.support import cut_future, poisson_table, problem_of, random_walks, tried

FIELD = "tsb,rnn,transformer,informer,lightgbm,ensemble"


class Travelling(Crew):
    """Every job and result goes the way that it would to a cluster."""

    def __init__(self, folder):
        self.exchange = Exchange(str(folder))

    def train(self, jobs):
        return self.by_shard("", jobs.values())

    def by_shard(self, stage, jobs):
        return (unpacked(Exchange.returned(unpacked(self.exchange.packed(job))())) for job in jobs)


def assert_same(one, other, *tables):
    for table in tables:
        pd.testing.assert_frame_equal(
            *(getattr(night, table).drop(columns="fit_seconds", errors="ignore") for night in (one, other))
        )


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch):
    nights, before = [], torch.get_num_threads()
    for cores in (1, 4):
        monkeypatch.setattr("forecasting.crew.threads", lambda cores=cores: cores)
        nights.append(forecasting.run(poisson_table(), models=FIELD))
    assert_same(*nights, "forecasts", "metrics", "orders")
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("kind", ["sales", "prices"])
def test_results_do_not_change_on_the_way_to_a_cluster(tmp_path, kind):
    sales = cut_future(poisson_table(price=np.linspace(1, 2, 140), in_stock=np.arange(140) % 9 > 0), 28, "price")
    nights = []
    for crew in (Crew(), Travelling(tmp_path)):
        source = sales if kind == "sales" else [random_walks(2, 150)]
        contest = contest_for(problem_of(*source, kind=kind, models="naive,mlp,lightgbm,ensemble"))
        contest.crew = crew
        tried(contest, *contest.problem.models)
        nights.append(contest.conclude())
    assert not nights[1].failures and {path.suffix for path in tmp_path.iterdir()} == {".parquet"}
    assert_same(*nights, "forecasts", "metrics", *["orders", "costs"] * (kind == "sales"))


def test_jobs_that_no_one_waits_for_stop(monkeypatch):
    monkeypatch.setattr("forecasting.crew.threads", lambda: 2)
    started, stopped = threading.Event(), []

    def endless():
        started.set()
        with pytest.raises(CancelledError):
            for _ in range(6_000):
                stop_if_abandoned()
                threading.Event().wait(0.01)
        stopped.append(True)

    with pytest.raises(ValueError, match="year 0"):
        list(side_by_side([lambda: started.wait() and date(0, 1, 1), endless]))
    assert stopped


def test_networks_train_and_forecast_in_mixed_precision(monkeypatch):
    """As on a GPU, but with the processor's bfloat16."""
    run = partial(forecasting.run, poisson_table(length=90), models="mlp,rnn,transformer,informer", horizon=14)
    exact = run().metrics
    monkeypatch.setattr(network, "mixed_precision", lambda device: torch.autocast("cpu", torch.bfloat16))
    mixed = run().metrics
    assert mixed["wql"].tolist() == pytest.approx(exact["wql"].tolist(), rel=0.03) and not mixed["mse"].equals(
        exact["mse"]
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_cuda_is_refused_where_there_is_none():
    with pytest.raises(InputError, match="finds no CUDA device"):
        forecasting.run(poisson_table(), device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_weights_from_a_gpu_forecast_alike_on_a_cpu(tmp_path):
    night = forecasting.run(poisson_table(), models="lstm")
    assert night.trials[0].parameters["device"] == "cuda"
    night.model.save(tmp_path)
    panel = problem_of(poisson_table(), device="cpu").panel
    loaded = type(night.model).load(tmp_path)
    assert loaded.device.type == "cpu"
    np.testing.assert_allclose(loaded.predict(panel, np.array([panel.length])).mean, night.forecast.mean, rtol=0.03)
