"""What a simulated stretch of trading cost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.inventory.simulator import Ledger
from forecasting.inventory.terms import Terms


@dataclass(frozen=True)
class Costs:
    """Each field is `[N]` but the last. Periods that no order could reach are left out."""

    holding: np.ndarray
    stockout: np.ndarray
    waste: np.ndarray
    demand: np.ndarray
    sold: np.ndarray
    average_stock: np.ndarray
    by_period: np.ndarray  # [N, T] totals

    @staticmethod
    def of(ledger: Ledger, demand: np.ndarray, counted: np.ndarray, terms: Terms) -> "Costs":
        stock = ledger.stock * counted
        costs = (
            stock * terms.holding_cost[:, None],
            ledger.short * counted * terms.stockout_cost[:, None],
            ledger.wasted * counted * terms.waste_cost[:, None],
        )
        average = stock / np.maximum(counted.sum(axis=1, keepdims=True), 1)
        sums = (values.sum(axis=1) for values in (*costs, demand * counted, ledger.sold * counted, average))
        return Costs(*sums, by_period=np.sum(costs, axis=0).astype(np.float32))  # type: ignore[misc]

    @staticmethod
    def join(parts: list["Costs"]) -> "Costs":
        return Costs(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def by_item(self) -> pd.DataFrame:
        return pd.DataFrame(_figures(*list(vars(self).values())[:-1]))

    def summary(self) -> dict[str, float]:
        totals = (values.sum(keepdims=True) for values in list(vars(self).values())[:-1])
        return {name: float(value[0]) for name, value in _figures(*totals).items()}

    def samples(self, terms: Terms) -> np.ndarray:
        return terms.samples(self.by_period)


def _figures(*sums: np.ndarray) -> dict[str, np.ndarray]:
    holding, stockout, waste, demand, sold, average_stock = sums
    return {
        "holding_cost": holding,
        "stockout_cost": stockout,
        "total_cost": holding + stockout + waste,
        "fill_rate": np.divide(sold, demand, out=np.ones_like(demand), where=demand > 0),
        "waste_cost": waste,
        "average_stock": average_stock,
    }
