"""One night's decisions: is the data sound, who is champion, is a warm start enough, and what to leave for the next."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Contest, Result
from forecasting.errors import CheckError, InputError
from forecasting.evaluation.tuning import Tuning
from forecasting.kinds import contest_for
from forecasting.models.ensemble import Ensemble
from forecasting.prices.problem import PriceProblem
from forecasting.problem import Problem
from forecasting.task import Task
from forecasting.upkeep import checks, live
from forecasting.upkeep.keeper import Keeper
from forecasting.upkeep.memory import Card, Memory, Piece
from forecasting.upkeep.prices import PriceKeeper
from forecasting.upkeep.sales import SalesKeeper

WAY_ON = "Nothing is published. If this is real, run again with --accept."


class Tonight:
    def __init__(self, problem: Task, memory: Memory | None, held: str | None = None) -> None:
        """`held` is a champion that a rollback has put back."""
        kind: Any = PriceKeeper if isinstance(problem, PriceProblem) else SalesKeeper
        self.keeper: Keeper = kind(problem)
        self.problem, self.settings, self.memory, self.held = (
            problem,
            problem.settings,
            memory,
            held if held in problem.models else None,
        )
        self.notes: list[str] = []
        self.nights: list[dict[str, Any]] = list(memory.card.live) if memory else []
        self.new_score: dict[str, Any] | None = None
        self.why_retrain: str | None = None
        self._signature: dict[str, Any] = {}
        self._earlier: list[Piece] = []
        self._judged_to = memory.card.judged_to if memory else None
        self._is_rescaled = False
        self._basis_from = memory.card.basis_from if memory else None

    def check_data(self, today: date, scheduled: bool) -> None:
        panel = self.keeper.panel
        age = (today - checks.data_end(panel, self.keeper.last_day)).days
        if (most := self.max_age(scheduled)) and age > most:
            self._stop(f"The data is stale: it ended {age:,} days ago, and {most} are allowed (--max-age).")
        elif age > checks.SCHEDULED_MAX_AGE[panel.frequency.unit] and not panel.are_prices:
            self.notes.append(f"The sales ended {age:,} days before this run.")
        if (
            self.memory
            and not panel.are_prices
            and self.memory.card.signature["calendar"] == self.keeper.signature["calendar"]
        ):
            fault = (
                checks.check_rewritten(self.memory.marks["recent"], self._as_it_was["recent"])
                if self._new_periods >= 0
                else None
            )
            self._is_rescaled = bool(fault)
            # Delisted items are expected to stop selling.
            selling = (
                panel.select(np.flatnonzero(self.problem.inventory.terms.active))
                if isinstance(self.problem, Problem)
                else panel
            )
            self._stop(fault or checks.check_new_periods(selling, self._new_periods))
            self.notes += checks.thin_periods(selling, self._new_periods)

    def max_age(self, scheduled: bool) -> int | None:
        return self.settings.max_age or (
            checks.SCHEDULED_MAX_AGE[self.keeper.panel.frequency.unit] if scheduled else None
        )

    def check_forecasts(self, night: Result[Any]) -> None:
        self._stop(checks.check_forecasts(night, self.keeper.panel))

    def score(self, published: Callable[[], Iterable[pd.DataFrame]]) -> None:
        """Earlier publications, on what has happened since the last."""
        if self._is_rescaled or (self.memory and self.keeper.panel.are_prices and self._is_corrected):
            self._basis_from = str(self.keeper.last_day)
        elif self.memory and self._new_periods > 0:
            since, basis_from = self.memory.card.last_day, pd.Timestamp(self._basis_from or 0)
            tables = (table for table in published() if table.groupby("unique_id")["ds"].min().max() > basis_from)
            self.new_score = live.score_publications(tables, self.keeper.panel, self._new_periods, since)
            self.nights = [*self.nights, *filter(None, [self.new_score])][-live.NIGHTS_KEPT :]

    def contest(self, tuning: Tuning | None) -> Contest[Any]:
        contest, memory = contest_for(self.problem), self.memory
        if tuning:
            contest.use_tuning(tuning)
        self._signature = self._sign(contest)
        changed = [key for key, value in self._signature.items() if memory and memory.card.signature.get(key) != value]
        if memory and self._new_periods >= 0 and not self._is_rescaled and not {"calendar", "horizon"} & set(changed):
            self._earlier = memory.ahead
        champion = self._champion(is_afresh=bool(changed) or self.settings.tune)

        self.why_retrain = self._why_retrain(changed, champion)
        if memory and not self.why_retrain:
            if warm := self.keeper.resume(memory, learns=self._new_periods > 0 and not self.settings.forecast_only):
                warm.stored, warm.failures, contest = memory.models, dict(memory.card.failures), warm
                warm.backtested = memory.backtested
            else:
                self.why_retrain = "most of the items in the stored backtest are gone"
        if self.why_retrain and self.settings.forecast_only:
            raise InputError(f"--forecast-only needs stored models that fit, but {self.why_retrain}. Run without it.")
        contest.incumbent = champion
        return contest

    @property
    def training(self) -> str:
        if self.why_retrain:
            return f"Full training, as {self.why_retrain}."
        assert self.memory is not None
        start = "Stored weights, with no training" if self.settings.forecast_only else "Warm start from stored weights"
        return f"{start}; the last full training was on the data to {self.memory.card.trained_to}."

    def remember(self, night: Result[Any], contest: Contest[Any]) -> Memory:
        keeper, memory, today = self.keeper, self.memory, str(self.keeper.last_day)
        models = {trial.name: trial.model for trial in night.trials} | {night.champion: night.model}
        if isinstance(night.model, Ensemble):
            models |= {member.name: member for member in night.model.members if member.name in models}
        champions = list(memory.card.champions) if memory else []
        # A champion that fails has a stand-in for one night, and loses its place only if it fails again.
        is_stand_in = memory and memory.champion in night.failures and memory.champion in memory.models
        if not champions or (champions[-1]["champion"] != night.champion and not is_stand_in):
            champions.append({"day": today, "champion": night.champion, "reason": night.reason})
        ahead = keeper.look_ahead(night, models, self._earlier)
        if memory and not self.why_retrain:
            card, backtest, rehearsal = memory.card, memory.backtest, memory.rehearsal
        else:
            periods, backtest, rehearsal = keeper.record(night)
            trials = {trial.name: trial.card for trial in night.trials}
            card = Card(self._sign(contest), today, today, periods, trials, night.failures, champions)
        card = replace(
            card,
            last_day=today,
            champions=champions,
            judged_to=self._judged_to,
            basis_from=self._basis_from,
            live=self.nights,
        )
        return Memory(card, keeper.marks(), models, backtest, rehearsal, ahead, night.backtested)

    def _stop(self, fault: str | None) -> None:
        if fault and not self.settings.accept:
            raise CheckError(f"{fault} {WAY_ON}")
        if fault:
            self.notes.append(f"Accepted: {fault}")

    @cached_property
    def _new_periods(self) -> int:
        return self.keeper.periods_since(self.memory.card.last_day) if self.memory else 0

    @cached_property
    def _as_it_was(self) -> pd.DataFrame:
        assert self.memory is not None
        return self.keeper.marks(self.memory.marks["last_day"])

    @cached_property
    def _is_corrected(self) -> bool:
        assert self.memory is not None
        before, now = self.memory.marks["digest"].align(self._as_it_was["digest"], join="inner")
        return self._new_periods < 0 or not np.array_equal(before, now)

    def _sign(self, contest: Contest[Any]) -> dict[str, Any]:
        problem, panel = self.problem, self.keeper.panel
        return {
            "models": {name: contest.options_for(name) for name in problem.models},
            "horizon": problem.horizon,
            "seed": self.settings.seed,
            "split": self.settings.chosen_split,
            "inputs": [*panel.known, *(kin.name for kin in panel.kin), self.settings.country],
            **self.keeper.signature,
        }

    def _champion(self, is_afresh: bool) -> tuple[str, str] | None:
        """None leaves the choice to tonight's backtest."""
        memory = self.memory
        if self.held:
            return self.held, "a rollback put it back, and it stays until `nightcast rollback --release`"
        if memory is None or is_afresh:
            return None
        known = [
            piece
            for piece in self._earlier
            if self.keeper.periods_since(piece.last_day) > 0 and memory.champion in piece.forecasts
        ]
        # Judged once for each stored forecast, and not every night, which would be many more chances at a fluke.
        if known and str(known[-1].last_day) != self._judged_to and not self.settings.forecast_only:
            self._judged_to = str(known[-1].last_day)
            if winner := self.keeper.challenge(memory, known):
                return winner
        crowned = memory.card.champions[-1]
        return (
            memory.champion,
            f"no challenger has done better since {crowned['day']}, when it was chosen as {crowned['reason']}",
        )

    def _why_retrain(self, changed: list[str], champion: tuple[str, str] | None) -> str | None:
        memory, settings, keeper = self.memory, self.settings, self.keeper
        if memory is None:
            return "no models are stored"
        if settings.retrain or settings.tune:
            return "that was asked for"
        if changed:
            return f"the settings have changed ({', '.join(changed)})"
        if self._is_corrected:
            return "the history was corrected"
        if lost := {memory.champion, *set(memory.card.trials) - set(memory.card.failures)} - set(memory.models):
            return f"{min(lost)} failed in the last run"
        if settings.forecast_only:
            return None
        if champion and champion[0] not in (memory.champion, *memory.card.failures):
            return "the champion has changed"
        if keeper.periods_since(memory.card.trained_to) >= (settings.retrain_every or keeper.panel.frequency.horizon):
            return f"the last one was on the data to {memory.card.trained_to}"
        since = [night for night in self.nights if night["after"] >= memory.card.trained_to]
        return live.drift(since, memory.card.trials[memory.champion]["wql"])
