from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import forecasting
from forecasting.errors import InputError
from forecasting.settings import Ingest
from forecasting.store.intake import keep, take_in
from tests.support import poisson_table, problem_of, random_walks, real_data

BARS = random_walks(1, 60).rename(columns={"T0": "Close"}).rename_axis("Date")
BARS = BARS.assign(Open=BARS["Close"] - 1, High=BARS["Close"] + 2, Low=BARS["Close"] - 2).round(4)


@pytest.mark.parametrize(
    ("file", "tickers", "rows", "last"),
    [
        ("AAPL_nasdaq.csv", 1, 2_516, ("AAPL", "2020-02-28", 273.36)),
        ("BTC-USD.csv", 1, 3_472, ("BTC-USD", "2024-03-19", 63_580.324219)),
        ("CLX_investing_vn.csv", 1, 1_371, ("CLX", "2024-12-31", 16_700)),
        ("FPT_metastock.csv", 1, 3_738, ("FPT", "2021-12-08", 95.5)),
        ("GOOG_2020_2021.csv", 1, 505, ("GOOG", "2021-12-31", 144.679504)),
        ("GOOG_yfinance_download.csv", 1, 501, ("GOOG", "2025-12-09", 317.75)),
        ("GOOG_yfinance_history.csv", 1, 5_111, ("GOOG", "2024-12-06", 176.490005)),
        ("sp500_2013_2018.csv.gz", 101, 124_047, ("XYL", "2018-02-07", 71.79)),
        ("", 106, 140_506, ("XYL", "2018-02-07", 71.79)),
    ],
)
def test_every_real_file_is_read_as_prices(file, tickers, rows, last):
    table = forecasting.inspect(real_data(f"prices/{file}")).clean_table()
    ticker, day, close = table.iloc[-1]
    assert (table["unique_id"].nunique(), len(table)) == (tickers, rows)
    assert (ticker, f"{day:%F}", close) == (*last[:2], pytest.approx(last[2]))


def test_a_short_volume_is_written_out():
    assert forecasting.inspect(real_data("prices/CLX_investing_vn.csv")).bars["CLX"]["volume"].iloc[-1] == 99_020


@pytest.mark.parametrize("by_ticker", [False, True])
def test_yfinances_download_of_several_tickers_is_read_as_a_frame_or_a_file(tmp_path, by_ticker):
    download = pd.concat({"A": BARS, "B": 2 * BARS[10:]}, axis=1, names=["Ticker", "Price"])
    download = download if by_ticker else download.swaplevel(axis=1).sort_index(axis=1)
    download.to_csv(tmp_path / "download.csv")
    for source in (download, tmp_path / "download.csv"):
        closes = {ticker: bars["close"].tolist() for ticker, bars in forecasting.inspect(source).bars.items()}
        assert closes == {"A": BARS["Close"].tolist(), "B": (2 * BARS["Close"][10:]).tolist()}


def test_closes_alone_are_prices_when_that_is_said():
    wide = random_walks(2, 30)
    long = wide.stack().rename_axis(["ds", "unique_id"]).rename("y").reset_index()
    for source in (wide, long):
        assert forecasting.inspect(source, kind="prices").bars["T1"]["close"].tolist() == wide["T1"].tolist()
    with pytest.raises(InputError, match="these are market prices"):
        forecasting.inspect(BARS, kind="sales")


def test_a_ticker_may_be_called_anything():
    tickers = ["AAPL", "DOW", "ID", "LOW", "MA", "MO", "OPEN", "TXN", "Y"]
    assert list(forecasting.inspect(random_walks(9, 30).set_axis(tickers, axis=1), kind="prices").bars) == tickers


def test_a_folders_updates_continue_their_ticker(tmp_path):
    BARS[:55].to_csv(tmp_path / "M&M.NS_2021-03-19.csv")
    BARS[51:56].to_csv(tmp_path / "M&M.NS_2021-03-22.csv")
    assert {ticker: len(bars) for ticker, bars in forecasting.inspect(tmp_path).bars.items()} == {"M&M.NS": 56}


def test_a_missing_day_is_never_a_price_of_zero(tmp_path):
    bars = BARS.astype(object)
    bars.iloc[5], bars.iloc[6], bars.iloc[7] = "null", 0, ""
    bars.drop(bars.index[8]).to_csv(tmp_path / "X.csv")
    panel = problem_of(tmp_path / "X.csv").whole
    np.testing.assert_allclose(panel.y[0], BARS["Close"].drop(BARS.index[5:9]), rtol=1e-6)


def test_todays_bar_is_left_out():
    bars = BARS.set_axis(pd.date_range(end=date.today(), periods=60))
    assert forecasting.inspect(bars).clean_table()["ds"].max().date() == date.today() - timedelta(1)


def test_a_close_that_is_not_adjusted_for_a_split_is():
    bars = BARS.copy()
    bars.iloc[:30] *= 2
    read = forecasting.inspect(bars.assign(**{"Adj Close": 0.97 * BARS["Close"]})).bars["prices"]
    np.testing.assert_allclose(read[["close", "low"]], BARS[["Close", "Low"]])


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (pd.concat([BARS, BARS[:1] + 1]), {}, "row 61.*there twice with different prices"),
        (BARS[::5], {}, "a price a week"),
        (BARS[:10], {}, "too little history"),
        (BARS.assign(Close="high"), {}, "row 1, column 'Close': 'high' is not a number"),
        (BARS, {"calendar": "Wall Street"}, "--calendar 'Wall Street'"),
        (BARS, {"freq": "W"}, "--freq is for sales"),
        (BARS, {"start": "2030-01-01"}, "no finished day's price from 2030-01-01"),
        (poisson_table(), {"calendar": "XNYS"}, "--calendar is for prices"),
    ],
)
def test_unusable_prices_are_refused(source, settings, message):
    with pytest.raises(InputError, match=message):
        problem_of(source, **settings)


