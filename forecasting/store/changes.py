"""A history as its difference from an earlier one."""

from dataclasses import replace

import numpy as np

from forecasting.data.records import Records, join_records

REMOVED = "removed:"  # no user's column has a colon at its end


def changes_between(old: Records, new: Records) -> Records | None:
    """The rows of `new` that differ, and those of `old` that are gone; None if their columns differ."""
    if old.columns.keys() != new.columns.keys():
        return None
    pairs, places = join_records([old, new]).pairs("the history")
    before, after = places[: len(old)], places[len(old) :]
    was_there, removed = np.zeros(len(pairs), bool), np.ones(len(pairs), bool)
    was_there[before], removed[after] = True, False
    differs, columns = removed | ~was_there, {}
    for name, values in new.columns.items():
        earlier, columns[name] = np.full((2, len(pairs)), np.nan)
        earlier[before], columns[name][after] = old.columns[name], values
        differs |= (earlier != columns[name]) & ~(np.isnan(earlier) & np.isnan(columns[name]))
    return replace(pairs, columns={**columns, REMOVED: removed.astype(np.float64)}).select(differs)


def with_changes(old: Records, changes: Records) -> Records:
    lines = join_records([old, changes])
    pairs, places = lines.pairs("the history")
    columns = {name: np.empty(len(pairs)) for name in lines.columns}
    for part in (slice(len(old)), slice(len(old), None)):
        for name, values in lines.columns.items():
            columns[name][places[part]] = values[part]
    stays = columns.pop(REMOVED) != 1
    return replace(pairs, columns=columns).select(stays)
