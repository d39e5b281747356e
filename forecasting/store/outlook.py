"""What a publication keeps so that a what-if needs neither the source files nor a model."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from forecasting.data.calendar import FREQUENCIES, Calendar
from forecasting.errors import InputError
from forecasting.evaluation.rehearsal import Rehearsal
from forecasting.evaluation.windows import Windows
from forecasting.inventory.clock import Clock
from forecasting.inventory.demand import Demand
from forecasting.inventory.past_sales import PastSales
from forecasting.inventory.position import FLAGS, Inventory
from forecasting.models.forecast import Forecast
from forecasting.outlook import Outlook
from forecasting.store.arrays import read_arrays, write_arrays
from forecasting.store.checksums import verify
from forecasting.store.versions import read_json, write_json

OUTLOOK_FORMAT = 2
FOLDER, CARD, ARRAYS = "outlook", "outlook.json", "arrays.safetensors.zst"
TABLES = ("given", "attributes", "open_orders", "unsold")


def write_outlook(publication: Path, outlook: Outlook, inventory: Inventory) -> None:
    folder, rehearsal, clock = publication / FOLDER, outlook.rehearsal, inventory.clock
    folder.mkdir()
    forecasts = {"coming": outlook.forecast, "backtest": outlook.backtest, "recent": outlook.recent}
    forecasts["rehearsal"] = rehearsal.forecast
    arrays = {f"{name}.{key}": values for name, forecast in forecasts.items() for key, values in vars(forecast).items()}
    arrays |= {"items": rehearsal.items, "tuned": rehearsal.tuned}
    arrays |= {
        "units": rehearsal.demand.units,
        "observed": rehearsal.demand.observed,
        "ordinary": rehearsal.ordinary.units,
    }
    arrays |= {f"past.{key}": values for key, values in vars(inventory.past).items()}
    write_arrays(folder / ARRAYS, arrays)
    for name in TABLES:
        getattr(inventory, name).to_parquet(folder / f"{name}.parquet", index=True)
    card = {
        "format_version": OUTLOOK_FORMAT,
        "champion": outlook.champion,
        "windows": asdict(rehearsal.windows),
        "first_demand": rehearsal.demand.first,
        "period": clock.calendar.frequency.unit,
        "start": str(clock.calendar.start),
        "day_of_month": int(clock.calendar.day_of_month),
        "week_ending": clock.calendar.week_ending,
        "as_of": str(clock.as_of),
        "ids": outlook.ids.tolist(),
    }
    write_json(folder / CARD, card)


def read_outlook(publication: Path) -> tuple[Outlook, Inventory]:
    folder = publication / FOLDER
    verify(publication, f"{FOLDER}/*", "Run the data set again, or go back with `nightcast rollback`.")
    if (card := read_json(folder / CARD, OUTLOOK_FORMAT)) is None:
        raise InputError(f"{publication}: this run stored no forecasts for a what-if. Run the data set again.")
    arrays = read_arrays(folder / ARRAYS)
    coming, backtest, recent, rehearsed = (
        Forecast(*(arrays[f"{name}.{key}"] for key in Forecast.__dataclass_fields__))
        for name in ("coming", "backtest", "recent", "rehearsal")
    )
    frequency, windows = FREQUENCIES[card["period"]], Windows(**card["windows"])
    demand = Demand(card["first_demand"], arrays["units"], arrays["observed"], frequency.average_window)
    ordinary = demand.select(arrays["tuned"])
    ordinary = replace(ordinary, units=arrays.get("ordinary", ordinary.units))
    rehearsal = Rehearsal(windows, arrays["items"], demand, arrays["tuned"], ordinary, rehearsed)
    calendar = Calendar(
        frequency, np.datetime64(card["start"], "D"), card["day_of_month"], card.get("week_ending", False)
    )
    clock = Clock(calendar, windows.end, np.datetime64(card["as_of"]))
    if card["format_version"] == 1:
        inventory = _from_format_1(folder, clock)
    else:
        past = PastSales(*(arrays[f"past.{key}"] for key in PastSales.__dataclass_fields__))
        inventory = Inventory(
            **{name: pd.read_parquet(folder / f"{name}.parquet") for name in TABLES}, clock=clock, past=past
        )
    return Outlook(card["champion"], np.array(card["ids"], object), coming, rehearsal, backtest, recent), inventory


def _from_format_1(folder: Path, clock: Clock) -> Inventory:
    """With the costs that were its defaults written out, so that its published terms stay what they were."""
    given, attributes, open_orders = (pd.read_parquet(folder / f"{name}.parquet") for name in TABLES[:-1])
    given = given.assign(price=np.nan, holding_rate=np.nan, **dict.fromkeys(FLAGS, ""))
    rest = (attributes, open_orders, clock, PastSales.unknown(len(given)), pd.DataFrame({"unique_id": []}))
    terms, stockout_cost = Inventory(given, *rest).terms, given["stockout_cost"].fillna(1.0)
    between_orders = terms.review_period / np.maximum(terms.order_days.sum(axis=1), 1)
    defaults = {
        "holding_cost": 0.2 * stockout_cost / between_orders,
        "stockout_cost": stockout_cost.where(terms.priced),
        "waste_cost": given["unit_cost"].where(given["stockout_cost"].notna()).fillna(stockout_cost),
    }
    return Inventory(given.fillna(defaults), *rest)
