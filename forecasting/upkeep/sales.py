"""Upkeep for sales."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from forecasting.competition import Competition
from forecasting.crew import Crew, Job, attempt, side_by_side
from forecasting.data.lagged import values_ahead
from forecasting.data.panel import stable_sample
from forecasting.evaluation.backtest import Backtest, Trial
from forecasting.evaluation.metrics import decile_loss, error_sums, seasonal_naive_error, summarise
from forecasting.evaluation.rehearsal import Rehearsal
from forecasting.evaluation.significance import clearly_dearer
from forecasting.evaluation.trial import Fit, forecasts_of, timed_refresh
from forecasting.evaluation.windows import Windows
from forecasting.inventory.demand import Demand
from forecasting.inventory.policy import Policy
from forecasting.inventory.replay import Replay
from forecasting.models.base import Forecaster
from forecasting.models.forecast import Forecast
from forecasting.problem import Problem
from forecasting.upkeep.keeper import CONFIDENCE, Keeper
from forecasting.upkeep.memory import Memory, Piece, join_pieces

REVIEWS_KEPT, REVIEWS_NEEDED = 10, 4
LEAST_GAIN = 0.02
NEW_ITEMS_KEPT = 3_000


class SalesKeeper(Keeper):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.panel, self.terms = problem, problem.panel, problem.inventory.terms

    @property
    def signature(self) -> dict[str, Any]:
        terms = self.terms
        ratio = float(np.median(terms.holding_cost) / max(np.median(terms.stockout_cost), 1e-30))
        return {
            "calendar": [self.panel.frequency.unit, self.panel.calendar.week_ending],
            "lead time and review period": [int(terms.lead_time.max()), self._review_period],
            "costs": [self.problem.inventory.costs_given, f"{ratio:.2g}"],
        }

    def periods_since(self, day: str | np.datetime64) -> int:
        return self.panel.length - int(self._origins(np.asarray(day, "datetime64[D]")))

    def marks(self, until: pd.Series | None = None) -> pd.DataFrame:
        day = self.last_day if until is None else until.max().to_datetime64()
        past = self.panel.before(max(0, self.panel.length - self.periods_since(day)))
        start = zlib.crc32(f"{past.calendar.start} {past.length}".encode())
        digests = [start] * len(past)
        for values in (past.y, *past.known.values()):
            rows = (row for shard in past.shards(past.length) for row in np.nan_to_num(values[shard], nan=-1))
            digests = [zlib.crc32(row, digest) for row, digest in zip(rows, digests, strict=True)]
        recent = np.nansum(past.y[:, -past.frequency.average_window :], axis=1)
        return pd.DataFrame({"last_day": day, "digest": digests, "recent": recent}, pd.Index(past.ids, dtype=str))

    def resume(self, memory: Memory, learns: bool) -> Competition | None:
        stored = memory.extended_backtest(self.panel.ids, self.last_day)
        if memory.rehearsal is None or len(stored.ids) < len(memory.backtest.ids) / 2:
            return None
        windows = Windows(**{**memory.card.periods, "end": self.panel.length})
        backtest = StoredBacktest(self.problem, windows, self._placed(stored), memory, learns)
        notes = self.problem.notes
        if len(stored.ids) < len(self.panel):
            notes = [
                *notes,
                f"Until the next full training, metrics and costs are for {len(stored.ids):,} of the items.",
            ]
        return Competition(replace(self.problem, windows=windows, notes=notes), backtest)

    def record(self, night: Any) -> tuple[dict[str, Any], Piece, Piece | None]:
        rehearsal = night.champions_trial.rehearsal
        backtest = self._piece(rehearsal.items, {trial.name: trial.forecast for trial in night.trials})
        rehearsed = self._piece(rehearsal.items[rehearsal.tuned], {night.champion: rehearsal.forecast})
        return asdict(night.problem.windows), backtest, rehearsed

    def look_ahead(self, night: Any, models: dict[str, Forecaster], earlier: list[Piece]) -> list[Piece]:
        panel, windows, now = self.panel, night.problem.windows, self.panel.length
        reach = int(self.terms.lead_time.max()) + REVIEWS_KEPT * self._review_period
        reach = max(reach, now - windows.test_start)
        kept = [piece for piece in earlier if 0 < self.periods_since(piece.last_day) <= reach]
        # The simulation orders only on review days, and metrics are by the backtest's spacing.
        is_review = self.terms.reviews(windows.test_start, now + 1)[:, -1].any()
        is_due = not kept or is_review or self.periods_since(kept[-1].last_day) >= windows.spacing
        if not is_due and not any(self.periods_since(piece.last_day) == 0 for piece in earlier):
            return kept
        items = night.champions_trial.rehearsal.items
        items = np.union1d(items, stable_sample(panel.ids, NEW_ITEMS_KEPT if len(panel) <= 2 * len(items) else 0))
        past = panel if len(items) == len(panel) else panel.select(items)
        forecasts = forecasts_of(models, past, np.array([now]))
        return [*kept, self._piece(items, {**forecasts, night.champion: night.forecast.select(items)})]

    def challenge(self, memory: Memory, ahead: list[Piece]) -> tuple[str, str] | None:
        """Every model orders with the champion's policy, so that only the forecasts differ."""
        stored, champion = self._placed(join_pieces(ahead, self.panel.ids)), memory.champion
        if champion not in stored.forecasts or not len(stored.ids):
            return None
        items, origins = pd.Index(self.panel.ids).get_indexer(stored.ids), stored.forecasts[champion].origins
        panel, terms, start = self.panel.select(items), self.terms.select(items), int(origins[0])
        if panel.length - start < int(np.median(terms.lead_time)) + REVIEWS_NEEDED * self._review_period:
            return None
        actual = values_ahead(panel, origins, stored.forecasts[champion].horizon)
        replay, policy = Replay(Demand.of(panel, start), terms, start), Policy(**memory.card.trials[champion]["policy"])

        def losses(forecast: Forecast) -> tuple[np.ndarray, np.ndarray]:
            """In nearly independent samples, and in the order of time."""
            if self.problem.inventory.costs_given:
                costs = replay.costs(replay.ledger(replay.following(policy, forecast)))
                return costs.samples(terms), costs.by_period.sum(axis=0)[replay.counted.any(axis=0)]
            loss = np.nan_to_num(decile_loss(forecast, actual)).astype(np.float64)
            by_period = np.zeros((len(loss), panel.length - start + forecast.horizon))
            for place, origin in enumerate(origins - start):
                by_period[:, origin : origin + forecast.horizon] += loss[:, place]
            return terms.samples(by_period[:, : panel.length - start]), by_period.sum(axis=0)[: panel.length - start]

        results = {name: losses(forecast) for name, forecast in stored.forecasts.items()}
        held, held_in_time = results.pop(champion)
        level = 1 - (1 - CONFIDENCE) / max(1, len(results))
        # Items share a season, so a gain must also show in both halves of the time.
        winners = {
            name: 1 - samples.sum() / held.sum()
            for name, (samples, in_time) in results.items()
            if samples.sum() < (1 - LEAST_GAIN) * held.sum()
            and clearly_dearer(held, samples, level)
            and all(half.sum() > 0 for half in np.array_split(held_in_time - in_time, 2))
        }
        if not winners:
            return None
        best = max(winners, key=winners.__getitem__)
        measure = "cost" if self.problem.inventory.costs_given else "loss"
        since = panel.calendar.dates(start)
        return (
            best,
            f"its {measure} was {winners[best]:.1%} lower than {champion}'s on the forecasts stored since {since}",
        )

    @property
    def _review_period(self) -> int:
        return int(np.median(self.terms.review_period))

    def _origins(self, days: np.ndarray) -> np.ndarray:
        return self.panel.calendar.periods(days) + 1

    def _piece(self, items: np.ndarray, forecasts: dict[str, Forecast]) -> Piece:
        days = self.panel.calendar.dates(next(iter(forecasts.values())).origins - 1)
        return Piece(self.panel.ids[items], np.tile(days, (len(items), 1)), forecasts)

    def _placed(self, piece: Piece) -> Piece:
        origins = self._origins(piece.days[:1].ravel())
        return replace(piece, forecasts={name: replace(one, origins=origins) for name, one in piece.forecasts.items()})


