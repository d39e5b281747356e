"""The real yfinance client, against recorded replies on loopback."""

import time
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yfinance

from forecasting.errors import InputError, ServiceError
from forecasting.settings import Settings
from forecasting.store.intake import keep
from tasks import yahoo as client
from tasks.preparing import prepare
from tests.support import snapshot
from tests.yahoo import recorded

BROKEN = {"chart": {"result": None, "error": {"code": "Internal Server Error", "description": "Try later"}}}
FAULTS = [
    (429, "Too Many Requests"),
    (500, "<html>Error</html>"),
    (500, BROKEN),
    (401, BROKEN),
    (200, "Will be right back"),
    (None, ""),
]


@pytest.fixture(autouse=True)
def pauses(yahoo, monkeypatch, tmp_path):
    taken = []
    yfinance.set_tz_cache_location(str(tmp_path / "cache"))
    monkeypatch.setattr(client, "sleep", taken.append)
    yahoo.replies.update(MSFT=recorded("MSFT_dividends_1y"), NVDA=recorded("NVDA_split_1y"))
    return taken


@pytest.fixture
def night(tmp_path):
    def night(tickers, **settings):
        settings = Settings(tickers=tickers, home=tmp_path / "home", **settings)
        intake, problem, version = keep(*prepare(settings), again=lambda: prepare(settings))
        return problem, pd.read_parquet(intake.dataset.history.root / version / "prices.parquet")

    return night


def result(reply):
    return reply["chart"]["result"][0]


def test_bars_are_stored_with_their_dividends_and_splits(night, tmp_path):
    _, stored = night("nvda, MSFT")
    assert list(stored) == ["unique_id", "ds", "open", "high", "low", "close", "volume", "dividends", "splits"]
    closes = result(recorded("MSFT_dividends_1y"))["indicators"]["quote"][0]["close"]
    assert stored.loc[stored["unique_id"] == "MSFT", "close"].tolist() == closes
    assert (stored["dividends"] > 0).sum() == 4 and stored["splits"].max() == 4
    assert (tmp_path / "home/history/MSFT_NVDA").is_dir()


def test_the_end_is_included_and_later_runs_lose_nothing(night):
    problem, stored = night("MSFT", start="2021-03-01", end="2021-07-02")
    assert [f"{day:%F}" for day in stored["ds"].agg(["min", "max"])] == ["2021-03-01", "2021-07-02"]
    assert str(problem.days_ahead[0, 0]) == "2021-07-06"  # after Independence Day
    problem, stored = night("MSFT", start="2021-09-01")
    assert problem.splits()["train"][0] == "2021-09-01" and len(stored) == 233


def test_tickers_keep_their_exchanges_own_dates_and_holidays(night, yahoo):
    yahoo.replies.update({"ALL.AX": recorded("ASX"), "BTC-USD": recorded("BTC-USD"), "EURUSD=X": recorded("EURUSD")})
    problem, stored = night("ALL.AX,BTC-USD,EURUSD=X,MSFT")
    sydney = stored.loc[stored["unique_id"] == "ALL.AX", "ds"]
    assert f"{sydney.min():%F}" == "2021-10-13" and sydney.dt.day_of_week.max() == 4
    ahead = dict(zip(problem.panel.ids, problem.days_ahead.astype(str), strict=True))
    assert "2022-01-25" in ahead["ALL.AX"] and "2022-01-26" not in ahead["ALL.AX"]
    assert "2022-02-18" in ahead["MSFT"] and "2022-02-21" not in ahead["MSFT"]
    assert (ahead["BTC-USD"][0], ahead["EURUSD=X"][0]) == ("2020-01-04", "2020-01-06")


