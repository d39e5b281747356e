"""A champion with all that it forecasts from, so that it can be used far from its home folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forecasting.contest import Result, forecast_table
from forecasting.data.calendar import FREQUENCIES
from forecasting.data.panel import Panel
from forecasting.errors import InputError
from forecasting.evaluation.trial import forecast_in_shards
from forecasting.kinds import read_problem
from forecasting.models.base import Forecaster
from forecasting.settings import Settings
from forecasting.store.checksums import write_checksums
from forecasting.store.panels import read_panel, write_panel
from forecasting.store.versions import read_json, write_json

BUNDLE_FORMAT = 1
CARD, ATTRIBUTES = "bundle.json", "attributes.parquet"
AS_PUBLISHED = ("country", "freq", "week_start", "calendar")


def write_bundle(folder: Path, night: Result[Any]) -> None:
    problem: Any = night.problem
    panel = problem.whole
    night.model.save(folder)
    if not panel.are_prices:
        problem.inventory.attributes.assign(unique_id=panel.ids).to_parquet(folder / ATTRIBUTES)
    card = {
        "format_version": BUNDLE_FORMAT,
        **write_panel(folder, panel, night.dates_ahead),
        "known_from_user": [] if panel.are_prices else problem.known_from_user,
        "settings": {name: getattr(problem.settings, name) for name in AS_PUBLISHED},
    }
    write_json(folder / CARD, card)
    write_checksums(folder)


class Bundle:
    def __init__(self, folder: Path) -> None:
        self.folder, self.model = folder, Forecaster.load(folder)
        self.card: Any = read_json(folder / CARD, BUNDLE_FORMAT)

    def forecast(self, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """The published forecasts, worked out anew; for the `unique_id`s in `table`, if it has nothing else.

        With `ds` and `y` too, `table` is a history to forecast from. Its last rows then give the known-ahead
        columns for the horizon, with a blank `y`.
        """
        is_history = table is not None and "y" in table
        panel, dates = self._read(table) if is_history else read_panel(self.folder, self.card)
        forecasts = forecast_table(panel.ids, dates, forecast_in_shards(self.model, panel, np.array([panel.length])))
        if table is None or is_history or "unique_id" not in table or table.empty:
            return forecasts
        if unknown := sorted(set(table["unique_id"].astype(str)) - set(panel.ids)):
            raise InputError(f"There is no item {unknown[0]!r}. Give its history, as unique_id, ds and y.")
        return forecasts[forecasts["unique_id"].isin(table["unique_id"].astype(str))].reset_index(drop=True)

    def _read(self, table: pd.DataFrame) -> tuple[Panel, np.ndarray]:
        known, frames = self.card["known_from_user"], {"source": table}
        settings = {**self.card["settings"], "horizon": self.model.horizon, "kind": "prices"}
        if self.card["calendar"][0] in FREQUENCIES:
            settings |= {"kind": "sales", "lead_time": 0, "review_period": 1, "week_ending": self.card["calendar"][3]}
            attributes = pd.read_parquet(self.folder / ATTRIBUTES)
            frames["items"] = attributes[attributes["unique_id"].isin(table["unique_id"].astype(str))]
        if known:
            ahead = table["ds"] > table.loc[table["y"].notna(), "ds"].max()
            if not ahead.any() or not set(known) <= set(table):
                raise InputError(f"This model needs {', '.join(known)}, also in rows for the horizon with a blank y.")
            frames |= {"source": table[~ahead], "future": table.loc[ahead, ["unique_id", "ds", *known]]}
        problem = read_problem(Settings(**settings), None, None, **frames)
        return problem.whole, problem.dates_ahead