class StoredBacktest(Backtest):
    """The last full training's backtest, extended by the forecasts that were stored since. No model predicts it."""

    def __init__(self, problem: Problem, windows: Windows, stored: Piece, memory: Memory, learns: bool) -> None:
        super().__init__(problem.panel, problem.inventory.terms, windows, problem.horizon)
        assert memory.rehearsal is not None
        self.stored, self.card = stored, memory.card
        self.learnt_from = self.panel.training_sample if learns else None
        self.origins = next(iter(stored.forecasts.values())).origins
        self.kept = self.costed = pd.Index(problem.panel.ids).get_indexer(stored.ids)
        rehearsed = join_pieces([memory.rehearsal], stored.ids)
        self.tuned = pd.Index(stored.ids).get_indexer(rehearsed.ids)
        forecast = replace(next(iter(rehearsed.forecasts.values())), origins=self._tuning_origins)
        self.rehearsal = Rehearsal(windows, self.kept, self._kept_demand, self.tuned, self._ordinary_demand, forecast)

    def fitting(self, make: Callable[[], Forecaster], members: list[Any]) -> Job[Any]:
        return partial(timed_refresh, make, self.learnt_from, self.card.trials)

    def score(self, fits: list[Any], crew: Crew) -> list[Trial | str]:
        panel, test_start = self.panel.select(self.kept), self.windows.test_start
        replay = Replay(self._kept_demand, self.terms.select(self.kept), test_start)
        actual, yardstick = (
            values_ahead(panel, self.origins, self.horizon),
            seasonal_naive_error(panel.before(test_start)),
        )
        self.references = replay.references()

        def trial(fit: Fit) -> Trial:
            forecast, policy = (
                self.stored.forecasts[fit.model.name],
                Policy(**self.card.trials[fit.model.name]["policy"]),
            )
            ledger = replay.ledger(replay.following(policy, forecast))
            metrics = summarise(error_sums(forecast, actual), yardstick)
            results = (self.rehearsal, policy, replay.costs(ledger), ledger.ordered.astype(np.float32))
            return Trial(fit.model, fit.training, fit.seconds, forecast, metrics, *results)

        return list(side_by_side(partial(attempt, partial(trial, fit)) for fit in fits))
