"""A price run's inputs, read and checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forecasting.data.calendar import TRADING
from forecasting.errors import InputError
from forecasting.evaluation.windows import Windows
from forecasting.inventory.settings import TermSettings
from forecasting.models.registry import BASELINES, DEFAULT_FIELD, RANDOM_WALK
from forecasting.prices.bars import days_of
from forecasting.prices.calendars import days_ahead
from forecasting.prices.history import PriceHistory
from forecasting.prices.panel import PricePanel
from forecasting.settings import Settings
from forecasting.task import Task

FEWEST_CLOSES = 20
LONGEST_TEST = 750
MOST_TARGETS = 300_000


@dataclass(frozen=True)
class PriceProblem(Task):
    """Its `panel` is lined up at the start of the test."""

    panel: PricePanel
    history: PriceHistory
    at_end: PricePanel
    days_ahead: np.ndarray  # [N, H]

    @property
    def heading(self) -> list[str]:
        return self.history.heading

    @property
    def whole(self) -> PricePanel:
        return self.at_end

    @property
    def dates_ahead(self) -> np.ndarray:
        return self.days_ahead

    @property
    def currencies(self) -> list[str]:
        return [self.history.habits.currencies.get(ticker, "") for ticker in self.whole.ids]

    @property
    def models(self) -> list[str]:
        """The random walk always competes. The other baselines are made for sales, and do only if asked for."""
        asked = self.settings.models
        unwanted = BASELINES if tuple(asked) == DEFAULT_FIELD else [RANDOM_WALK]
        return [RANDOM_WALK, *(name for name in asked if name not in unwanted)]

    def describe(self) -> str:
        splits = self.splits()
        return f"{len(self.panel):,} ticker{'s' * (len(self.panel) > 1)}, {splits['train'][0]} to {splits['test'][1]}"

    def splits(self) -> dict[str, list[str]]:
        windows, days = self.windows, self.panel.days
        parts = np.split(days, [windows.validation_start, windows.test_start], axis=1)
        dated = zip(("train", "validation", "test", "forecast"), (*parts, self.days_ahead), strict=True)
        return {name: [str(np.nanmin(part)), str(np.nanmax(part))] for name, part in dated}

    def resolved_terms(self) -> dict[str, Any]:
        return {"period": TRADING.unit, "horizon": self.horizon}


def price_problem(settings: Settings, history: PriceHistory) -> PriceProblem:
    bars, horizon = history.bars, settings.horizon or TRADING.horizon
    if (longest := max(map(len, bars.values()))) < FEWEST_CLOSES:
        raise InputError(
            f"{history.label}: too little history: there are {longest} closes, and a backtest needs {FEWEST_CLOSES}."
        )
    ahead, notes = days_ahead(bars, history.habits.calendars, settings.calendar, horizon)
    if terms := [key for key in (*TermSettings.model_fields, "on_hand", "as_of") if getattr(settings, key) is not None]:
        notes.append(f"Settings not used, as nothing is ordered: {', '.join(terms)}.")

    *earlier, test = (int(share) / 100 for share in (settings.chosen_split or "80/20").split("/"))
    days = np.sort(np.concatenate(list(map(days_of, bars.values()))))
    first_day = days[min(round(len(days) * (1 - test)), len(days) - 1)]
    if not settings.chosen_split:
        first_day = max(first_day, np.unique(days)[-LONGEST_TEST:][0])
    panel, test_start = PricePanel.lined_up(bars, first_day)
    if test_start < 4:
        raise InputError(f"{history.label}: too little history before {first_day} to train on. Give another --split.")
    validation = round(test_start * (earlier[1] / sum(earlier) if len(earlier) == 2 else 0.1))
    validation_start = int(np.clip(test_start - validation, 2, test_start - 1))
    spacing = 1 + int(panel.observed[:, test_start:].sum()) * horizon // MOST_TARGETS
    windows = Windows(validation_start, validation_start, test_start, panel.length, spacing)
    whole = PricePanel.lined_up(bars)[0]
    return PriceProblem(settings, panel, horizon, windows, [*history.notes, *notes], history, whole, ahead)
