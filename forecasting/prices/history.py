"""All that is known of a data set's prices: tonight's quotes, added to what was stored."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY
from forecasting.data.dating import AGES, nearest_grid
from forecasting.data.reading.habits import Habits
from forecasting.data.reading.ids import named
from forecasting.data.reading.source import Stored
from forecasting.data.settings import IngestSettings
from forecasting.errors import InputError
from forecasting.prices.bars import Bars, Quotes, days_of, from_records, to_records
from forecasting.prices.basis import join_bases
from forecasting.prices.currency import in_one_unit

FOR_SALES_ONLY = (
    "add",
    "future",
    "in_stock",
    "items",
    "open_orders",
    "country",
    "count_lines",
    "missing_dates",
    "blanks",
)
STALE_DAYS = 7
SUSPECT_MOVE = 0.55  # in logs


@dataclass(frozen=True)
class PriceHistory(Stored):
    label: str
    bars: Bars  # those to forecast from
    source_heading: list[str]
    notes: list[str]
    objections: list[str] = field(default_factory=list)

    @property
    def heading(self) -> list[str]:
        dates = [bars.index[end] for bars in self.bars.values() for end in (0, -1)]
        currencies = {self.habits.currencies.get(ticker, "not given") for ticker in self.bars}
        return [
            *self.source_heading,
            "Frequency: trading days",
            f"Series: {len(self.bars):,} ({named(np.array(sorted(self.bars)), 8)})",
            f"Currency: {', '.join(sorted(currencies))}",
            f"Dates: {min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}, {sum(map(len, self.bars.values())):,} closes",
        ]

    @property
    def summary(self) -> list[str]:
        return [*self.heading, *self.notes]

    def clean_table(self) -> pd.DataFrame:
        table = to_records(self.bars).to_frame().rename(columns={"close": "y"})
        return table[["unique_id", "ds", "y"]].astype({"unique_id": str, "ds": "datetime64[ms]"})


def add_quotes(quotes: Quotes | None, stored: Stored | None, settings: IngestSettings, today: date) -> PriceHistory:
    """With no `quotes`, what is stored."""
    for key in FOR_SALES_ONLY if settings.freq in (None, "D") else ("freq",):
        if getattr(settings, key, None):
            raise InputError(f"--{key.replace('_', '-')} is for sales, and these are prices.")
    quotes = quotes or Quotes("the stored history", {}, ["Source: the stored history"], [])
    bars, notes = from_records(stored.records) if stored else {}, list(quotes.notes)
    start, end = (None if day is None else pd.Timestamp(day) for day in (settings.start, settings.end))
    shown = Habits(calendars=quotes.calendars, currencies=quotes.currencies)
    habits = (stored.habits if stored else Habits(kind="prices")).with_later(shown)
    for ticker, new in quotes.bars.items():
        old, place, currency = bars.get(ticker), f"{quotes.label}: {ticker!r}", habits.currencies.get(ticker)
        new = in_one_unit(new, currency, place, notes)
        if quotes.is_fetched:
            # The stored dates are taken again too, so that they are on tonight's basis.
            first = start if old is None or start is None else min(start, old.index[0])
            new = new[first : end if old is None or end is None else max(end, old.index[-1])]
        else:
            new = _finished(new, place, today, settings.include_today, notes)
        if len(new):
            joined = new if old is None or settings.replace else _joined(old, new, ticker, quotes, notes)
            bars[ticker] = in_one_unit(joined, currency, place, notes)

    # A ticker that could not be fetched is stored, but not forecast from old prices.
    wanted = {ticker: bars[ticker][start:end] for ticker in bars if not quotes.is_fetched or ticker in quotes.bars}
    chosen = {ticker: wanted[ticker] for ticker in sorted(wanted) if len(wanted[ticker])}
    if not chosen:
        span = f"from {settings.start or 'the first'} to {settings.end or 'today'}"
        raise InputError(f"{quotes.label}: there is no finished day's price {span}.")
    if missing := sorted({*wanted, *quotes.bars} - set(chosen)):
        notes.append(f"Tickers with no price on the dates asked for, left out: {named(np.array(missing), 9)}.")
    return PriceHistory(
        to_records(bars),
        habits,
        quotes.label,
        chosen,
        quotes.heading,
        [*notes, *_cautions(chosen, settings.end or today)],
    )


def _finished(bars: pd.DataFrame, place: str, today: date, include_today: bool, notes: list[str]) -> pd.DataFrame:
    days = days_of(bars)
    if len(days) > 5 and (unit := nearest_grid(days)[0].frequency) is not DAILY:
        raise InputError(f"{place} has a price a {unit.unit}. Prices must be daily.")
    if (gaps := np.diff(days).astype(np.int64) > AGES).any():
        at = int(gaps.argmax())
        raise InputError(f"{place} has no price between {days[at]} and {days[at + 1]}. Correct that date.")
    unfinished = days >= np.datetime64(today) + include_today
    if unfinished.any():
        notes.append(f"{place} from {days[unfinished][0]} on is left out, as that day is not over.")
    return bars[~unfinished]


def _joined(old: pd.DataFrame, new: pd.DataFrame, ticker: str, quotes: Quotes, notes: list[str]) -> pd.DataFrame:
    try:
        return join_bases(old, new, f"{quotes.label}: {ticker!r}", "the stored history", notes)
    except InputError:
        if not quotes.is_fetched:
            raise
    notes.append(
        f"The stored prices of {ticker!r} do not fit tonight's, which replace them. The earlier state keeps them."
    )
    return new


def _cautions(bars: Bars, until: date) -> list[str]:
    newest = max(own.index[-1] for own in bars.values())
    notes = []
    if (age := (pd.Timestamp(until) - newest).days) > STALE_DAYS:
        notes.append(f"The newest price is from {newest:%Y-%m-%d}, {age:,} days before {until}. Forecasts start there.")
    if ended := [ticker for ticker, own in bars.items() if (newest - own.index[-1]).days > STALE_DAYS]:
        notes.append(
            f"Tickers that end earlier than the others, and are forecast from there: {named(np.array(ended), 9)}."
        )
    moves = {ticker: np.log(own["close"]).diff().abs() for ticker, own in bars.items()}
    if jumps := [
        f"{ticker!r} on {move.idxmax():%Y-%m-%d}" for ticker, move in moves.items() if move.max() > SUSPECT_MOVE
    ]:
        notes.append(f"Moves so large that they may be splits which were not adjusted for: {', '.join(jumps[:9])}.")
    return notes
