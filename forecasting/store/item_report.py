"""A page for any item of a data set's latest publication, from what that night stored."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result
from forecasting.data.panel import Panel
from forecasting.data.reading.ids import named, places_among
from forecasting.errors import InputError
from forecasting.evaluation.backtests import Backtests
from forecasting.inventory.policy import Policy
from forecasting.models.forecast import QUANTILE_COLUMNS, Forecast
from forecasting.report.dossiers import Evidence, Ordering
from forecasting.report.page import render_items
from forecasting.settings import Place
from forecasting.store.dataset import existing_dataset
from forecasting.store.memory import read_memory
from forecasting.store.outlook import read_outlook
from forecasting.store.panels import read_panel, write_panel
from forecasting.store.records import read_record
from forecasting.store.versions import read_json, write_json
from forecasting.upkeep.memory import Memory
from forecasting.upkeep.prices import StoredPriceBacktest

PANEL_FORMAT = 1
FOLDER, CARD = "panel", "panel.json"


def keep_panel(memory: Path, night: Result[Any]) -> None:
    (memory / FOLDER).mkdir()
    card = write_panel(memory / FOLDER, night.problem.whole, night.dates_ahead)
    write_json(memory / FOLDER / CARD, {"format_version": PANEL_FORMAT, **card})


def write_item_report(place: Place, ids: list[str], out: Path | None) -> Path:
    dataset = existing_dataset(place, "published")
    record: Any = read_record(dataset.published)
    publication, folder = (versions.root / record["run"] for versions in (dataset.published, dataset.memories))
    card = read_json(folder / FOLDER / CARD, PANEL_FORMAT)
    if card is None or (memory := read_memory(folder)) is None:
        raise InputError(
            f"{publication}: what an item's report needs is not stored for this run. Run the data set again."
        )
    panel, dates_ahead = read_panel(folder / FOLDER, card)
    asked = np.array(list(dict.fromkeys(ids)), object)
    if ((items := places_among(panel.ids, asked)) < 0).any():
        raise InputError(f"--item: {dataset.name} has no {named(asked[items < 0])}. It has {named(panel.ids)}.")

    read = _prices if panel.are_prices else _sales
    forecast, backtests, ordering = read(publication, record, panel, memory)
    evidence = Evidence(record["champion"], panel, forecast, dates_ahead, backtests, memory.backtested, ordering)
    if out is None:
        # The digest keeps apart ids that differ only in what a file's name cannot hold.
        stem, digest = re.sub(r"[^\w-]+", "_", ids[0])[:40], hashlib.sha256(repr(ids).encode()).hexdigest()[:6]
        out = dataset.home / "reports" / dataset.name / f"{stem}-{digest}.html"
        out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(render_items(evidence, items, dataset.name, record["run"]), encoding="utf-8")
    return out


def _sales(
    publication: Path, record: dict[str, Any], panel: Panel, memory: Memory
) -> tuple[Forecast, Backtests, Ordering | None]:
    outlook, inventory = read_outlook(publication)
    stored = memory.extended_backtest(panel.ids, np.datetime64(memory.card.last_day))
    origins = panel.calendar.periods(stored.days[0]) + 1
    forecasts = {name: replace(forecast, origins=origins) for name, forecast in stored.forecasts.items()}
    backtests = Backtests.from_origins(panel.select(pd.Index(panel.ids).get_indexer(stored.ids)), origins, forecasts)
    orders, totals = (pd.read_parquet(publication / f"{stem}.parquet") for stem in ("orders", "demand_totals"))
    in_backtest = Policy(**memory.card.trials[record["champion"]]["policy"])
    ordering = Ordering(inventory, orders, totals, Policy(**record["policy"]), outlook.rehearsal.windows, in_backtest)
    return outlook.forecast, backtests, ordering


def _prices(
    publication: Path, record: dict[str, Any], panel: Any, memory: Memory
) -> tuple[Forecast, Backtests, Ordering | None]:
    table = pd.read_parquet(publication / "forecasts.parquet")
    values = table[["mean", *QUANTILE_COLUMNS]].to_numpy().reshape(len(panel), 1, -1, 1 + len(QUANTILE_COLUMNS))
    forecast = Forecast(np.array([panel.length]), values[..., 0], values[..., 1:], np.zeros((len(panel), 1), bool))
    stored = memory.extended_backtest(panel.ids, np.datetime64(memory.card.last_day))
    backtest = StoredPriceBacktest(panel, stored, memory, learns=False)
    forecasts = {name: backtest.forecast_of(name) for name in stored.forecasts}
    return forecast, Backtests(backtest.panel, backtest.places, forecasts), None
