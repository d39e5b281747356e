"""The settings that say how a source is read. They stay light to import: `--help` reads them."""

import codecs
import csv
import re
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, field_validator

from forecasting.data.sources.address import Address

NO_ID = "none"
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def local_time(timezone: str | None, timestamp: float | None = None) -> datetime:
    """On the clocks of that zone, or of this machine; now, unless a `timestamp` is given."""
    zone = ZoneInfo(timezone) if timezone else None
    return (datetime.now(zone) if timestamp is None else datetime.fromtimestamp(timestamp, zone)).replace(tzinfo=None)


class ReadSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    source: Address | None = Field(
        default=None,
        repr=False,
        description="Sales: a CSV, Excel or Parquet file, a folder, a pattern, a URL or a database's address. Write "
        "a password as ${VARIABLE}. Empty: the stored history of the data set that is named, or else the demo.",
    )
    kind: Literal["sales", "prices"] | None = Field(
        default=None, description="sales or prices. Default: prices if there are open, high, low and close columns."
    )
    query: Address | None = Field(
        default=None, repr=False, description="The SQL that selects the sales from a database."
    )
    sheet: str | None = Field(default=None, description="The workbook's sheet, where several hold a table.")
    date_column: str | None = Field(
        default=None, description="The column of dates, where the file does not make it plain."
    )
    id_columns: list[str] | None = Field(
        default=None, description=f"The columns that name an item, separated by commas; or {NO_ID}, for one series."
    )
    value_column: list[str] | None = Field(
        default=None, description="The column of units sold; or several, separated by commas, that are each a product."
    )
    count_lines: bool = Field(default=False, description="Count each line as one unit sold.")
    add: bool = Field(
        default=False,
        description="The source's lines are further sales, such as another till's, added to what is stored for their "
        "days. The same lines twice count once.",
    )
    dayfirst: bool | None = Field(
        default=None, description="Whether 01/02/2024 is 1 February, where the dates do not show it."
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="The mark before decimals, where numbers like 1.234 do not show it."
    )
    encoding: str | None = Field(default=None, description="Of text files, such as cp1254, if names come out garbled.")
    blanks: Literal["zero", "unknown"] | None = Field(
        default=None,
        description="What a blank quantity means: zero or unknown. Default: unknown, except in a pivot table.",
    )
    missing_dates: Literal["zero", "closed"] | None = Field(
        default=None, description="What a date with no line for any item means: zero or closed. Default: closed."
    )
    freq: Literal["D", "W", "M"] | None = Field(
        default=None, description="Forecast days (D), or sum to weeks (W) or months (M). Default: as in the source."
    )
    week_start: Weekday = Field(
        default="mon", description="The first day of the weeks that days are summed to. Default: mon."
    )
    week_ending: bool | None = Field(
        default=None, description="Whether a week's date is its last day. Default: only if the column's name says so."
    )
    include_today: bool = Field(
        default=False, description="Today's sales are complete, as in a run after closing time."
    )
    timezone: str | None = Field(
        default=None, description="The shop's, such as Europe/Paris: it decides when today is. Default: this machine's."
    )
    in_stock: Address | None = Field(
        default=None,
        repr=False,
        description="A file of true and false by item and date, in any layout: false is an empty shelf.",
    )
    future: Address | None = Field(
        default=None,
        repr=False,
        description="A file of item, date and the columns known ahead, such as price, promo or open.",
    )

    def today(self) -> date:
        return local_time(self.timezone).date()

    def spelling(self) -> "ReadSettings":
        """Those that also hold for the files that come with the sales."""
        return ReadSettings(dayfirst=self.dayfirst, decimal_mark=self.decimal_mark, encoding=self.encoding)

    @field_validator("id_columns", "value_column", mode="before")
    @classmethod
    def _names(cls, names: Any) -> Any:
        if isinstance(names, str):
            names = [name.strip() for name in next(csv.reader([names], skipinitialspace=True), []) if name.strip()]
        return names or None

    @field_validator("freq", mode="before")
    @classmethod
    def _capital(cls, freq: Any) -> Any:
        return freq.upper() if isinstance(freq, str) else freq

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, timezone: str | None) -> str | None:
        try:
            return ZoneInfo(timezone).key if timezone else None
        except (ValueError, OSError, ZoneInfoNotFoundError):
            raise ValueError("give a time zone such as Europe/Paris or UTC") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and "".encode(encoding).decode(encoding) + codecs.lookup(encoding).name
        except LookupError:
            raise ValueError("give an encoding such as utf-8, cp1252 or cp1250") from None


class IngestSettings(ReadSettings):
    tickers: list[str] | None = Field(
        default=None, description="Fetch daily prices from Yahoo Finance in place of a source, as in GOOG,AAPL."
    )
    start: date | None = Field(default=None, description="For prices: the first day to use.")
    end: date | None = Field(default=None, description="For prices: the last day to use, itself included.")
    calendar: str | None = Field(
        default=None,
        description="For prices: the exchange, as in XNYS or 24/7, or by ticker as in GOOG=XNYS,SAP=XETR. "
        "Default: Yahoo's, else weekdays.",
    )
    replace: bool = Field(
        default=False, description="The source replaces all that is stored for its dates, and not only for its items."
    )
    new_items: bool = Field(
        default=False, description="Add the source although its items are not those that are stored."
    )

    @field_validator("tickers", mode="before")
    @classmethod
    def _symbols(cls, tickers: Any, info: Any) -> Any:
        if not tickers:
            return None
        symbols = re.split(r"[,\s]+", (tickers if isinstance(tickers, str) else ",".join(map(str, tickers))).upper())
        if info.data.get("source"):
            raise ValueError("give either tickers or a SOURCE")
        if not any(symbols) or not all(re.fullmatch(r"(\^?\w[\w.=&-]{0,30})?", symbol) for symbol in symbols):
            raise ValueError("give Yahoo's symbols, such as GOOG, BRK-B, ^GSPC or EURUSD=X")
        return list(dict.fromkeys(filter(None, symbols)))

    @field_validator("end")
    @classmethod
    def _after_start(cls, end: date | None, info: Any) -> date | None:
        if end and (start := info.data.get("start")) and end < start:
            raise ValueError(f"this is before the start, {start}")
        return end
