import os
import shutil
import subprocess

import pytest

import forecasting
from forecasting.data.demo import demo_sales
from forecasting.report.page import render_report


def page(**settings):
    night = forecasting.run(demo_sales(), models="tsb,seasonal_naive", **settings)
    return night, render_report(night, "demo")


def test_default_costs_are_called_so_and_given_ones_are_not():
    night, html = page()
    assert "Inventory cost at default costs" in html and "Cost (default costs)" in html
    assert all(f"<td>{total:,.2f}</td>" in html for total in night.costs["total_cost"])
    assert "Default costs: a fifth" in page(stockout_cost=4)[1]
    assert "default costs" not in page(stockout_cost=4, holding_cost=0.1)[1].lower()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_plots_draw_in_a_browser_with_no_network(tmp_path):
    path = tmp_path / "report.html"
    path.write_text(page()[1])
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert shown.stdout.count('class="plot js-plotly-plot"') == 5
    assert ":CONSOLE" not in shown.stderr
