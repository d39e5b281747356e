"""Noticing that an item's stock figures stood still while time moved on, which would order the same goods twice."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forecasting.inventory.order_table import ORDER, PREVIEW
from forecasting.inventory.position import DAYS_AWAITED, STALE
from forecasting.problem import Problem
from forecasting.store.checksums import verify
from forecasting.store.records import read_record
from forecasting.store.versions import Versions

# By item: its figures; the as-of day, last sales and real day of the run that first had them; whether an order was
# published on them; and whether that publication was rolled back.
COUNTS = "stock_counts.parquet"
WAY_ON = "Update them, or pass --stock-is-current."


def check_stock(published: Versions, problem: Problem, scheduled: bool) -> tuple[Problem, pd.DataFrame]:
    """The problem, with some items' orders held back if need be; and the counts to keep for the next night.

    An order that was rolled back may have been sent all the same, so the newest publication counts too.
    """
    inventory, counts = problem.inventory, _counts(problem)
    is_settled, carried = np.full(len(counts), problem.settings.stock_is_current), []
    for run in dict.fromkeys(filter(None, [*published.names()[-1:], published.current])):
        if (stored := _read_counts(published, run)) is None:
            continue
        stored["withdrawn"] |= stored["ordered"] & (run != published.current)
        earlier = stored.reindex(counts.index).fillna({"ordered": False, "withdrawn": False}).astype(counts.dtypes)
        is_same = _are_same(counts, earlier)
        is_whole = is_same.sum() == (counts["on_hand"] + earlier["on_hand"]).count()
        is_stale = is_same & ~is_settled & _are_stale(problem, counts, earlier, is_whole, scheduled)
        inventory = inventory.flagged(STALE, is_stale, _reasons(earlier[is_stale], problem))
        counts.loc[is_stale] = earlier[is_stale]
        counts["ordered"] |= is_same & ~is_settled & earlier["ordered"] & (counts["as_of"] <= earlier["as_of"])
        is_settled |= is_stale
        carried.append(stored)
    kept = pd.concat([counts[counts["on_hand"].notna()], *carried])
    return replace(problem, inventory=inventory), kept[~kept.index.duplicated()]


def write_counts(publication: Path, counts: pd.DataFrame, orders: pd.DataFrame) -> None:
    sendable = orders["unique_id"][(orders["kind"] == ORDER) & (orders["order_quantity"] > 0)]
    counts.assign(ordered=counts["ordered"] | counts.index.isin(sendable)).to_parquet(publication / COUNTS)


def _counts(problem: Problem) -> pd.DataFrame:
    inventory, clock = problem.inventory, problem.inventory.clock
    orders = inventory.open_orders
    days = orders["due"].to_numpy("datetime64[D]").view(np.int64)
    figures = {
        "on_hand": inventory.given["on_hand"].to_numpy(),
        "on_order": inventory.on_order + inventory.lapsed,
        "due": np.bincount(orders["series"], days * orders["quantity"], len(problem.panel)).astype(np.float64),
    }
    dates = {"as_of": clock.as_of, "last_sales": clock.last_sales, "seen": problem.settings.today()}
    return _table(problem.panel.ids, figures, dates, ordered=False)


def _table(ids: np.ndarray, figures: dict[str, np.ndarray], dates: dict[str, object], ordered: object) -> pd.DataFrame:
    days = {name: np.datetime64(str(day), "ms") for name, day in dates.items()}
    index = pd.Index(ids, dtype=str, name="unique_id")
    return pd.DataFrame({**figures, **days, "ordered": ordered, "withdrawn": False}, index)


def _read_counts(published: Versions, run: str) -> pd.DataFrame | None:
    folder = published.root / run
    if (folder / COUNTS).exists():
        verify(folder, COUNTS, "Delete it, and check that tonight's order does not repeat the last one.")
        return pd.read_parquet(folder / COUNTS)
    # A publication of format 1 has one date for all, and the figures in its orders.
    if not (count := (read_record(published, run) or {}).get("stock_count")):
        return None
    orders = pd.read_parquet(folder / "orders.parquet").dropna(subset="on_hand")
    figures = {name: orders[name].to_numpy() for name in ("on_hand", "on_order")} | {
        "due": np.full(len(orders), np.nan)
    }
    ordered = (orders["kind"].isin([ORDER, PREVIEW]) & (orders["order_quantity"] > 0)).to_numpy()
    return _table(orders["unique_id"], figures, {key: count[key] for key in ("as_of", "last_sales", "seen")}, ordered)


def _are_same(counts: pd.DataFrame, earlier: pd.DataFrame) -> np.ndarray:
    figures = counts[["on_hand", "on_order", "due"]]
    return np.isclose(figures, earlier[figures.columns].fillna({"due": counts["due"]}), 1e-12).all(axis=1)


def _are_stale(
    problem: Problem, counts: pd.DataFrame, earlier: pd.DataFrame, is_whole: bool, scheduled: bool
) -> np.ndarray:
    """Of those that have not changed; `is_whole` if none has."""
    inventory, calendar = problem.inventory, problem.panel.calendar
    days = (counts["as_of"] - earlier["as_of"]).dt.days
    # By hand and on the same day, a later --as-of on the same sales only corrects the date.
    is_correction = (counts["last_sales"] <= earlier["last_sales"]) & (counts["seen"] == earlier["seen"])
    has_moved_on = (days > 0) & (scheduled | ~is_correction)
    since = calendar.periods(earlier["as_of"].fillna(counts["as_of"]).to_numpy())
    has_sold = inventory.past.in_last((problem.panel.length - since).clip(min=0)) > 0
    lead_days = inventory.terms.lead_time * calendar.frequency.days
    # What is delivered and sold out between counts may be at the same figure each time.
    has_turned_over = has_sold & ((counts["on_hand"] == 0) | (lead_days == 0)) & (days > lead_days)
    # An order that has never come was not sent.
    is_awaited = earlier["ordered"] & (days <= lead_days + DAYS_AWAITED) & ~has_turned_over
    is_stale = has_moved_on & (is_whole | is_awaited | (has_sold & ~has_turned_over))
    return (is_stale | (earlier["withdrawn"] & is_awaited)).to_numpy()


def _reasons(earlier: pd.DataFrame, problem: Problem) -> np.ndarray:
    since = earlier["as_of"].dt.strftime("Stock and open orders are unchanged since %Y-%m-%d, and ").astype(str)
    why = np.where(
        earlier["withdrawn"],
        "the order that was rolled back may have been sent",
        f"it is now {problem.inventory.clock.as_of}",
    )
    return (since + why + f". {WAY_ON}").to_numpy(object)
