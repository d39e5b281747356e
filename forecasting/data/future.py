"""The known-ahead columns for the periods to be forecast."""

from dataclasses import replace

import numpy as np

from forecasting.data.panel import OPEN, Panel
from forecasting.data.sales import refuse_non_flags, refuse_repeats
from forecasting.data.tables import Table
from forecasting.errors import InputError


def known_columns(future: Table, history: Table) -> tuple[str, ...]:
    future.require("unique_id", "ds")
    names = tuple(sorted(name for name in future.frame if name not in ("unique_id", "ds")))
    if not names:
        raise InputError(f"{future.label}: there is no known-ahead column beside unique_id and ds.")
    for name in names:
        if name in ("y", "in_stock"):
            raise InputError(f"{future.label}: column {name!r} cannot be known ahead. Remove it.")
        if name not in history and name != OPEN:
            raise InputError(
                f"{future.label}: column {name!r} is not in {history.label}, so its effect cannot be learnt."
            )
    return names


def with_future(panel: Panel, future: Table, horizon: int, dayfirst: bool | None = None) -> Panel:
    """Extend the panel's known-ahead columns by `horizon` periods. Other items and dates are passed over."""
    series = future.series_in(panel.ids)
    steps = panel.calendar.periods(future.days("ds", dayfirst)) - panel.length
    wanted = (series >= 0) & (steps >= 0) & (steps < horizon)
    future = replace(future, frame=future.frame[wanted])
    cells = series[wanted] * horizon + steps[wanted]
    refuse_repeats(future, cells)
    if len(cells) < len(panel) * horizon:
        item, step = divmod(int(np.setdiff1d(np.arange(len(panel) * horizon), cells)[0]), horizon)
        first, missing, last = panel.calendar.dates(panel.length + np.array([0, step, horizon - 1]))
        raise InputError(
            f"{future.label}: there is no row for item {panel.ids[item]!r} on {missing}. Every item needs "
            f"one for each {panel.frequency.unit} from {first} to {last}: the horizon, which is never "
            "shorter than lead time + review period."
        )
    known = {}
    for name, past in panel.known.items():
        values = future.numbers(name, flags_ok=True)
        if name == OPEN:
            refuse_non_flags(future, name, values)
            past = (~panel.closed & ~np.isnan(panel.sales)).astype(np.float32)
        ahead = values[np.argsort(cells)].reshape(len(panel), horizon)
        known[name] = np.concatenate([past, ahead], axis=1, dtype=np.float32)
    return replace(panel, known=known)
