"""The days on which each ticker will trade."""

from typing import Any

import numpy as np
import pandas as pd

from forecasting.data.calendar import weekday
from forecasting.data.periods import trading_weekdays
from forecasting.data.reading.ids import named
from forecasting.errors import InputError
from forecasting.prices.bars import Bars, days_of

EVERY_DAY, WEEKDAYS = "24/7", "24/5"
RECENT_DAYS = 120


def days_ahead(bars: Bars, known: dict[str, str], asked: str | None, horizon: int) -> tuple[np.ndarray, list[str]]:
    """`[N, H]` trading days after each ticker's last, and notes. `known` calendars give way to the `asked` one.

    That is a name, or names by ticker as in `GOOG=XNYS,SAP.DE=XETR`.
    """
    entries = {
        ticker.strip().upper(): name.strip()
        for ticker, _, name in (entry.rpartition("=") for entry in (asked or "").split(","))
        if name.strip()
    }
    unused = sorted(entries.keys() - {"", *map(str.upper, bars)})
    notes = [f"--calendar names tickers that are not forecast: {named(np.array(unused))}."] if unused else []
    ahead, users = {}, dict[str, list[str]]()
    last = {ticker: days_of(own)[-1] for ticker, own in bars.items()}
    for ticker, own in bars.items():
        days = days_of(own)[-RECENT_DAYS:]
        traded = (
            trading_weekdays(days) if days[-1] - days[0] >= 14 else np.arange(7) < (7 if weekday(days).max() > 4 else 5)
        )
        is_always_open = known.get(ticker) == EVERY_DAY or traded.all()
        name = entries.get(ticker.upper()) or (EVERY_DAY if is_always_open else entries.get("") or known.get(ticker))
        weekmask = np.ones(7, bool) if name == EVERY_DAY else traded if traded[5:].any() else np.arange(7) < 5
        ahead[ticker] = np.busday_offset(last[ticker], 1 + np.arange(horizon), "backward", weekmask=weekmask)
        users.setdefault(name or WEEKDAYS, []).append(ticker)

    for name, tickers in users.items():
        said = {EVERY_DAY: "every day", WEEKDAYS: "their usual weekdays, holidays included"}.get(name)
        if said is None:
            first, end = min(map(last.__getitem__, tickers)), max(map(last.__getitem__, tickers)) + 2 * horizon + 30
            if (sessions := _sessions(name, first, end)) is None:
                said = f"weekdays, as the holidays of {name} are not known for those dates"
            for ticker in () if sessions is None else tickers:
                assert sessions is not None
                ahead[ticker] = sessions[sessions > last[ticker]][:horizon]
        notes.append(f"Forecast dates of {named(np.array(tickers))}: {said or f'the trading days of {name}'}.")
    return np.stack([ahead[ticker] for ticker in bars]), notes


def _sessions(name: str, first: Any, end: Any) -> np.ndarray | None:
    import exchange_calendars  # slow to import

    if name.upper() not in exchange_calendars.get_calendar_names():
        raise InputError(f"--calendar {name!r}: give an exchange's code such as XNYS, XLON or XETR, or {EVERY_DAY}.")
    try:
        calendar = exchange_calendars.get_calendar(name.upper(), pd.Timestamp(first), pd.Timestamp(end))
    except ValueError:
        return None
    return calendar.sessions.to_numpy("datetime64[D]")
