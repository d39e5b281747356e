"""Adding a source to the history that is stored."""

from dataclasses import replace

import numpy as np

from forecasting.data.dating import PLAIN_DATES, nearest_grid
from forecasting.data.reading.ids import but_for_zeros, lost_zeros, named, places_among
from forecasting.data.reading.source import Reading
from forecasting.data.records import Records, join_records
from forecasting.errors import InputError

LEAST_SHARED = 0.25
RECENT_DATES = 28
REGULAR = 0.95  # the share of those on which an item sold
MOST_ABSENT = 0.2  # of the regular items
OTHER_SIZE = 4
NARROW = 1 / 3  # of the items that usually sell on a date


def merge(stored: Records, new: Records, whole_dates: bool, all_lines: bool, label: str) -> tuple[Records, list[str]]:
    """`new` replaces the pairs of item and date that it has a figure for; with `whole_dates`, its dates.

    With `all_lines` it is the sum of all that is known of its dates, so a stored sale that it lacks is gone.
    """
    kept = stored.on_dates(~np.isin(stored.dates, new.dates)) if whole_dates else stored
    if all_lines:
        kept = _without_vanished(kept, new, label)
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

    merged = replace(pairs, columns=columns)
    unsettled = np.setdiff1d(new.dates, np.setdiff1d(stored.dates, stored.partial))
    partial = unsettled[:0] if whole_dates else _lacking_items(merged, stored, new, unsettled)
    merged = merged.with_partial(np.union1d(np.setdiff1d(stored.partial, new.dates), partial))
    if merged.same_as(stored):
        return stored, ["The stored history holds all of this already."]

    blank, replaced = np.isnan(new.columns["y"]), is_stored[fresh]
    counts = {
        "Stored rows on the source's dates, replaced by it": (len(stored) - len(kept)) * whole_dates,
        "Stored sales that a new export of their day lacks, removed": (len(stored) - len(kept)) * (not whole_dates),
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


def _without_vanished(stored: Records, totals: Records, label: str) -> Records:
    gone = np.isin(stored.dates, totals.dates)[stored.steps] & (np.nan_to_num(stored.columns["y"]) != 0)
    gone[gone] = np.isnan(totals.values_for(stored.select(gone), "y", label))
    return stored.select(~gone) if gone.any() else stored


def dates_changed(stored: Records, new: Records, label: str) -> np.ndarray:
    sold = new.columns["y"]
    return np.unique(new.days[~np.isnan(sold) & (np.nan_to_num(stored.values_for(new, "y", label)) != sold)])


def _lacking_items(merged: Records, stored: Records, new: Records, dates: np.ndarray) -> np.ndarray:
    """Those of `dates` on which a missing line is no zero: the source is a correction, or one branch's of several."""
    recent = np.flatnonzero(~np.isin(stored.dates, dates))[-RECENT_DATES:]
    dates_sold = np.bincount(stored.series[np.isin(stored.steps, recent)], minlength=len(stored.ids))
    regular = stored.ids[(dates_sold >= REGULAR * len(recent)) & (len(recent) >= RECENT_DATES / 2)]
    uncovered = places_among(regular[places_among(new.ids, regular) < 0], merged.ids) >= 0
    steps = np.searchsorted(merged.dates, dates)
    absent = uncovered.sum() - np.bincount(merged.steps[uncovered[merged.series]], minlength=len(merged.dates))[steps]
    too_many = absent >= max(1 if len(new.ids) == 1 else 3, MOST_ABSENT * len(regular))
    # Among slow movers there may be no regulars to miss.
    is_narrow = np.maximum(len(new.ids), merged.rows_by_date[steps]) <= NARROW * np.median(stored.rows_by_date[-60:])
    return dates[too_many | is_narrow]


def refuse_other_frequency(stored: Records, reading: Reading, overwriting: bool) -> None:
    new, (grid, off_grid) = reading.records, nearest_grid(stored.dates)
    if len(stored.dates) < 3 or len(off_grid):
        return
    unit, advice = grid.frequency.unit, "Give another --name if this is another data set"
    if len(strays := new.dates[grid.dates(grid.periods(new.dates)) != new.dates]):
        cause = f"does not fit the stored history, which is by the {unit}, as in {stored.dates[-1]}"
        raise InputError(reading.point_at(strays, f"{cause}. {advice}"))

    own, own_off_grid = nearest_grid(new.dates)
    size = _usual_size(new) / (_usual_size(stored, new.ids) or np.inf)
    # A correction may well be for a few Mondays, but is then of a day's size.
    is_coarser = own.frequency.days > grid.frequency.days and not len(own_off_grid)
    plain = own.frequency.unit if is_coarser and (len(new.dates) >= PLAIN_DATES or size > 3) else None
    written = reading.parts[0].unit if len(new.dates) < PLAIN_DATES else None
    if (other := plain or written or unit) != unit:
        raise InputError(
            f"{reading.label}: these sales are by the {other}, and the stored history is by the {unit}. {advice}."
        )
    # One date shows no frequency, so only its size can. The latest may be the rest of a period stored unfinished.
    is_rewrite = len(new.dates) == 1 and len(new.ids) >= 3 and new.dates[0] in stored.dates and not overwriting
    if is_rewrite and size > 0 and (size > OTHER_SIZE if unit == "day" else size < 1 / OTHER_SIZE):
        before = _usual_size(stored.on_dates(stored.dates == new.dates[0]), new.ids)
        if (
            before
            and not 1 / OTHER_SIZE < _usual_size(new) / before < OTHER_SIZE
            and (unit == "day" or before > _usual_size(new))
        ):
            raise InputError(
                f"{reading.label}: its sales on {new.dates[0]} are {_usual_size(new) / before:.2g} times the stored "
                f"ones, so they may not be for a {unit}. {advice}, or pass --replace if they are right."
            )


def refuse_other_items(stored: Records, reading: Reading) -> None:
    ids = reading.records.ids
    known = places_among(stored.ids, ids) >= 0
    absent = stored.ids[places_among(ids, stored.ids) < 0]
    twins = but_for_zeros(ids[~known], absent)
    if 2 * len(twins) > (~known).sum() and (len(twins) > 1 or not known.any()):
        raise InputError(f"{reading.label}: {lost_zeros(twins, 'stored')}")
    advice = "Give another --name if this is another data set, or pass --new-items to add them to this one"
    if known.sum() < LEAST_SHARED * min(len(ids), len(stored.ids)):
        raise InputError(
            f"{reading.label}: its items ({named(ids[~known])}) are not those of the stored history "
            f"({named(stored.ids)}). {advice}."
        )
    for item, twin in twins.items():
        raise InputError(
            f"{reading.label}: item {item!r} may be the stored {twin!r}, but for its leading zeros. Write it as it is "
            "stored, or pass --new-items if it is another item."
        )


def _usual_size(records: Records, ids: np.ndarray | None = None) -> float:
    sold = records.columns["y"]
    if ids is not None:
        sold = sold[(places_among(ids, records.ids) >= 0)[records.series]]
    return float(sold[sold > 0].mean()) if (sold > 0).any() else 0.0
