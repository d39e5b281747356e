"""The cost comparison's tables."""

import numpy as np
import pandas as pd

from forecasting.evaluation.significance import interval_of_sum
from forecasting.inventory.costs import Costs
from forecasting.inventory.replay import PERFECT_FORESIGHT, USUAL_PRACTICE
from forecasting.inventory.terms import Terms


def compare_costs(costs: dict[str, Costs], terms: Terms) -> pd.DataFrame:
    """A row per model and reference, with what each saves against usual practice."""
    usual, rows = costs[USUAL_PRACTICE], []
    for name, own in costs.items():
        saving = usual.summary()["total_cost"] - own.summary()["total_cost"]
        margin = interval_of_sum(usual.samples(terms) - own.samples(terms))
        savings = {"saving": saving, "saving_low": saving - margin, "saving_high": saving + margin}
        rows.append({"model": name, **own.summary(), **savings})
    table = pd.DataFrame(rows)
    return table.assign(reference=table["model"].isin([USUAL_PRACTICE, PERFECT_FORESIGHT]))


def costs_by_item(costs: dict[str, Costs], ids: np.ndarray) -> pd.DataFrame:
    labels = {"unique_id": pd.array(ids, dtype=str)}
    parts = [pd.DataFrame({"model": name, **labels, **own.by_item().round(4)}) for name, own in costs.items()]
    return pd.concat(parts, ignore_index=True)
