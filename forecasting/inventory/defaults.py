"""Costs that the user did not give, from those that were."""

import numpy as np
import pandas as pd

from forecasting.data.calendar import Frequency

HOLDING_RATE = 0.25  # of the unit cost, a year
LEAST_SERVICE = 0.95
PERIODS_A_YEAR = {"day": 365, "week": 365 / 7, "month": 12}


def cost_terms(given: pd.DataFrame, frequency: Frequency) -> dict[str, np.ndarray]:
    """Where nothing says otherwise, the price is twice the unit cost; and with no money at all, a unit costs 1."""
    margin = given["stockout_cost"].fillna(_margin(given))
    unit_cost = (
        _above_zero(given["unit_cost"]).fillna(_above_zero(given["price"]) / 2).fillna(_above_zero(margin)).fillna(1.0)
    )
    yearly = given["holding_rate"].fillna(HOLDING_RATE) * unit_cost
    return {
        "holding_cost": given["holding_cost"].fillna(yearly / PERIODS_A_YEAR[frequency.unit]).to_numpy(),
        "stockout_cost": margin.fillna(unit_cost).to_numpy(),
        "waste_cost": given["waste_cost"].fillna(unit_cost).to_numpy(),
    }


def least_service(given: pd.DataFrame) -> pd.Series:
    """A guess at the costs is no reason to run out. What spoils is left to them all the same."""
    costs = given[["stockout_cost", "holding_cost", "fill_rate", "shelf_life"]]
    return LEAST_SERVICE * (costs.isna().all(axis=1) & _margin(given).isna())


def describe_defaults(given: pd.DataFrame) -> str | None:
    """Says which costs are defaults, if any are."""
    missing = given.isna()
    no_margin = missing["stockout_cost"] & _margin(given).isna()
    no_cost, no_price = _above_zero(given["unit_cost"]).isna(), _above_zero(given["price"]).isna()
    needs_cost = no_cost & (missing["holding_cost"] | (missing["waste_cost"] & ~missing["shelf_life"]) | no_margin)
    cases = {
        "a unit costs 1": needs_cost & no_price & no_margin,
        "a unit costs half its price": needs_cost & ~no_price,
        "a unit costs as much as a lost sale": needs_cost & no_price & ~no_margin,
        "a lost sale costs as much as the unit": no_margin,
        f"holding costs {HOLDING_RATE:.0%} of the unit a year": missing["holding_cost"] & missing["holding_rate"],
        f"safety stock aims to serve {LEAST_SERVICE:.0%} of demand or more": least_service(given) > 0,
    }
    parts = [
        what + ("" if items.all() else f" for {items.sum():,} item{'s' * int(items.sum() > 1)}")
        for what, items in cases.items()
        if items.any()
    ]
    return f"Default costs: {'; '.join(parts)}." if parts else None


def _margin(given: pd.DataFrame) -> pd.Series:
    """An item that sells at a loss is still carried for a reason."""
    return _above_zero(given["price"] - given["unit_cost"])


def _above_zero(amounts: pd.Series) -> pd.Series:
    return amounts.where(amounts > 0)
