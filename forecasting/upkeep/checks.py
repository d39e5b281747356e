"""Checks on new data before training, and on forecasts and orders before publishing. Each returns what is wrong."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result
from forecasting.data.calendar import DAILY
from forecasting.data.panel import Panel
from forecasting.data.reading.ids import named
from forecasting.inventory.order_table import HELD
from forecasting.night import Night

SCHEDULED_MAX_AGE = {"day": 5, "trading day": 5, "week": 14, "month": 45}
OTHER_UNITS = 5
HALF_LOADED, BELOW_THE_LOWEST, SURPRISE = 0.65, 0.8, 4
LIKE_PERIODS, RECENT_PERIODS = 8, 28
MOST_UNKNOWN = 0.2
WILD_FORECAST, WILD_ORDER, WILD_PRICE = 5, 10, 1.5


def data_end(panel: Panel, last_day: np.datetime64) -> date:
    """The last day that the data covers. `last_day` is its last period's label."""
    return date.fromisoformat(str(last_day if panel.are_prices else panel.calendar.first_days(panel.length) - 1))


def check_rewritten(before: pd.Series, now: pd.Series) -> str | None:
    """Each item's recent demand as it was stored, and as tonight's data has it for the same periods."""
    ratios = (now.reindex(before.index) / before)[before > 0].dropna()
    if len(ratios) and ((ratios > 2).mean() > 0.5 or (ratios < 0.5).mean() > 0.5):
        return (
            f"Most items' past sales are now about {ratios.median():.3g} times what was stored. Have the units changed?"
        )
    return None


def check_new_periods(panel: Panel, count: int) -> str | None:
    """The last `count` periods, against those before them."""
    first, last = panel.length - count, panel.length - 1
    if count < 1 or len(_like(panel, last, first)) < 3:
        return None
    day = panel.calendar.dates(last)
    if ratio := _other_units(panel, first):
        return f"The new sales, to {day}, are {ratio:.3g} times the usual. Have the units changed?"
    lack = _lack(panel, last, first)
    # A drop that had begun by the last publication has been accepted.
    if lack and not any(_lack(panel, period, period) for period in np.flatnonzero(panel.traded[:first])[-3:]):
        return f"{day} has {lack}. Is it only half loaded?"
    return None


def thin_periods(panel: Panel, count: int) -> list[str]:
    """Notes on new periods before the last. Normal ones follow them, so they sway the forecast little."""
    first = panel.length - count
    lacks = {period: _lack(panel, period, first) for period in range(first, panel.length - 1)[-RECENT_PERIODS:]}
    return [
        f"{panel.calendar.dates(at)} has {lack}. If it is half loaded, give it again."
        for at, lack in lacks.items()
        if lack
    ]


def _like(panel: Panel, period: int, first: int) -> np.ndarray:
    """The latest periods before `first` on the same weekday."""
    season = 7 if panel.frequency is DAILY else 1
    like = np.arange(period % season, first, season)
    return like[panel.traded[like]][-LIKE_PERIODS:]


def _lack(panel: Panel, period: int, first: int) -> str | None:
    like = _like(panel, period, first)
    if len(like) < 3 or not panel.traded[period]:
        return None
    items = ~panel.closed[:, period] & panel.in_stock[:, period] & panel.observed[:, like].any(axis=1)
    unknown = items & np.isnan(panel.sales[:, period]) & ~np.isnan(panel.sales[:, like[-1]])
    if unknown.sum() > max(2, MOST_UNKNOWN * items.sum()):
        return f"no figure for {unknown.sum():,} of the {items.sum():,} items"
    recent = np.flatnonzero(panel.traded[:first])[-RECENT_PERIODS:]
    lack = _too_little(panel.y[:, np.r_[like, period]][items]) or _regulars_missing(
        panel.y[:, np.r_[recent, period]][items]
    )
    return None if not lack or _dipped_a_year_ago(panel, period) else lack


def _other_units(panel: Panel, first: int) -> float | None:
    """How many times the usual the sales from `first` on are, if that is beyond belief."""
    usual = _means(panel.y[:, max(0, first - panel.frequency.average_window) : first])
    y, usual = panel.y[usual > 0], usual[usual > 0, None]
    sold, expected = np.nansum(y, axis=0), (usual * ~np.isnan(y)).sum(axis=0)
    if not (due := expected[first:].sum()) or abs(sold[first:].sum() - due) <= SURPRISE * np.sqrt(due):
        return None
    ratio, earlier = (
        sold[first:].sum() / due,
        sold[:first][expected[:first] > 0] / expected[:first][expected[:first] > 0],
    )
    # A weekly market day, or last Christmas, was as far from the mean. Many periods on end were not.
    has_precedent = earlier.min() / 1.5 <= ratio < earlier.max() * 1.5 and (
        panel.length - first < LIKE_PERIODS or ratio < 1
    )
    return float(ratio) if _is_beyond(ratio, OTHER_UNITS) and not has_precedent else None


