"""What any run has to forecast, be it sales or prices."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.lagged import lagged_rows
from forecasting.data.panel import Panel
from forecasting.evaluation.windows import Windows
from forecasting.settings import Settings


@dataclass(frozen=True)
class Task(ABC):
    settings: Settings
    panel: Panel
    horizon: int
    windows: Windows
    notes: list[str]

    @property
    @abstractmethod
    def heading(self) -> list[str]:
        """How the source was read."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def splits(self) -> dict[str, list[str]]:
        """The first and last date of each window."""

    @abstractmethod
    def resolved_terms(self) -> dict[str, Any]:
        """The horizon and terms in force, defaults included."""

    @property
    def whole(self) -> Panel:
        """The panel with every series' latest period last."""
        return self.panel

    @property
    def dates_ahead(self) -> np.ndarray:
        """`[H]`, or `[N, H]` where series differ."""
        return self.panel.calendar.dates(self.panel.length + np.arange(self.horizon))

    @property
    def models(self) -> list[str]:
        return self.settings.models

    @property
    def tags(self) -> dict[str, str]:
        return {"data_fingerprint": self.fingerprint}

    @property
    def summary(self) -> list[str]:
        return [*self.heading, *self.notes]

    @cached_property
    def fingerprint(self) -> str:
        return self.panel.fingerprint()

    def lagged_table(self) -> pd.DataFrame:
        lags = self.settings.lags or self.panel.frequency.lags
        return lagged_rows(self.panel, lags, self.windows.validation_start, self.windows.test_start)
