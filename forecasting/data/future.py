"""The known-ahead columns for the periods to be forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecasting.data.calendar import DAILY, days_between, weekday
from forecasting.data.panel import Panel
from forecasting.data.periods import trading_weekdays
from forecasting.data.reading.companions import keyed_by_item, with_date
from forecasting.data.reading.keys import usual_ids
from forecasting.data.reading.lines import read_flags, read_known
from forecasting.data.reading.table import Table, column_name
from forecasting.data.records import IN_STOCK, OPEN, Records
from forecasting.data.settings import ReadSettings
from forecasting.data.sources.opening import Source, open_table
from forecasting.errors import InputError


@dataclass(frozen=True)
class Future:
    table: Table
    known: tuple[str, ...]

    def require_history(self, records: Records, label: str) -> None:
        for name in self.known:
            if name not in records.columns and name != OPEN:
                raise InputError(
                    f"{self.table.label}: column {self.table.title(name)!r} is not in {label}, so its effect cannot "
                    "be learnt."
                )

    def extend(
        self, panel: Panel, horizon: int, id_columns: Sequence[list[str]], days_summed: np.ndarray | None
    ) -> tuple[Panel, list[str]]:
        """Extend the panel's known-ahead columns by `horizon` periods. Other items and dates are passed over.

        Where the sales' `days_summed` were summed to periods, the future may be by the day too.
        """
        table = keyed_by_item(self.table, panel.ids, id_columns)
        series, days = table.series_in(panel.ids), table.days("ds")
        steps = panel.calendar.periods(days) - panel.length
        wanted = (series >= 0) & (steps >= 0) & (steps < horizon)
        notes = [*table.notes]
        if not wanted.all():
            notes.append(f"Rows of {table.label} for other items or dates, passed over: {(~wanted).sum():,}.")
        table, series, days, steps = table.rows(wanted), series[wanted], days[wanted], steps[wanted]
        cells = series * horizon + steps
        repeats = pd.DataFrame({"cell": cells, "day": 0 if days_summed is None else days}).duplicated().to_numpy()
        table.refuse(repeats, "ds", "is there twice for this item: give one row per item and period")
        rows = np.bincount(cells, minlength=len(panel) * horizon).reshape(len(panel), horizon)
        by_day = days_summed is not None and bool(rows.max() > 1)
        needed = _trading_days(panel, horizon, days_summed) if days_summed is not None and by_day else 1
        if (rows < needed).any():
            item, step = np.argwhere(rows < needed)[0]
            first, missing, last = panel.calendar.dates(panel.length + np.array([0, step, horizon - 1]))
            raise InputError(
                f"{table.label}: there is no row for item {panel.ids[item]!r} on {'a day of the period ' * by_day}"
                f"{missing}. Every item needs one for each {(DAILY if by_day else panel.frequency).unit} from {first} "
                f"to {last}: the horizon, which is never shorter than lead time + review period."
            )
        known = {}
        for name, past in panel.known.items():
            values = (read_flags if name == OPEN else read_known)(table, name, blank_ok=False)
            ahead = np.bincount(cells, values, rows.size).reshape(rows.shape) / rows
            if name == OPEN:
                past, ahead = (~panel.closed & ~np.isnan(panel.sales)).astype(np.float32), np.ceil(ahead)
            known[name] = np.concatenate([past, ahead], axis=1, dtype=np.float32)
        return replace(panel, known=known), notes


def open_future(source: Source, settings: ReadSettings) -> Future:
    table = with_date(open_table(source, "future", settings), settings.date_column)
    table.require("ds")
    ids = {column for choice in usual_ids(table, list(table.titles)) for column in choice}
    keys = {"ds", *ids, *map(column_name, settings.id_columns or ())}
    known = tuple(sorted(name for name in table.titles if name not in keys and table.titles[name]))
    if not known:
        raise InputError(f"{table.label}: there is no known-ahead column beside the item and the date.")
    if unknowable := {"y", IN_STOCK} & set(known):
        raise InputError(f"{table.label}: column {min(unknowable)!r} cannot be known ahead. Remove it.")
    return Future(table, known)


def _trading_days(panel: Panel, horizon: int, dates: np.ndarray) -> np.ndarray:
    edges = panel.calendar.first_days(panel.length + np.arange(horizon + 1))
    trades = trading_weekdays(dates)[weekday(days_between(edges[0], edges[-1]))]
    return np.add.reduceat(trades.astype(np.int64), (edges[:-1] - edges[0]).astype(np.int64))