@pytest.mark.parametrize(("closes_in", "quoted_ago", "kept"), [(60, 0, False), (-60, 120, False), (-60, 30, True)])
def test_todays_bar_counts_only_once_its_market_has_closed(yahoo, closes_in, quoted_ago, kept):
    reply, now = recorded("AAPL_2025"), int(time.time())
    live = result(reply)
    live["timestamp"][-1] = live["meta"]["regularMarketTime"] = now - quoted_ago
    live["meta"]["currentTradingPeriod"]["regular"] |= {"start": now - 600, "end": now + closes_in}
    yahoo.replies["AAPL"] = reply
    assert len(client.fetch(["AAPL"]).bars["AAPL"]) == 126 + kept


def test_a_null_bar_is_no_price(yahoo):
    for values in result(yahoo.replies["MSFT"])["indicators"]["quote"][0].values():
        values[100] = values[-1] = None
    quotes = client.fetch(["MSFT"])
    assert len(quotes.bars["MSFT"]) == 250 and quotes.bars["MSFT"]["close"].min() > 200


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_after_longer_and_longer_pauses(yahoo, pauses, fault):
    yahoo.faults["MSFT"] = [fault] * (4 if fault[0] in (401, 429, 500) else 2)  # yfinance asks twice on an error status
    quotes = client.fetch(["MSFT", "NVDA"])
    assert set(quotes.bars) == {"MSFT", "NVDA"} and not quotes.notes
    assert pauses == list(client.PAUSES[:2])


@pytest.mark.parametrize("fault", FAULTS)
def test_when_nothing_can_be_fetched_the_stored_prices_do_not_stand_in(night, yahoo, tmp_path, fault):
    night("MSFT")
    before = snapshot(tmp_path / "home")
    yahoo.faults["MSFT"] = [fault] * 99
    with pytest.raises(ServiceError, match=r"No prices were fetched\. 'MSFT' could not be fetched"):
        night("MSFT")
    assert snapshot(tmp_path / "home") == before


def test_an_unknown_ticker_is_named_and_the_others_go_on(night, pauses):
    problem, _ = night("NOSUCH,MSFT")
    assert list(problem.panel.ids) == ["MSFT"] and "Left out: Yahoo has no prices for 'NOSUCH'." in problem.notes
    with pytest.raises(InputError, match="no prices for 'NOSUCH'"):
        night("NOSUCH")
    assert not pauses


def test_a_ticker_that_fails_tonight_stays_stored_but_is_not_forecast(night, yahoo):
    night("MSFT,NVDA")
    yahoo.faults["MSFT"] = [FAULTS[0]] * 99
    problem, stored = night("MSFT,NVDA", calendar="msft=XNYS")
    assert list(problem.panel.ids) == ["NVDA"] and set(stored["unique_id"]) == {"MSFT", "NVDA"}
    assert "Left out: 'MSFT' could not be fetched: Yahoo limited the rate." in problem.notes


def test_a_split_rewrites_all_that_is_stored(night, yahoo):
    for name, values in result(yahoo.replies["NVDA"])["indicators"]["quote"][0].items():
        values[:] = values if name == "volume" else [4 * value for value in values]
    night("NVDA", end=date(2021, 7, 1))
    yahoo.replies["NVDA"] = recorded("NVDA_split_1y")
    _, stored = night("NVDA", start="2021-08-02")
    assert len(stored) == 252 and np.abs(np.diff(np.log(stored["close"]))).max() < 0.2


def test_a_last_close_in_pounds_is_brought_back_to_pence_and_the_currency_is_kept(night, yahoo, tmp_path):
    chart = yahoo.replies["MSFT"]["chart"]["result"][0]
    chart["meta"]["currency"], closes = "GBp", chart["indicators"]["quote"][0]["close"]
    last, closes[-1] = closes[-1], closes[-1] / 100
    problem, stored = night("MSFT")
    assert stored["close"].iloc[-1] == pytest.approx(last) and any("100 times off" in note for note in problem.notes)
    assert "Currency: GBp" in prepare(Settings(name="MSFT", home=tmp_path / "home"))[1].heading
