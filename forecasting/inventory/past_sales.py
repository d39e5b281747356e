"""What each item has sold, as far as an order is checked against it."""

from dataclasses import dataclass

import numpy as np

from forecasting.data.panel import Panel
from forecasting.data.trailing import running_total
from forecasting.inventory.terms import Terms

RECENT_PERIODS = 31
FAR_BEYOND = 4  # times the most that an item has sold over lead time + review period
SMALL_LOT = 100


@dataclass(frozen=True)
class PastSales:
    recent: np.ndarray  # [N, periods], the latest last
    peak: np.ndarray  # [N]: the most over any stretch as long as lead time + review period
    yearly: np.ndarray  # [N], on average
    count: np.ndarray  # [N] periods with a sale

    @staticmethod
    def unknown(items: int) -> "PastSales":
        return PastSales(np.zeros((items, 0)), *np.full((3, items), np.inf))

    @staticmethod
    def of(panel: Panel, cleaned: Panel, terms: Terms) -> "PastSales":
        """`cleaned` is without outliers. An empty shelf only hides more, so its sales count too."""
        cover, peaks, means = terms.lead_time + terms.review_period, [], []
        for shard in panel.shards(panel.length):
            sales = cleaned.sales[shard]
            totals, seen = running_total(sales), (~np.isnan(sales) & ~panel.closed[shard]).sum(axis=1)
            earlier = np.maximum(np.arange(panel.length + 1) - cover[shard, None], 0)
            means.append(totals[:, -1] / np.maximum(seen, 1))
            peaks.append((totals - np.take_along_axis(totals, earlier, axis=1)).max(axis=1))
        mean = np.concatenate(means)
        recent = np.nan_to_num(panel.sales[:, -RECENT_PERIODS:])
        peak = np.maximum(np.concatenate(peaks), mean * cover)
        return PastSales(recent, peak, mean * panel.frequency.year, np.count_nonzero(panel.sales > 0, axis=1))

    def in_last(self, periods: np.ndarray) -> np.ndarray:
        """`[N]`; infinite where that is further back than is kept."""
        totals = np.c_[running_total(self.recent[:, ::-1]), np.full(len(periods), np.inf)]
        return totals[np.arange(len(periods)), np.minimum(periods, totals.shape[1] - 1)]

    def most_to_order(self, terms: Terms, owed: np.ndarray) -> np.ndarray:
        """`[N]`. Packs and minimums may add a year's sales, or a small lot, and so may what is owed."""
        lots, most = np.maximum(terms.moq, terms.pack_size) + terms.min_stock, np.maximum(self.yearly, SMALL_LOT)
        demand = np.minimum(FAR_BEYOND * self.peak, np.where(self.count > 1, np.inf, SMALL_LOT))
        return demand + np.minimum(lots, most) * (self.peak + owed > 0) + np.minimum(owed, most)
