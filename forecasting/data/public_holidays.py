"""Public holidays as known-ahead columns, and as the way to find "this time last year" around them."""

from dataclasses import replace
from datetime import date

import holidays
import numpy as np

from forecasting.data.calendar import DAILY, Calendar
from forecasting.data.panel import Panel
from forecasting.errors import InputError

RUN_UP_DAYS, WAKE_DAYS = 14, 7
FIXED_DATE_DAYS = 4


def with_holidays(panel: Panel, country: str, horizon: int) -> Panel:
    calendar, length = panel.calendar, panel.length + horizon
    edges = calendar.first_days(np.arange(length + 1))
    days_off, occasions = _look_up(country, range(edges[0].item().year - 1, edges[-1].item().year + 2))
    days = np.arange(edges[0], edges[-1])
    following = np.minimum(np.searchsorted(days_off, days, side="right"), len(days_off) - 1)
    wait = (days_off[following] - days).astype(int)
    by_day = {
        "public holiday": np.isin(days, days_off),
        "holiday ahead": np.where(wait > 0, 1 / np.maximum(wait, 1), 0),
    }
    columns = {
        name: np.broadcast_to(
            np.add.reduceat(values.astype("f"), (edges[:-1] - edges[0]).astype(int)), (len(panel), length)
        )
        for name, values in by_day.items()
    }
    return replace(panel, known={**panel.known, **columns}, aligned_year_ago=_align(calendar, length, occasions))


def _look_up(country: str, years: range) -> tuple[np.ndarray, dict[tuple[str, int], date]]:
    """The days off; and the first day of each named occasion in each year, unofficial ones included."""
    code, _, region = country.upper().partition("-")
    try:
        public = holidays.country_holidays(code, region or None, years)
    except NotImplementedError as error:
        raise InputError(f"--country {country!r}: {error}. Give an ISO code such as VN, DE or US-CA.") from None
    if not public:
        raise InputError(f"--country {country!r}: no holidays are known from {years[0]} to {years[-1]}.")
    categories = {holidays.PUBLIC, holidays.UNOFFICIAL} & set(public.supported_categories)
    named = holidays.country_holidays(code, region or None, years, observed=False, categories=categories)
    occasions = {(name, day.year): day for day in sorted(named, reverse=True) for name in named.get_list(day)}
    return np.array(sorted(public), "datetime64[D]"), occasions


def _align(calendar: Calendar, length: int, occasions: dict[tuple[str, int], date]) -> np.ndarray:
    """`[length]`: near an occasion, the period as far from last year's; elsewhere, the plain one a year back."""
    frequency = calendar.frequency
    plain = np.arange(length) - frequency.year
    year_ago, moved = plain.copy(), np.zeros(length, bool)
    pairs = sorted({(day, occasions.get((name, year - 1), day)) for (name, year), day in occasions.items()})
    pairs = [(day, earlier) for day, earlier in pairs if earlier < day]
    fixed = [pair for pair in pairs if abs((pair[0] - pair[1]).days - 365) <= 2]
    moving = _one_per_feast([pair for pair in pairs if pair not in fixed])
    # The moving ones come second, and win.
    for group, before, after in ((fixed, FIXED_DATE_DAYS, FIXED_DATE_DAYS), (moving, RUN_UP_DAYS, WAKE_DAYS)):
        distance = np.full(length, np.inf)
        for pair in group:
            now, then = calendar.periods(np.array(pair, "datetime64[D]"))
            near = np.arange(max(0, now - before // frequency.days), min(length, now + after // frequency.days + 1))
            near = near[abs(near - now) < distance[near]]
            year_ago[near], distance[near], moved[near] = near - (now - then), abs(near - now), group is moving

    # An ordinary period must not look back on a feast that has since moved away. It takes a vacated one.
    claimed, vacated = set(year_ago[moved]), set(plain[moved])
    step = 7 if frequency is DAILY else 1
    for period in np.flatnonzero(~moved & np.isin(year_ago, list(claimed))):
        nearby = [year_ago[period] + step * shift for shift in sorted(range(-6, 7), key=abs)]
        free = [other for other in nearby if other not in claimed]
        year_ago[period] = min(free, key=lambda other: other not in vacated, default=year_ago[period])
    return year_ago


def _one_per_feast(pairs: list[tuple[date, date]]) -> list[tuple[date, date]]:
    """Tet and Easter have several named days. Take the one after the eve."""
    feasts: list[list[tuple[date, date]]] = []
    for pair in pairs:
        if not feasts or (pair[0] - feasts[-1][-1][0]).days > 3:
            feasts.append([])
        feasts[-1].append(pair)
    return [feast[len(feast) > 2] for feast in feasts]
