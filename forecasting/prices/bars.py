"""Daily bars by ticker, and their form in the store."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from forecasting.data.reading.ids import same_looking
from forecasting.data.records import Records

PRICES = ["open", "high", "low", "close"]
COLUMNS = [*PRICES, "volume", "dividends", "splits"]

Bars: TypeAlias = dict[str, pd.DataFrame]  # each with COLUMNS, by rising date, and a close above zero


@dataclass(frozen=True)
class Quotes:
    """What a source gave."""

    label: str
    bars: Bars
    heading: list[str]
    notes: list[str]
    calendars: dict[str, str] = field(default_factory=dict)  # by ticker, where the source knows them
    currencies: dict[str, str] = field(default_factory=dict)  # the same
    is_fetched: bool = False


def priced(bars: pd.DataFrame) -> pd.DataFrame:
    """A day with no price is often written as zero."""
    bars = bars.reindex(columns=COLUMNS).astype(np.float64).sort_index()
    bars[PRICES] = bars[PRICES].where(bars[PRICES] > 0)
    return bars[bars["close"].notna()]


def days_of(bars: pd.DataFrame) -> np.ndarray:
    return bars.index.to_numpy("datetime64[D]")


def to_records(bars: Bars) -> Records:
    order, ids = same_looking(pd.Series(list(bars), dtype=str))
    rows = pd.concat(bars.values())
    tickers = pd.Categorical.from_codes(np.repeat(order, list(map(len, bars.values()))), ids)
    columns = {name: rows[name].to_numpy() for name in COLUMNS}
    return Records.of_lines(tickers, days_of(rows), np.arange(len(rows)), columns).gathered("the prices")


def from_records(records: Records) -> Bars:
    rows = pd.DataFrame(records.columns, pd.DatetimeIndex(records.days))
    return {records.ids[series]: bars for series, bars in rows.groupby(records.series)}