@pytest.mark.parametrize(
    ("freq", "calendar", "ahead"),
    [
        ("B", None, ["2021-12-24", "2021-12-27", "2021-12-28"]),
        ("B", "XNYS", ["2021-12-27", "2021-12-28", "2021-12-29"]),
        ("B", "prices=xlon", ["2021-12-24", "2021-12-29", "2021-12-30"]),
        ("D", "XNYS", ["2021-12-24", "2021-12-25", "2021-12-26"]),
    ],
)
def test_forecast_dates_are_trading_days(freq, calendar, ahead):
    bars = BARS.set_axis(pd.date_range(end="2021-12-23", periods=60, freq=freq))
    assert problem_of(bars, calendar=calendar, horizon=3).days_ahead[0].astype(str).tolist() == ahead


@pytest.fixture
def ingest(tmp_path):
    def ingest(bars, file="GOOG.csv", **settings):
        bars.to_csv(tmp_path / file)
        settings = Ingest(source=tmp_path / file, home=tmp_path / "home", name="shares", **settings)
        intake, _, version = keep(take_in(settings, date.today()), None, again=None)
        return pd.read_parquet(intake.dataset.history.root / version / "prices.parquet")

    return ingest


@pytest.fixture
def goog():
    files = ("GOOG_2020_2021_before_split.csv", "GOOG_2020_2021.csv")
    return [pd.read_csv(real_data(f"prices/{file}"), index_col="Date") for file in files]


@pytest.mark.parametrize(
    ("stored", "new"), [(slice(None), slice(None)), (slice(400), slice(395, None)), (slice(400), slice(399, None))]
)
def test_a_split_brings_the_stored_history_onto_the_new_basis(ingest, goog, stored, new):
    before, after = goog
    ingest(before[stored])
    history = ingest(after[new], "tonight.csv")
    np.testing.assert_allclose(history[["open", "close"]], after[["Open", "Close"]], rtol=1e-6)
    np.testing.assert_allclose(history["volume"], after["Volume"], rtol=1e-3)


def test_an_older_export_is_brought_onto_the_stored_basis(ingest, goog):
    before, after = goog
    ingest(after[200:])
    np.testing.assert_allclose(ingest(before[:210])["close"], after["Close"], rtol=1e-6)


def test_two_bases_with_no_day_in_common_are_refused(ingest, goog):
    before, after = goog
    ingest(before[:400])
    with pytest.raises(InputError, match="may be on another basis"):
        ingest(after[400:])
    assert ingest(before[400:])["close"].tolist() == before["Close"].tolist()


def test_a_dividend_rebases_and_a_correction_does_not(ingest):
    ingest(BARS[:50])
    np.testing.assert_allclose(ingest(0.99 * BARS[49:])["close"], 0.99 * BARS["Close"])
    closes = ingest(0.99 * BARS[20:21].assign(Close=101))["close"]
    np.testing.assert_allclose(closes, 0.99 * BARS["Close"].mask(BARS.index == BARS.index[20], 101))


@pytest.mark.parametrize("row", [20, 59])
def test_a_slip_is_mended_and_not_taken_for_a_split(ingest, row):
    ingest(BARS.mul(np.where(np.arange(60) == row, 10, 1), axis=0))
    stored = ingest(BARS[["Close"]][row : row + 1], kind="prices")
    assert stored["close"].tolist() == BARS["Close"].tolist() and stored["open"].notna().all()


def test_another_share_or_sales_are_not_merged_in(ingest):
    ingest(BARS[:50])
    for factors in (np.r_[[np.nan] * 20, [0.97] * 10, [1] * 30], random_walks(1, 60, seed=1)["T0"].to_numpy()):
        with pytest.raises(InputError, match="not by one factor"):
            ingest(BARS.mul(factors, axis=0).dropna())
    with pytest.raises(InputError, match=r"holds prices, and .* is read as sales"):
        ingest(poisson_table().set_index("ds"))


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_last_close_in_another_unit_is_refused_and_an_earlier_one_repaired(factor):
    def with_slip(day, **columns):
        return BARS.assign(Close=BARS["Close"].mask(BARS.index == BARS.index[day], factor * BARS["Close"]), **columns)

    with pytest.raises(InputError, match="as if pence and pounds were mixed"):
        forecasting.inspect(with_slip(-1))
    assert forecasting.inspect(with_slip(-5)).clean_table()["y"].tolist() == pytest.approx(BARS["Close"].tolist())


@pytest.mark.parametrize("days", [1, 2])
def test_a_nights_close_in_another_unit_never_rescales_the_history(shop, days):
    def ingest(bars):
        bars.to_csv(shop.folder / "T.csv")
        settings = Ingest(source=shop.folder / "T.csv", home=shop.folder / "home")
        return keep(take_in(settings, date.today()), None, None)[0].history.bars["T"]["close"].tolist()

    ingest(BARS[: 61 - days])
    slip = BARS[-days:].mul([1, 0.01][-days:], axis=0)
    with pytest.raises(InputError, match="as if pence and pounds were mixed"):
        ingest(slip)
    assert ingest(BARS.mul([1] * 59 + [100], axis=0).assign(Currency="GBp")) == pytest.approx(BARS["Close"].tolist())
