"""The top of the report: the figures that a planner acts on, and what they take for granted."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result
from forecasting.inventory.orders import DELISTED, ORDER, PREVIEW, TARGET_STOCK, TOP_UP
from forecasting.inventory.replay import USUAL_PRACTICE
from forecasting.night import Night
from forecasting.prices.night import PriceNight
from forecasting.prices.verdict import LEVEL
from forecasting.report.wording import count_of, failure_sentences, money_format, whole_or_not
from forecasting.upkeep import checks

ITEMS_NAMED = 5
ALARMING_NOTES = ("Accepted:", "Left out:", "Items with an overdue", "Items that expire", "Until the next full")


@dataclass(frozen=True)
class Tile:
    key: str
    label: str
    figure: str
    detail: str
    is_warning: bool = False


def sales_tiles(night: Night) -> list[Tile]:
    return [_order(night.orders), _running_out(night.orders), _saving(night), _winner(night), _freshness(night)]


def price_tiles(night: PriceNight) -> list[Tile]:
    is_beaten, metrics = any(p < LEVEL for p in night.verdict.p_values.values()), night.champions_trial.metrics
    ahead = f"up to {night.problem.panel.frequency.describe(night.forecast.horizon)} ahead"
    return [
        Tile("verdict", "Random walk beaten?", "Yes" if is_beaten else "No", "by more than luck"),
        _winner(night),
        Tile("error", "Average error", f"{metrics['mape']:.2%}", f"of the close, {ahead}"),
        Tile("coverage", "In the 80% band", f"{metrics['coverage_80']:.0%}", "of the closes in the backtest"),
        _freshness(night),
    ]


def _winner(night: Result[Any]) -> Tile:
    return Tile("champion", "Best model", night.champion, f"of {len(night.trials) + len(night.failures)} tried")


def _freshness(night: Result[Any]) -> Tile:
    panel = night.problem.whole
    end = checks.data_end(panel, np.datetime64(night.problem.splits()["test"][1]))
    age = (date.today() - end).days
    detail = f"{count_of(age, 'day')} before this report" if age > 0 else "up to date"
    return Tile("freshness", "Data up to", str(end), detail, age > checks.SCHEDULED_MAX_AGE[panel.frequency.unit])


def most_urgent(orders: pd.DataFrame) -> pd.DataFrame:
    return orders[orders["urgent"]].nlargest(ITEMS_NAMED, "at_stake")


def assumptions(night: Night) -> list[str]:
    inventory = night.problem.inventory
    given, active, describe = inventory.given, inventory.terms.active, night.problem.panel.frequency.describe

    def some(marked: np.ndarray) -> str:
        return "" if marked.sum() == active.sum() else f" for {count_of(marked.sum(), 'item')}"

    said = []
    if (uncounted := given["on_hand"].isna().to_numpy() & active).any():
        said.append(
            f"No stock figures were given{some(uncounted)}. The quantity is then a target stock, to have on hand and "
            "on order together, and not an order."
        )
    for term in ("lead_time", "review_period"):
        unset = given[term].isna().to_numpy() & active & ((term == "lead_time") | (given["order_days"].to_numpy() == 0))
        if unset.any():
            name, default = term.replace("_", " "), describe(int(getattr(inventory.terms, term)[unset][0]))
            said.append(f"No {name} was given{some(unset)}, so it is taken as {default}.")
    return [*said, *filter(None, [inventory.default_costs])]


def alarms(night: Result[Any]) -> list[str]:
    notes = [note for note in night.notes if note.startswith(ALARMING_NOTES) or "half loaded" in note]
    return [*failure_sentences(night), *notes]


def _order(orders: pd.DataFrame) -> Tile:
    cases = {ORDER: "To order", PREVIEW: "Preview only: do not send"}
    cases |= {TOP_UP: "Top-up, not an order", TARGET_STOCK: "Target stock, not an order"}
    kind = next((kind for kind in cases if (orders["kind"] == kind).any()), ORDER)
    label, rows = cases[kind], orders[(orders["kind"] == kind) & (orders["order_quantity"] > 0)]
    if rows.empty:
        return Tile("order", label, "Nothing", "no item needs more stock")
    units, items = f"{whole_or_not(rows['order_quantity'].sum())} units", count_of(len(rows), "item")
    if "value" not in rows or rows["value"].isna().all():
        return Tile("order", label, units, f"of {items}; give unit costs to see their value", kind != ORDER)
    value = money_format(rows["value"].sum()).format(rows["value"].sum())
    unpriced = f"; {count_of(missing, 'item')} not priced" if (missing := rows["value"].isna().sum()) else ""
    return Tile("order", label, value, f"in value: {units} of {items}{unpriced}", kind != ORDER)


def _running_out(orders: pd.DataFrame) -> Tile:
    if orders["on_hand"].isna().all():
        return Tile("urgent", "Running out", "Unknown", "without stock figures")
    urgent = orders["urgent"].sum()
    others = orders["risk_before_arrival"][~orders["urgent"] & (orders["kind"] != DELISTED)].sum()
    # Slow movers are each unlikely to run out, but among thousands many will.
    more = f", and about {others:,.0f} more by chance" if others >= 1 else ""
    figure = count_of(urgent, "item") if urgent else "None likely"
    return Tile("urgent", "Running out", figure, f"before the order arrives{more}", bool(urgent))


def _saving(night: Night) -> Tile:
    costs = night.costs.set_index("model")
    usual, (saving, low, high) = (
        costs["total_cost"][USUAL_PRACTICE],
        costs.loc[night.champion, ["saving", "saving_low", "saving_high"]],
    )
    money = money_format(usual).format
    sure = (
        "too short a test to be sure"
        if math.isnan(low)
        else "it may be chance"
        if low <= 0 <= high
        else "more than chance"
    )
    label = "Saving" if saving >= 0 else "Extra cost"
    figure = f"{abs(saving) / usual:.0%}" if usual else money(abs(saving))
    return Tile("saving", label, figure, f"against usual practice, or {money(abs(saving))}; {sure}", saving < 0)
