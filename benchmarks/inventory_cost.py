"""Inventory cost beside mlforecast's LightGBM with a tuned safety factor, on each panel's last periods.

Both learn from the periods before the scored ones, and then forecast at every review with no more training. The
shelf here uses none of Nightcast's code.
"""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from holdout import HORIZONS, ROOT, known_columns, parser

import forecasting
from forecasting.inventory.replay import SAMPLES
from forecasting.inventory.simulator import Stock
from forecasting.kinds import read_problem
from forecasting.night import Night
from forecasting.settings import Settings

RATIOS = (2, 5, 19)  # of a lost unit's cost to that of holding one for a review period
PERIODS = {"m5": (7, 13), "pasta": (7, 13), "carparts": (1, 9)}  # lead time = review period, and reviews scored
SAFETY_FACTORS = np.arange(-2, 4.01, 0.1)

Rule = Callable[[int, np.ndarray, np.ndarray], np.ndarray]  # period, on hand, arrivals from that period on


@dataclass(frozen=True)
class Shop:
    sales: np.ndarray  # [N, T]
    step: int
    start: int
    end: int

    @property
    def reviews(self) -> range:
        return range(self.start, self.end - self.step, self.step)

    def cost(self, rule: Rule, ratio: float) -> float:
        """From the first order's arrival. Every rule opens with the recent mean demand for two lead times."""
        on_hand = np.rint(2 * self.step * self.sales[:, self.start - 8 * self.step : self.start].mean(axis=1))
        arrivals, cost = np.zeros((len(on_hand), self.end)), 0.0
        for period in range(self.start, self.end):
            if period in self.reviews:
                arrivals[:, period + self.step] = rule(period, on_hand, arrivals[:, period:])
            left = on_hand + arrivals[:, period] - self.sales[:, period]
            on_hand = left.clip(min=0)
            if period >= self.start + self.step:
                cost += on_hand.sum() / (ratio * self.step) + (on_hand - left).sum()
        return cost


def peer_forecasts(panel: str, ids: pd.Index, shop: Shop) -> dict[int, np.ndarray]:
    """By review: the `[N]` demand expected until the next review's order arrives."""
    with TemporaryDirectory() as folder:
        out, script = Path(folder) / "forecasts.parquet", ROOT / "benchmarks" / "peer_lightgbm.py"
        flags = ["--data", arguments.data, "--horizon", 2 * shop.step, "--origins", *shop.reviews]
        subprocess.run([arguments.peers / "bin" / "python", script, panel, out, *map(str, flags)], check=True)
        totals = pd.read_parquet(out).groupby(["origin", "unique_id"])["mean"].sum()
    return {origin: totals[origin].reindex(ids, fill_value=0).to_numpy() for origin in shop.reviews}


def peer_costs(panel: str, ids: pd.Index, shop: Shop) -> dict[float, tuple[float, float]]:
    """By ratio: with the safety stock that did best in the stretch before, and with the best in hindsight.

    Safety stock is a factor times either the item's own error in that stretch, or the root of its forecast.
    """
    before = replace(shop, start=2 * shop.start - shop.end, end=shop.start)
    expected = peer_forecasts(panel, ids, before) | peer_forecasts(panel, ids, shop)
    errors = [shop.sales[:, at : at + 2 * shop.step].sum(axis=1) - expected[at] for at in before.reviews]
    own_error = np.sqrt(np.mean(np.square(errors), axis=0))

    def top_up(factor: float, by_error: bool, period: int, on_hand: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
        target = expected[period] + factor * (own_error if by_error else np.sqrt(expected[period]))
        return np.rint(target - on_hand - arrivals.sum(axis=1)).clip(min=0)

    costs = {}
    for ratio in RATIOS:
        forms = [[partial(top_up, factor, by_error) for factor in SAFETY_FACTORS] for by_error in (True, False)]
        tuned = [min(rules, key=lambda rule: before.cost(rule, ratio)) for rules in forms]
        hindsight = [rule for rules in forms for rule in rules]
        costs[ratio] = (
            min(shop.cost(rule, ratio) for rule in tuned),
            min(shop.cost(rule, ratio) for rule in hindsight),
        )
    return costs


def our_cost(table: pd.DataFrame, dates: np.ndarray, shop: Shop, ratio: float, horizon: int) -> tuple[Night, float]:
    """The default run's champion and policy, as published on the eve of the scored periods."""
    known, settings = known_columns(table), {"holding_cost": 1 / (ratio * shop.step), "stockout_cost": 1}

    def until(period: int) -> dict[str, pd.DataFrame | None]:
        ahead = table.loc[table["ds"] >= dates[period], ["unique_id", "ds", *known]]
        return {"source": table[table["ds"] < dates[period]], "future": ahead if known else None}

    inputs = until(shop.start)
    night = forecasting.run(inputs["source"], future=inputs["future"], **settings)
    # The table ends less than a horizon after the last review. Those far steps get the last known values.
    last = table[table["ds"] == dates[-1]]
    table = pd.concat([table, *(last.assign(ds=dates[-1] + np.timedelta64(day + 1, "D")) for day in range(horizon))])
    panel = read_problem(Settings(), **until(shop.reviews[-1])).panel
    forecast, policy = night.model.predict(panel, np.array(shop.reviews)), night.plan.policy
    terms = night.problem.inventory.terms

    def order(period: int, on_hand: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
        paths = policy.paths(forecast, period, terms, SAMPLES)
        return policy.order(paths, Stock(on_hand, arrivals[:, :0], arrivals), terms)

    return night, shop.cost(order, ratio)


options = parser(__doc__)
options.add_argument("--panels", nargs="*", choices=list(PERIODS), default=list(PERIODS))
options.add_argument("--skip", type=int, default=0, help="drop so many last periods, to make design choices earlier")
options.add_argument("--peers", type=Path, default=ROOT / ".venv-peers", help="made by `make peers`")
arguments = options.parse_args()

rows = []
for name in arguments.panels:
    table = pd.read_parquet(arguments.data / "panels" / f"{name}.parquet").astype({"unique_id": str})
    dates, (step, reviews) = np.sort(table["ds"].unique()), PERIODS[name]
    end = len(dates) - arguments.skip
    start = end - (reviews + 1) * step
    table = table[table["unique_id"].isin(table.loc[table["ds"] < dates[start], "unique_id"])]
    sales = table.pivot(index="unique_id", columns="ds", values="y").fillna(0)
    shop = Shop(sales.to_numpy(float), step, start, end)
    for ratio, (peer, hindsight) in peer_costs(name, sales.index, shop).items():
        night, cost = our_cost(table, dates, shop, ratio, HORIZONS[name])
        rows.append({"panel": name, "ratio": ratio, "champion": night.champion, "nightcast": cost, "peer": peer})
        rows[-1] |= {"peer_in_hindsight": hindsight, "over_peer": cost / peer}
print(pd.DataFrame(rows).round(3).to_string(index=False))
