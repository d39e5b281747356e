"""The top of the report: the figures that a planner acts on, and what they take for granted."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result
from forecasting.data.periods import CUT_SHORT
from forecasting.inventory.order_table import (
    DELISTED,
    HELD,
    NO_SALES,
    ORDER,
    PREVIEW,
    TARGET_STOCK,
    TOP_UP,
    deciding_reasons,
)
from forecasting.inventory.replay import USUAL_PRACTICE
from forecasting.night import Night
from forecasting.prices.night import PriceNight
from forecasting.prices.verdict import LEVEL
from forecasting.report.wording import count_of, failure_sentences, held_sentences, money_format, whole_or_not
from forecasting.upkeep import checks

ITEMS_NAMED, LOW_FILL_RATE = 5, 0.9
QUANTITIES = {ORDER: "To order", PREVIEW: "Preview only: do not send", HELD: "Held for review: do not send"}
QUANTITIES |= {TOP_UP: "Top-up, not an order", TARGET_STOCK: "Target stock, not an order"}
ALARMING_NOTES = (
    "Accepted:",
    "Left out:",
    "Items with an overdue",
    "Items that expire",
    "Until the next full",
    "Metrics and costs",
    "Items with a bulk",
    "Items with a negative",
    "Items that are listed",
    "Rows that cannot",
    "Not learnt:",
    "Taken as shut",
    CUT_SHORT,
)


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
        Tile("verdict", "Random walk beaten?", "Yes" if is_beaten else "No", "in the backtest, allowing for luck"),
        _winner(night),
        Tile("error", "Average error", f"{metrics['mape']:.2%}", f"of the close, {ahead}"),
        Tile("coverage", "In the 80% band", f"{metrics['coverage_80']:.0%}", "of the closes in the backtest"),
        _freshness(night),
    ]


def _winner(night: Result[Any]) -> Tile:
    return Tile(
        "champion", "Champion", night.champion, f"of {count_of(len(night.trials) + len(night.failures), 'model')} tried"
    )


def _freshness(night: Result[Any]) -> Tile:
    panel = night.problem.whole
    end = checks.data_end(panel, np.datetime64(night.problem.splits()["test"][1]))
    age = (night.problem.settings.today() - end).days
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
    if not isinstance(night, Night):
        return [*failure_sentences(night), *notes]
    orders = night.orders
    previews = deciding_reasons(orders[orders["kind"] == PREVIEW]).value_counts()[:ITEMS_NAMED].items()
    said = [f"Preview only, for {count_of(count, 'item')}. {reason}" for reason, count in previews]
    return [*said, *held_sentences(orders), *failure_sentences(night), *notes]


def _order(orders: pd.DataFrame) -> Tile:
    """The first kind of row that has any quantity. The others are said beside it."""
    wanted = orders[orders["order_quantity"] > 0]
    kinds = [kind for kind in QUANTITIES if (wanted["kind"] == kind).any()]
    if not kinds:
        return Tile("order", QUANTITIES[ORDER], "Nothing", "no more stock would pay for itself")
    rows = wanted[wanted["kind"] == kinds[0]]
    detail = f"of {count_of(len(rows), 'item')}"
    if "value" in rows and rows["value"].notna().any():
        detail += f", worth {'at least ' * int(rows['value'].isna().any())}{rows['value'].sum():,.2f}"
    detail += f", on {rows['order_date'].iloc[0]:%Y-%m-%d}" * (kinds[0] == ORDER)
    for kind in kinds[1:]:
        detail += f"; {count_of((wanted['kind'] == kind).sum(), 'item')} {'as ' * (kind != HELD)}{kind}"
    units = f"{whole_or_not(rows['order_quantity'].sum())} units"
    return Tile("order", QUANTITIES[kinds[0]], units, detail, kinds[0] != ORDER)


def _running_out(orders: pd.DataFrame) -> Tile:
    orders = orders[~orders["kind"].isin([DELISTED, NO_SALES])]
    if (uncounted := orders["on_hand"].isna()).all():
        return Tile("urgent", "Running out", "Unknown", "without stock figures")
    urgent, others = orders["urgent"].sum(), orders["risk_before_arrival"][~orders["urgent"]].sum()
    # Slow movers are each unlikely to run out, but among thousands many will.
    detail = "before the order arrives" + f", and about {others:,.0f} more by chance" * int(others >= 1)
    detail += f"; unknown for {count_of(uncounted.sum(), 'item')}" * int(uncounted.any())
    return Tile("urgent", "Running out", count_of(urgent, "item") if urgent else "None likely", detail, bool(urgent))


def _saving(night: Night) -> Tile:
    costs, problem = night.costs.set_index("model"), night.problem
    usual = costs["total_cost"][USUAL_PRACTICE]
    saving, low, high = costs.loc[night.champion, ["saving", "saving_low", "saving_high"]]
    amount, share = money_format(usual).format(abs(saving)), abs(saving) / usual if usual else math.nan
    span = problem.panel.frequency.describe(problem.windows.end - problem.windows.test_start)
    sure = "too short to be sure" if math.isnan(low) else "it may be chance" if low <= 0 <= high else "more than chance"
    detail = f"against usual practice: {amount} in {span}{' at default costs' * bool(problem.inventory.default_costs)}"
    is_dearer = bool(saving < 0 and not share < 0.005)
    figure = f"{share:.0%}" if usual else amount
    served, usually = costs["fill_rate"][[night.champion, USUAL_PRACTICE]]
    detail += f", serving {served:.1%} of demand against {usually:.1%}; {sure}"
    is_short = served < min(LOW_FILL_RATE, usually)
    return Tile("saving", "Extra cost" if is_dearer else "Saving", figure, detail, is_dearer or is_short)
