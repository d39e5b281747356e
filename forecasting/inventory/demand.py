"""Past demand as a simulation needs it: with the part that empty shelves hid put back."""

from dataclasses import dataclass

import numpy as np

from forecasting.data.panel import Panel
from forecasting.data.trailing import first_true, moving_average


@dataclass(frozen=True)
class Demand:
    """From period `first` on. No column depends on a later one."""

    first: int
    units: np.ndarray  # [N, T], NaN until an item is first observed
    observed: np.ndarray  # [N, T]: neither estimated nor closed
    average_window: int

    @staticmethod
    def of(panel: Panel, start: int) -> "Demand":
        """With enough periods before `start` for a moving average."""
        window = panel.frequency.average_window
        first = max(0, start - window)
        periods, observed = np.arange(first, panel.length), panel.observed[:, first:]
        # Hidden demand was at least what sold, and probably about the usual.
        hidden = ~observed & ~panel.closed[:, first:] & ~panel.closed_ahead(periods, 1)[..., 0]
        estimate = np.fmax(moving_average(panel.y, window, periods), panel.sales[:, first:]).astype(np.float64) * hidden
        whole = np.diff(np.rint(estimate.cumsum(axis=1)), axis=1, prepend=0)
        estimate = np.where(panel.has_history(periods), np.where(panel.whole_units(periods), whole, estimate), np.nan)
        return Demand(first, np.where(observed, panel.y[:, first:], estimate).astype(np.float32), observed, window)

    @property
    def end(self) -> int:
        return self.first + self.units.shape[1]

    @property
    def launch(self) -> np.ndarray:
        """`[N]`: the first period with any demand to go by."""
        return self.first + first_true(~np.isnan(self.units))

    def whole_units(self, period: int) -> np.ndarray:
        """`[N]`: whether all demand before the period was a whole number."""
        return self.first + first_true(self.units > np.floor(self.units)) >= period

    def select(self, series: np.ndarray | slice) -> "Demand":
        return Demand(self.first, self.units[series], self.observed[series], self.average_window)

    def before(self, end: int) -> "Demand":
        kept = slice(end - self.first)
        return Demand(self.first, self.units[:, kept], self.observed[:, kept], self.average_window)

    def usual(self, period: int) -> tuple[np.ndarray, np.ndarray]:
        """`[N]` means and standard deviations over the moving average's window before the period."""
        recent = self.units[:, max(0, period - self.first - self.average_window) : period - self.first]
        count = (~np.isnan(recent)).sum(axis=1)
        mean = np.nansum(recent, axis=1, dtype=np.float64) / np.maximum(count, 1)
        return mean, np.sqrt(np.nansum((recent - mean[:, None]) ** 2, axis=1) / np.maximum(count - 1, 1))
