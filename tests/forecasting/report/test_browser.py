"""report.html in Chromium, against the files that were published beside it."""

import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import forecasting
from forecasting.data.demo import demo_sales
from forecasting.store.publication import write_publication
from tests.support import poisson_table, real_data

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")]
NAMES = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script>",
    "Bánh mì Đà Nẵng",
    "=1+1",
    "<!--",
    "it's  so",
]


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@contextmanager
def opened(browser, night, folder, width=1280):
    """With everything unfolded. It must say nothing to the console, ask nothing of the network, and fit the window."""
    write_publication(folder, night, "shop", {})
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda happened: events.append(getattr(happened, "url", None) or happened))
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    for summary in page.locator("details:not([open]) summary").element_handles():
        summary.click()
    expect(page.locator(".plot:not(:has(.main-svg))")).to_have_count(0)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert events == [(folder / "report.html").as_uri()]
    page.close()


def column(page, table, heading):
    place = page.locator(f"#{table} th").all_text_contents().index(heading) + 1
    return page.locator(
        f"#{table} td:nth-child({place}){' a' * (table == 'listing' and place == 1)}"
    ).all_text_contents()


def figures(texts):
    return [float(text.replace(",", "").rstrip("%").removeprefix("Target")) for text in texts]


def trace(page, plot, name):
    return next(one for one in page.evaluate(f"document.getElementById('{plot}').data") if one["name"].startswith(name))


def check_item(page, folder, item):
    published = pd.read_parquet(folder / "forecasts.parquet").query("unique_id == @item")
    assert trace(page, "history", "Forecast")["x"] == published["ds"].dt.strftime("%Y-%m-%d").tolist()
    for name, key in (("Forecast", "mean"), ("80% band, low", "q10")):
        assert trace(page, "history", name)["y"] == pytest.approx(
            published[key].tolist(), abs=1e-3 * float(published[key].max())
        )


@pytest.mark.parametrize(("source", "width"), [("demo", 390), ("m5", 1280)])
def test_sales(browser, tmp_path, source, width):
    sales = demo_sales() if source == "demo" else pd.read_parquet(real_data("panels/m5.parquet"))
    stock = sales.groupby("unique_id", as_index=False, observed=True)["y"].mean()
    stock = stock.assign(
        on_hand=(stock["y"] * 3).round(), unit_cost=2.5, supplier=np.resize(["Acme", "Bolt"], len(stock))
    )
    models = "tsb,naive" + ",rnn" * (source == "demo")
    night = forecasting.run(sales, items=stock.drop(columns="y"), lead_time=4, models=models)
    with opened(browser, night, tmp_path, width) as page:
        orders = pd.read_parquet(tmp_path / "orders.parquet").set_index("unique_id")
        costs, metrics = (pd.read_csv(tmp_path / f"{stem}.csv") for stem in ("costs", "metrics"))
        sections = page.locator("section").evaluate_all("all => all.map(one => one.id)")
        assert sections == ["answer", "costs", "orders", "item", "models", "data-read"]
        value, urgent, champion = page.locator(
            "#tile-order strong, #tile-urgent strong, #tile-champion strong"
        ).all_text_contents()
        assert value == f"{orders['order_quantity'].sum():,.0f} units"
        expect(page.locator("#tile-order")).to_contain_text(f"worth {orders['value'].sum():,.2f}")
        assert urgent.startswith(f"{orders['urgent'].sum()} item") and metrics.set_index("model")["champion"][champion]
        for name, key in (("Holding", "holding_cost"), ("Stock-out", "stockout_cost")):
            assert sorted(trace(page, "cost_by_model", name)["x"]) == pytest.approx(sorted(costs[key]), abs=0.01)
        assert figures(column(page, "metrics-table", "WQL")) == pytest.approx(sorted(metrics["wql"]), abs=1e-4)
        assert sum(figures(column(page, "supplier-table", "Value"))) == pytest.approx(orders["value"].sum())

        shown = column(page, "listing", "Item")
        assert figures(column(page, "listing", "At stake")) == orders["at_stake"].nlargest(len(shown)).tolist()
        assert figures(column(page, "listing", "Quantity")) == orders["order_quantity"][shown].tolist()
        for ranked in (orders["on_hand"].nlargest, orders["on_hand"].nsmallest):
            page.get_by_role("button", name="On hand").click()
            assert figures(column(page, "listing", "On hand")) == ranked(len(shown)).tolist()
        page.select_option("#supplier", "Bolt")
        assert set(orders["supplier"][column(page, "listing", "Item")]) == {"Bolt"}
        page.select_option("#supplier", index=0)

        page.fill("#search", shown[1].lower() + " " + orders["supplier"][shown[1]])
        assert shown[1] in column(page, "listing", "Item") and len(column(page, "listing", "Item")) < len(shown)
        page.locator("#listing").get_by_role("link", name=shown[1], exact=True).click()
        expect(page.locator("#why")).to_contain_text(f"Order {orders['order_quantity'][shown[1]]:.0f}.")
        check_item(page, tmp_path, shown[1])
        page.select_option("#chosen", shown[2])
        check_item(page, tmp_path, shown[2])
        page.locator("#history .rangeselector .button").last.click()
        first_day = page.evaluate("document.getElementById('history').layout.xaxis.range[0]")
        assert first_day[:10] <= f"{sales['ds'][sales['unique_id'] == shown[2]].min():%Y-%m-%d}"

        if source == "m5":
            page.fill("#search", least := orders["at_stake"].idxmin())
            page.locator("#listing a").first.click()
            expect(page.locator("#why")).to_contain_text(f"nightcast report --name shop --item='{least}'")
            expect(page.locator("#history")).to_be_hidden()


def test_prices(browser, tmp_path):
    night = forecasting.run(real_data("prices/GOOG_2020_2021.csv"), models="naive,mlp", horizon=5)
    with opened(browser, night, tmp_path, 390) as page:
        expect(page.locator("#verdict")).to_contain_text("random walk")
        forecasts, metrics = pd.read_parquet(tmp_path / "forecasts.parquet"), pd.read_csv(tmp_path / "metrics.csv")
        (ticker,) = column(page, "listing", "Ticker")
        check_item(page, tmp_path, ticker)
        assert figures(column(page, "listing", "Forecast")) == pytest.approx([forecasts["q50"].iloc[-1]], abs=0.006)
        assert trace(page, "skill_by_model", "Skill")["x"] == pytest.approx(sorted(metrics["skill"]))
        closes, walked = trace(page, "backtest", "Close")["y"], trace(page, "backtest", "naive")["y"]
        assert len(closes) > 90 and walked[1:] == pytest.approx(closes[:-1], rel=1e-4)


def test_names_stay_text(browser, tmp_path):
    table = poisson_table().replace({f"s{number:02d}": name for number, name in enumerate(NAMES)})
    stock = pd.DataFrame({"unique_id": NAMES, "on_hand": 0, "supplier": NAMES, "description": NAMES[::-1]})
    with opened(browser, forecasting.run(table, models="tsb", items=stock, lead_time=2), tmp_path) as page:
        assert (
            sorted(column(page, "listing", "Item"))
            == sorted(column(page, "supplier-table", "Supplier"))
            == sorted(NAMES)
        )
        for link in page.locator("#most-urgent a, #listing a").all():
            link.click()
            check_item(page, tmp_path, link.text_content())
        page.fill("#search", "banh mi da nang")
        assert NAMES[2] in column(page, "listing", "Item") and len(column(page, "listing", "Item")) == 2
        assert page.locator("img").count() == 0 and page.locator("script").count() == 3
