"""A home that release 0.1.0 wrote, with that release's own code, opens and goes on."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, items, poisson_table, random_walks

pytestmark = pytest.mark.slow
RELEASE = "6382fb5"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    assert not archive.returncode, f"this needs a clone that has commit {RELEASE}: {archive.stderr}"
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def command(*arguments, cwd):
        program = [sys.executable, "-c", "from flows.cli import main; main()", *arguments]
        subprocess.run(program, cwd=cwd, env={**os.environ, "PYTHONPATH": str(folder)}, check=True)

    return command


def test_sales_go_on(released, nightcast, tmp_path):
    def now(*arguments, status=0):
        done = nightcast.run(*arguments, "--name", "shop", cwd=tmp_path)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def export(first, end):
        lines[lines["ds"].between(first, end, "left")].to_csv(tmp_path / "sales.csv", index=False)

    def stored():
        return pd.read_parquet(home / "history/shop/latest/sales.parquet")["y"].sum()

    lines = pd.concat(
        poisson_table(3, 110, 4, hour).assign(ds=lambda table, hour=hour: table["ds"] + pd.Timedelta(hours=hour))
        for hour in (9, 13, 19)
    )
    home, terms = (
        tmp_path / "nightcast-data",
        ("--items", "stock.csv", "--lead-time", "3", "--models", "tsb,mlp,ensemble"),
    )
    terms += ("--stockout-cost", "2", "--holding-cost", "0.01")
    items(on_hand=[5, 50, 500]).to_csv(tmp_path / "stock.csv", index=False)
    export("2023-01-01", "2023-04-12")
    released("run", "sales.csv", "--name", "shop", *terms, cwd=tmp_path)
    first, published = (
        json.loads((home / path).read_text())
        for path in ("history/shop/latest/history.json", "published/shop/latest/run.json")
    )
    assert first["format_version"] == published["format_version"] == 1

    assert "ok" in now("status") and published["history_version"] in now("history")
    now("report", "--item", "s01")
    now("what-if", "--stockout-cost", "2")
    placed = pd.read_parquet(home / "what-if/shop/latest/orders.parquet")
    assert placed["order_quantity"].tolist() == pytest.approx(placed["published_quantity"].tolist(), abs=5)

    export("2023-04-11 12:00", "2023-04-11 14:00")
    assert "--add" in now("ingest", "sales.csv", status=2)
    export("2023-04-05 12:00", "2023-04-13")
    said = now("run", "sales.csv", *terms)
    assert "Warm start" in said and "unchanged since 2023-04-12" in said
    assert stored() == lines["y"][lines["ds"] < "2023-04-13"].sum()
    assert published["run"] in now("rollback")
    now("restore")
    assert stored() == lines["y"][lines["ds"] < "2023-04-12"].sum()


def test_prices_go_on(released, nightcast, tmp_path):
    closes, arguments = random_walks(2, 200), ("closes.csv", "--kind", "prices", "--models", "naive")
    closes[:-3].to_csv(tmp_path / "closes.csv")
    released("run", *arguments, cwd=tmp_path)
    closes[-9:].to_csv(tmp_path / "closes.csv")
    done = nightcast.run("run", *arguments, cwd=tmp_path)
    assert "400 closes" in done.stdout and "Warm start" in done.stdout, done.stderr
