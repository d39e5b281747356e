"""What upkeep needs to know of sales, or of prices."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Contest, Result
from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster
from forecasting.upkeep.memory import Memory, Piece

CONFIDENCE = 0.95


class Keeper(ABC):
    panel: Panel  # all the history, lined up at its end

    @property
    def last_day(self) -> np.datetime64:
        series = np.arange(len(self.panel))
        return np.nanmax(self.panel.dates_of(series, np.full_like(series, self.panel.length - 1)))

    @property
    @abstractmethod
    def signature(self) -> dict[str, Any]:
        """Beyond the models' own settings, what a stored backtest depends on."""

    @abstractmethod
    def periods_since(self, day: str | np.datetime64) -> int: ...

    @abstractmethod
    def marks(self, until: pd.Series | None = None) -> pd.DataFrame:
        """See Memory. With `until`, for those ids as they were on those days."""

    @abstractmethod
    def resume(self, memory: Memory, learns: bool) -> Contest[Any] | None:
        """A contest on the stored models and backtest; None if too little of that still applies."""

    @abstractmethod
    def record(self, night: Result[Any]) -> tuple[dict[str, Any], Piece, Piece | None]:
        """After a full training: how it split the history, its backtest, and the champion's rehearsal."""

    @abstractmethod
    def look_ahead(self, night: Result[Any], models: dict[str, Forecaster], earlier: list[Piece]) -> list[Piece]:
        """`earlier` without what is too old, and with every model's forecast from tonight if one is due."""

    @abstractmethod
    def challenge(self, memory: Memory, ahead: list[Piece]) -> tuple[str, str] | None:
        """The challenger that has done better than the champion by more than noise, and the evidence in words."""
