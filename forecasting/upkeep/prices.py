"""Upkeep for prices. Forecasts are stored over the last close, so that a split leaves them valid."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forecasting.crew import Crew, Job
from forecasting.evaluation.trial import Fit, forecasts_of, timed_refresh
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast
from forecasting.prices.backtest import PriceBacktest
from forecasting.prices.night import PriceCompetition
from forecasting.prices.panel import PricePanel
from forecasting.prices.problem import PriceProblem
from forecasting.prices.verdict import LEAST_SKILL, diebold_mariano
from forecasting.upkeep.keeper import CONFIDENCE, Keeper
from forecasting.upkeep.memory import Memory, Piece, join_pieces

DAYS_KEPT, CELLS_KEPT = 250, 300_000


class PriceKeeper(Keeper):
    panel: PricePanel

    def __init__(self, problem: PriceProblem) -> None:
        self.problem, self.panel = problem, problem.whole

    @property
    def signature(self) -> dict[str, Any]:
        return {"calendar": [self.panel.frequency.unit]}

    def periods_since(self, day: str | np.datetime64) -> int:
        return int((self.panel.days > np.datetime64(day)).sum(axis=1).max())

    def marks(self, until: pd.Series | None = None) -> pd.DataFrame:
        panel, ids = self.panel, pd.Index(self.panel.ids, dtype=str)
        days = panel.days[:, -1] if until is None else until.reindex(ids).to_numpy("datetime64[D]")
        digests = [
            zlib.crc32(closes[known]) for closes, known in zip(panel.y, panel.days <= days[:, None], strict=True)
        ]
        return pd.DataFrame({"last_day": days, "digest": digests, "recent": np.nan}, ids)

    def resume(self, memory: Memory, learns: bool) -> PriceCompetition | None:
        stored, periods = memory.extended_backtest(self.panel.ids, self.last_day), memory.card.periods
        if len(stored.ids) < len(memory.backtest.ids) / 2:
            return None
        panel, test_start = PricePanel.lined_up(self.problem.history.bars, np.datetime64(periods["first_test_day"]))
        start = max(1, test_start - periods["validation"])
        windows = replace(self.problem.windows, validation_start=start, test_start=test_start, end=panel.length)
        backtest = StoredPriceBacktest(self.panel, stored, memory, learns)
        return PriceCompetition(replace(self.problem, panel=panel, windows=windows), backtest)

    def record(self, night: Any) -> tuple[dict[str, Any], Piece, Piece | None]:
        problem, windows = night.problem, night.problem.windows
        periods = {
            "first_test_day": problem.splits()["test"][0],
            "validation": windows.test_start - windows.validation_start,
        }
        return periods, _piece(problem.panel, {trial.name: trial.forecast for trial in night.trials}), None

    def look_ahead(self, night: Any, models: dict[str, Forecaster], earlier: list[Piece]) -> list[Piece]:
        kept = [piece for piece in earlier if 0 < self.periods_since(piece.last_day) <= DAYS_KEPT]
        spacing = 1 + DAYS_KEPT * night.forecast.mean.size // CELLS_KEPT
        if kept and self.periods_since(kept[-1].last_day) < spacing:
            return kept
        origin = np.array([self.panel.length])
        return [*kept, _piece(self.panel, forecasts_of(models, self.panel, origin))]

    def challenge(self, memory: Memory, ahead: list[Piece]) -> tuple[str, str] | None:
        stored, champion = join_pieces(ahead, self.panel.ids), memory.champion
        if champion not in stored.forecasts or not len(stored.ids):
            return None
        backtest = StoredPriceBacktest(self.panel, stored, memory, learns=False)
        losses = {name: backtest.losses(backtest.forecast_of(name)) for name in stored.forecasts}
        held = losses.pop(champion)
        p_values = {
            name: diebold_mariano((1 - LEAST_SKILL) * held - own, backtest.overlap) for name, own in losses.items()
        }
        if not (winners := [name for name, p in p_values.items() if p * len(losses) < 1 - CONFIDENCE]):
            return None
        best = min(winners, key=lambda name: losses[name].sum())
        gain, since = 1 - losses[best].sum() / held.sum(), ahead[0].last_day
        return best, f"its loss was {gain:.1%} lower than {champion}'s on the forecasts stored since {since}"


class StoredPriceBacktest(PriceBacktest):
    def __init__(self, whole: PricePanel, stored: Piece, memory: Memory, learns: bool) -> None:
        self.stored, self.card, self.training = stored, memory.card, whole.training_sample if learns else None
        panel = whole.select(pd.Index(whole.ids).get_indexer(stored.ids))
        launch = np.isnat(panel.days).sum(axis=1)
        places = np.stack(
            [
                start + np.searchsorted(own[start:], days, "right")
                for own, start, days in zip(panel.days, launch, stored.days, strict=True)
            ]
        )
        # A ticker with no new close was forecast twice from the same one.
        places[np.isnat(stored.days) | (np.diff(places, axis=1, prepend=-1) == 0)] = 0
        super().__init__(panel, places, next(iter(stored.forecasts.values())).horizon)

    def forecast_of(self, name: str) -> Forecast:
        return _times(self.stored.forecasts[name], self.last_close)

    def fitting(self, make: Callable[[], Forecaster], members: list[Fit]) -> Job[Fit]:
        return partial(timed_refresh, make, self.training, self.card.trials)

    def _forecasts(self, models: list[Forecaster], crew: Crew) -> list[Forecast | str]:
        return [self.forecast_of(model.name) for model in models]


def _piece(panel: PricePanel, forecasts: dict[str, Forecast]) -> Piece:
    origins = next(iter(forecasts.values())).origins
    per_close = 1 / panel.loss_units(origins)[..., None]
    return Piece(
        panel.ids, panel.days[:, origins - 1], {name: _times(one, per_close) for name, one in forecasts.items()}
    )


def _times(forecast: Forecast, factor: np.ndarray) -> Forecast:
    return replace(forecast, mean=forecast.mean * factor, quantiles=forecast.quantiles * factor[..., None])