def _too_little(y: np.ndarray) -> str | None:
    """The last of `[N, periods]` that are alike, against the others."""
    for what, totals in (("items with a sale", (y > 0).sum(axis=0)), ("units", np.nansum(y, axis=0))):
        others, now = totals[:-1], totals[-1]
        normal = np.median(others)
        noise = max(1.48 * np.median(np.abs(others - normal)), 0.5 * np.sqrt(normal), 0.05 * normal)
        if now < min(HALF_LOADED * normal, BELOW_THE_LOWEST * others.min(), normal - SURPRISE * noise):
            return f"{now:,.0f} {what}, where {normal:,.0f} are usual"
    return None


def _regulars_missing(y: np.ndarray) -> str | None:
    """On a slow day the best sellers sell less. In a file that was cut short, some are not there at all."""
    unsold = y[:, :-1] == 0
    regular = (unsold.mean(axis=1) <= 0.1) & (_means(y[:, :-1]) >= 3)
    missing = (y[regular, -1] == 0).sum()
    if missing >= max(3, 0.25 * regular.sum(), unsold[regular].sum(axis=0).max() + 0.2 * regular.sum()):
        return f"no sale of {missing:,} of the {regular.sum():,} items that nearly always sell"
    return None


def check_forecasts(night: Result[Any], panel: Panel) -> str | None:
    """`panel` is lined up at its end."""
    if not isinstance(night, Night):
        ratios = night.forecast.mean[:, 0, 0] / panel.y[:, -1]
        wild = _is_beyond(ratios, WILD_PRICE)
        return (
            f"The next day's forecast for {named(panel.ids[wild])} is far from the last close." if wild.any() else None
        )
    frequency, horizon = panel.frequency, night.forecast.horizon
    recent = _means(panel.y[:, -frequency.average_window :])
    latest = _means(panel.y[:, -max(1, frequency.average_window // 4) :])
    ago = panel.year_ago(panel.length + horizon)[panel.length :]
    last_year = _means(panel.y[:, ago[(ago >= 0) & (ago < panel.length)]])
    highest = np.maximum.reduce([recent, latest, last_year, _means(panel.sales)])
    is_open = ~panel.closed_ahead(np.array([panel.length]), horizon)[:, 0]
    expected = (night.forecast.mean[:, 0].sum(axis=1) / np.maximum(is_open.sum(axis=1), 1)).sum()
    lowest = min(part[is_open.any(axis=1)].sum() for part in (recent, latest, *[last_year] * int(last_year.any())))
    if expected > WILD_FORECAST * highest.sum() + 1 or expected < (lowest - 1) / WILD_FORECAST:
        return f"The forecast is {expected:,.0f} units a {frequency.unit}, where {recent.sum():,.0f} sold lately."

    inventory = night.problem.inventory
    terms, owed = inventory.next_order, -inventory.given["on_hand"].clip(upper=0).sum()
    largest = np.nan_to_num(np.fmax.reduce(panel.sales, axis=1))
    need = WILD_ORDER * highest * (terms.lead_time + terms.review_period) + 2 * largest + 1
    most = (need + terms.moq + terms.pack_size + terms.min_stock).sum() + owed
    if (ordered := night.orders["order_quantity"][night.orders["kind"] != HELD].sum()) > most:
        return f"The orders come to {ordered:,.0f} units, where {recent.sum():,.0f} sold a {frequency.unit} lately."
    return None


def _means(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)


def _is_beyond(ratio: Any, factor: float) -> Any:
    return (ratio > factor) | (ratio < 1 / factor)


def _dipped_a_year_ago(panel: Panel, now: int) -> bool:
    """On the same weekday, or on the same date."""
    period, season = int(panel.year_ago(panel.length)[now]), 7 if panel.frequency is DAILY else 1
    totals = np.nansum(panel.y[:, : max(0, period + 1)], axis=0)
    days = (day for day in (period, period - (season > 1)) if day >= 4 * season)
    return any(totals[day] < HALF_LOADED * np.median(totals[day - 4 * season : day : season]) for day in days)
