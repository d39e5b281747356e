"""Adding a source to the history that is stored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forecasting.data.dating import PLAIN_DATES, nearest_grid
from forecasting.data.reading.ids import named, places_among
from forecasting.data.reading.source import Reading
from forecasting.data.records import Records, join_records
from forecasting.errors import InputError

LEAST_SHARED = 0.25
NARROW = 1 / 3  # of the items that usually sell on a date


def merge(stored: Records, new: Records, whole_dates: bool, label: str) -> tuple[Records, list[str]]:
    """`new` replaces the pairs of item and date that it has a figure for; with `whole_dates`, its dates."""
    kept = stored.on_dates(~np.isin(stored.dates, new.dates)) if whole_dates else stored
    both = join_records([kept, new])
    pairs, places = both.pairs(label)
    old, fresh = places[: len(kept)], places[len(kept) :]
    columns = {name: np.full(len(pairs), np.nan) for name in both.columns}
    for name, values in kept.columns.items():
        columns[name][old] = values
    before, is_stored = columns["y"][fresh], np.zeros(len(pairs), bool)
    is_stored[old] = True
    for name, values in new.columns.items():
        given = ~np.isnan(values)
        columns[name][fresh[given]] = values[given]

    # A few items on a new date do not say that all the others sold nothing.
    if len(new.ids) <= NARROW * np.median(stored.rows_by_date[-60:]) and not whole_dates:
        partial = np.union1d(stored.partial, np.setdiff1d(new.dates, stored.dates))
    else:
        partial = np.setdiff1d(stored.partial, new.dates)
    merged = replace(pairs, columns=columns, partial=partial)
    if merged.same_as(stored):
        return stored, ["The stored history holds all of this already."]

    blank, replaced = np.isnan(new.columns["y"]), is_stored[fresh]
    counts = {
        "Stored rows on the source's dates, replaced by it": len(stored) - len(kept),
        "Rows added to the stored history": (~replaced).sum(),
        "Stored quantities changed": (replaced & ~blank & (before != new.columns["y"])).sum(),
        "Stored quantities that the source leaves blank, kept": (blank & ~np.isnan(before)).sum(),
        "Stored rows on the source's dates that it does not hold, kept (--replace drops them)": (
            kept.rows_by_date[np.isin(kept.dates, new.dates)].sum() - replaced.sum()
        ),
    }
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    if len(added := new.ids[places_among(stored.ids, new.ids) < 0]):
        notes.append(f"New items: {named(added)}.")
    return merged, notes


def refuse_other_frequency(stored: Records, reading: Reading) -> None:
    new, (grid, off_grid) = reading.records, nearest_grid(stored.dates)
    if len(stored.dates) < 3 or len(off_grid):
        return
    advice = "Give another --name if this is another data set"
    own, own_off_grid = nearest_grid(new.dates)
    if len(strays := new.dates[grid.dates(grid.periods(new.dates)) != new.dates]):
        cause = f"does not fit the stored history, which is by the {grid.frequency.unit}, as in {stored.dates[-1]}"
        raise InputError(reading.point_at(strays, f"{cause}. {advice}"))
    is_coarser = own.frequency.days > grid.frequency.days and not len(own_off_grid)
    # A correction may well be for a few Mondays, but is then of a day's size.
    if is_coarser and (len(new.dates) >= PLAIN_DATES or _usual_size(new) > 3 * _usual_size(stored, new.ids)):
        raise InputError(
            f"{reading.label}: these sales are by the {own.frequency.unit}, and the stored history is by the "
            f"{grid.frequency.unit}. {advice}."
        )


def refuse_other_items(stored: Records, reading: Reading) -> None:
    ids = reading.records.ids
    known = places_among(stored.ids, ids) >= 0
    advice = "Give another --name if this is another data set, or pass --new-items to add them to this one"
    if known.sum() < LEAST_SHARED * min(len(ids), len(stored.ids)):
        raise InputError(
            f"{reading.label}: its items ({named(ids[~known])}) are not those of the stored history "
            f"({named(stored.ids)}). {advice}."
        )
    absent = pd.Series(stored.ids[places_among(ids, stored.ids) < 0], dtype=str)
    padded = absent[absent.str.startswith("0")]
    shortened = dict(zip(padded.str.lstrip("0"), padded, strict=True))
    if lost := [item for item in ids[~known] if item in shortened]:
        raise InputError(
            f"{reading.label}: item {lost[0]!r} may be the stored {shortened[lost[0]]!r} without its leading zeros. "
            "Export ids as text, or pass --new-items if it is another item."
        )


def _usual_size(records: Records, ids: np.ndarray | None = None) -> float:
    sold = records.columns["y"]
    if ids is not None:
        sold = sold[(places_among(ids, records.ids) >= 0)[records.series]]
    return float(sold[sold > 0].mean()) if (sold > 0).any() else 0.0
