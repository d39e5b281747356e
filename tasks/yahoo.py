"""Daily bars from Yahoo Finance, through yfinance."""

import logging
import os
from collections import deque
from time import sleep
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import yfinance
from curl_cffi.requests import Response, Session
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

from forecasting.errors import InputError, ServiceError
from forecasting.prices.bars import Quotes, priced
from forecasting.prices.calendars import EVERY_DAY

PAUSES = (2, 6, 18)  # seconds before each further round
QUOTE_DELAY = pd.Timedelta(minutes=20)
FIELDS = {"Stock Splits": "splits"}
# Yahoo's names for exchanges, by their ISO 10383 codes.
EXCHANGES = {
    "XNYS": "NYQ NYS NMS NGM NCM NAS NIM ASE PCX BTS PNK OQB OQX SNP DJI WCB",
    "XTSE": "TOR VAN CNQ NEO", "XMEX": "MEX", "BVMF": "SAO", "XBUE": "BUE", "XSGO": "SGO",
    "XLON": "LSE IOB FGI", "XDUB": "ISE", "XETR": "GER", "XFRA": "FRA", "XPAR": "PAR", "XAMS": "AMS", "XBRU": "BRU",
    "XLIS": "LIS", "XMAD": "MCE", "XMIL": "MIL", "XSWX": "EBS", "XWBO": "VIE", "XSTO": "STO", "XCSE": "CPH",
    "XOSL": "OSL", "XHEL": "HEL", "XWAR": "WSE", "XPRA": "PRA", "XBUD": "BUD", "XIST": "IST", "XTAE": "TLV",
    "XSAU": "SAU", "XJSE": "JNB", "XBOM": "BSE NSI", "XTKS": "JPX OSA", "XKRX": "KSC KOE", "XHKG": "HKG",
    "XSHG": "SHH SHZ", "XTAI": "TAI TWO", "XSES": "SES", "XBKK": "SET", "XKLS": "KLS", "XIDX": "JKT", "XASX": "ASX",
    "XNZE": "NZE", EVERY_DAY: "CCC",
}  # fmt: skip
CALENDARS = {name: code for code, names in EXCHANGES.items() for name in names.split()}


class _Session(Session):
    """Notes the last status, which yfinance hides. NIGHTCAST_YAHOO_URL sends every request to a mirror."""

    chart_status = 0

    def request(self, method: Any, url: str, *arguments: Any, **options: Any) -> Response:
        if mirror := os.environ.get("NIGHTCAST_YAHOO_URL"):
            url = mirror.rstrip("/") + urlsplit(url)._replace(scheme="", netloc="").geturl()
        response = super().request(method, url, *arguments, **options)
        if "/chart/" in url:
            self.chart_status = response.status_code
        return response


def fetch(tickers: list[str]) -> Quotes:
    """Each ticker's whole history, so that it is on one basis. Those that cannot be had are named in the notes."""
    yfinance.config.debug.hide_exceptions = False
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)
    bars, calendars, currencies, notes = {}, dict[str, str](), dict[str, str](), list[str]()
    unknown, failed, waiting = [], dict[str, str](), deque(tickers)
    with _Session(impersonate="chrome") as session:
        for pause in (0, *PAUSES):
            if pause and waiting:
                sleep(pause)
            for _ in range(len(waiting)):
                ticker = waiting.popleft()
                try:
                    bars[ticker], calendar, currency = _fetch_one(ticker, session, notes)
                    calendars |= {ticker: calendar} if calendar else {}
                    currencies |= {ticker: currency} if currency else {}
                except Exception as error:  # yfinance lets through whatever a bad reply causes
                    if session.chart_status == 404 or (
                        isinstance(error, YFTickerMissingError) and session.chart_status <= 400
                    ):
                        unknown.append(ticker)
                        continue
                    failed[ticker] = _cause(error, session.chart_status)
                    waiting.append(ticker)
                    if isinstance(error, YFRateLimitError):
                        break

    problems = [f"Yahoo has no prices for {', '.join(map(repr, unknown))}."] * bool(unknown)
    problems += [
        f"{ticker!r} could not be fetched: {failed.get(ticker, 'Yahoo limited the rate')}." for ticker in waiting
    ]
    if not bars:
        raise (ServiceError if waiting else InputError)(f"No prices were fetched. {' '.join(problems)}")
    notes = [*(f"Left out: {problem}" for problem in problems), *notes]
    return Quotes("Yahoo Finance", bars, ["Source: Yahoo Finance"], notes, calendars, currencies, is_fetched=True)


def _fetch_one(symbol: str, session: _Session, notes: list[str]) -> tuple[pd.DataFrame, str | None, str | None]:
    """Its bars, calendar and currency."""
    session.chart_status = 0
    YfData(session).cache_get.cache_clear()  # it keeps bad replies too
    ticker = yfinance.Ticker(symbol, session=session)
    # Not adjusted for dividends: the close is then the price that was quoted, adjusted for splits alone.
    rows = ticker.history(period="max", auto_adjust=False, keepna=True, timeout=20)
    about = ticker.get_history_metadata()
    rows = rows.rename(columns=lambda name: FIELDS.get(name, name.lower()))
    if not rows.empty:
        rows = rows.tz_localize(None)
    bars = priced(rows[~rows.index.duplicated(keep="last")])
    if len(bars) < len(rows):
        notes.append(f"Days with no price for {symbol!r}, left out: {len(rows) - len(bars):,}.")
    if len(bars) and _is_unfinished(bars.index[-1], about):
        notes.append(f"The bar of {symbol!r} for {bars.index[-1]:%Y-%m-%d} is left out, as its market has not closed.")
        bars = bars[:-1]
    if bars.empty:
        raise YFTickerMissingError(symbol, "no finished bars")
    is_crypto = about.get("instrumentType") == "CRYPTOCURRENCY"
    return bars, EVERY_DAY if is_crypto else CALENDARS.get(about.get("exchangeName")), about.get("currency")


def _is_unfinished(day: pd.Timestamp, about: Any) -> bool:
    now = pd.Timestamp.now(about["exchangeTimezoneName"])
    hours = about.get("currentTradingPeriod", {}).get("regular")
    if not hours or day.date() not in (hours["start"].date(), hours["end"].date()):
        return day.date() >= now.date()
    # Quotes come late, so just after the close the last one may still be from before it.
    has_last_quote = about.get("regularMarketTime", now) >= hours["end"]
    return now < hours["end"] + (pd.Timedelta(0) if has_last_quote else QUOTE_DELAY)


def _cause(error: Exception, status: int) -> str:
    if isinstance(error, YFRateLimitError):
        return "Yahoo limited the rate"
    return f"Yahoo answered with status {status}" if status >= 400 else " ".join(str(error).split())[:150].rstrip(".")
