"""Files of a till's lines, taken in one after the other. Each may hold any part of a day, and repeat earlier ones."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecasting.data.overlap import LINE, Export, same_totals, settle_day, split_by_till
from forecasting.data.reading.ids import places_among
from forecasting.data.reading.names import PLACES, is_called
from forecasting.data.reading.numbers import format_units
from forecasting.data.reading.receipts import EXACT_IN_A_FLOAT, NO_RECEIPT
from forecasting.data.reading.source import Reading, Stored
from forecasting.data.records import NO_DAYS, Records, join_records
from forecasting.data.transactions import A_TOTAL, FIRST_TILL, RECEIPT, SECOND, TILL, Transactions, digests
from forecasting.errors import InputError

COLUMNS = ("y", SECOND, RECEIPT, TILL)
DAYS_LEFT_OUT, FEW_LINES = 3, 2
STORED = -1  # in place of a file's number
UNSETTLED = (
    "and nothing shows whether they are further sales or the whole day again. Pass --add if they are further sales, "
    "such as a late receipt or another till's. For a file to replace all that is stored for its days, give it with "
    "--replace."
)
Days = dict[int, np.ndarray]  # of LINE, by the day's place among the dates


@dataclass(frozen=True)
class _File:
    number: int
    label: str
    till: float  # a number of its own
    is_known: bool
    first_day: int
    last_day: int
    items: np.ndarray  # [N]: those that it speaks for
    shared: Days  # its lines on the days that are stored, or in another file too


def take_lines(reading: Reading, new: Records, stored: Stored | None, adds: bool) -> tuple[Transactions, list[str]]:
    """The stored lines with those of the `reading`, for the items and dates of `new`."""
    before, lines = stored.transactions if stored else Transactions(), reading.lines()
    wanted = (places_among(new.ids, lines.ids) >= 0)[lines.series] & np.isin(lines.dates, new.dates)[lines.steps]
    if not (lines := _where(lines, wanted & (reading.are_lines | ~np.isnan(lines.columns["y"])))):
        return before, []
    files = lines.columns[TILL].astype(np.int32)
    own_digests = digests(lines, files)
    names = pd.Series([f"{digest:016x}" for digest in own_digests])
    is_known = (names.isin(before.exports) | names.duplicated()).to_numpy() & (np.bincount(files) > 0)
    # Given alone, a file may be meant to undo a later one.
    is_passed = is_known & (adds or len(reading.files) > 1)
    notes = [f"Files that were taken in before, passed over: {is_passed.sum():,}."] * int(is_passed.any())
    if not (lines := _where(lines, ~is_passed[files])):
        return before, notes

    files, old = files[~is_passed[files]], _stored_lines(stored, lines.dates) if stored else None
    exports = tuple(dict.fromkeys((*before.exports, *names[pd.unique(files)])))
    both = join_records([*filter(None, [old]), lines])
    files = np.r_[np.full(len(both) - len(lines), STORED, np.int32), files]
    taken = _settled(both, files, (own_digests % EXACT_IN_A_FLOAT).astype(np.float64), is_known, reading, adds)
    return Transactions(
        join_records([*filter(None, [before.without(lines.dates)]), *taken]), exports, before.unfinished
    ), notes


def totals_of(transactions: Transactions, new: Records, label: str) -> Records | None:
    """What the lines come to on the dates of `new`, with its other columns."""
    lines = transactions.lines
    if not lines or not (lines := lines.on_dates(np.isin(lines.dates, new.dates))):
        return None
    totals = replace(lines, columns={"y": lines.columns["y"]}).gathered(label)
    others = {name: new.values_for(totals, name, label) for name in new.columns if name != "y"}
    return replace(totals, columns={**totals.columns, **others})


def emptied_dates(before: Transactions, after: Transactions, new: Records) -> np.ndarray:
    """Days of a sale or two that a new export passes over, while it repeats the days around them."""
    lines, repeated = before.lines, np.intersect1d(before.dates, new.dates)
    if not lines or len(repeated) < 2 or after.exports == before.exports:
        return NO_DAYS
    dates = lines.dates[(repeated[0] < lines.dates) & (lines.dates < repeated[-1]) & (lines.rows_by_date <= FEW_LINES)]
    if not len(dates := np.setdiff1d(dates, new.dates)) or np.isin(repeated, after.dates_unlike(before)).mean() > 0.2:
        return NO_DAYS
    lines = lines.on_dates(np.isin(lines.dates, dates))
    is_others = (places_among(new.ids, lines.ids) < 0)[lines.series] | (lines.columns[TILL] != FIRST_TILL)
    return np.setdiff1d(dates, lines.days[is_others]) if len(dates) <= max(1, 0.05 * len(repeated)) else NO_DAYS


def _where(lines: Records, keep: np.ndarray) -> Records:
    return lines if keep.all() else lines.select(keep)


def _stored_lines(stored: Stored, dates: np.ndarray) -> Records | None:
    """On these dates. Where a day came as a table, its totals stand in."""
    lines, records = stored.transactions.lines, stored.records
    totals = records.on_dates(np.isin(records.dates, np.setdiff1d(dates, stored.transactions.dates)))
    details = {SECOND: A_TOTAL, RECEIPT: NO_RECEIPT, TILL: FIRST_TILL}
    columns = {"y": totals.columns["y"], **{name: np.full(len(totals), value) for name, value in details.items()}}
    parts = [replace(totals, columns=columns), lines and lines.on_dates(np.isin(lines.dates, dates))]
    return join_records(held) if (held := [part for part in parts if part]) else None


def _settled(
    both: Records, files: np.ndarray, own_tills: np.ndarray, is_known: np.ndarray, reading: Reading, adds: bool
) -> list[Records]:
    """Each sale once, and with its till. `files` says which file each of the lines is from."""
    holders = pd.unique((files - np.int64(STORED)) * len(both.dates) + both.steps) % len(both.dates)
    is_shared = (np.bincount(holders) > 1)[both.steps]
    tills = own_tills.copy() if adds else np.full(len(own_tills), float(FIRST_TILL))
    by_file = _by_file_and_day(both, files, np.flatnonzero(is_shared))
    days, labels = by_file.pop(STORED, {}), dict[int, str]()
    for file in _in_order_of_time(both, files, by_file, own_tills, reading) if by_file else ():
        file = replace(file, is_known=bool(is_known[file.number]), items=file.items & ~_left_out(file, days))
        if (repeated := _take_file(file, days, labels, both.dates, adds)) is not None:
            tills[file.number] = repeated

    alone = _where(both, ~is_shared)
    parts = [replace(alone, columns={**alone.columns, TILL: tills[files[~is_shared]]})]
    if days:
        lines, steps = np.concatenate(list(days.values())), np.repeat(list(days), list(map(len, days.values())))
        shared = Records(both.ids, both.dates, lines["item"], steps, {name: lines[name] for name in COLUMNS})
        parts.append(shared.select(np.ones(len(lines), bool)))
    return [part for part in parts if part]


def _by_file_and_day(both: Records, files: np.ndarray, rows: np.ndarray) -> dict[int, Days]:
    rows = rows[np.lexsort((both.steps[rows], files[rows]))]
    lines = np.zeros(len(rows), LINE)
    for name, values in {"item": both.series, **both.columns}.items():
        lines[name] = values[rows]
    sales = pd.DataFrame({name: lines[name] for name in ("item", "y", SECOND, RECEIPT)})
    lines["sale"] = pd.util.hash_pandas_object(sales, index=False)
    starts = np.flatnonzero(np.diff(files[rows], prepend=STORED - 1) | np.diff(both.steps[rows], prepend=-1))
    by_file: dict[int, Days] = {}
    for row, piece in zip(rows[starts], np.split(lines, starts)[1:], strict=True):
        by_file.setdefault(int(files[row]), {})[int(both.steps[row])] = piece
    return by_file


def _in_order_of_time(
    both: Records, files: np.ndarray, by_file: dict[int, Days], tills: np.ndarray, reading: Reading
) -> list[_File]:
    moments = pd.Series(both.steps + both.columns[SECOND].clip(min=0) / 100_000).groupby(files)
    starts, ends, labels = moments.min(), moments.max(), reading.files
    # One branch's file says nothing of the others' items.
    ids, titles = pd.Series(both.ids, dtype=str), reading.habits.id_columns[0]
    is_last = len(titles) > 1 and is_called(titles[-1], "|".join(PLACES))
    parts = ids.str.partition("_")[2] if is_last else ids.str.rpartition("_")[0]
    branches = pd.factorize(parts)[0] * ids.str.contains("_", regex=False).all()

    def described(number: int) -> _File:
        own = branches[np.concatenate([lines["item"] for lines in by_file[number].values()])]
        span = int(starts[number]), int(ends[number])
        return _File(number, labels[number], tills[number], False, *span, np.isin(branches, own), by_file[number])

    return [described(number) for number in sorted(by_file, key=lambda number: (ends[number], number))]


def _left_out(file: _File, days: Days) -> np.ndarray:
    """`[N]`: the items that it lacks on day after day. They were not voided, but are not in this export."""
    stored, own = np.zeros((2, len(file.items)), int)
    for day, lines in file.shared.items():
        stored[days.get(day, lines[:0])["item"]] += 1
        own[lines["item"]] += 1
    return (own == 0) & (stored >= DAYS_LEFT_OUT)


def _take_file(file: _File, days: Days, labels: dict[int, str], dates: np.ndarray, adds: bool) -> float | None:
    """Into `days`, whose `labels` say which file last spoke for each. Returns the stored till that it repeats."""
    met = {day: days[day][file.items[days[day]["item"]]] for day in file.shared if day in days}
    repeated = _repeated_till(file, met)
    for day, new in file.shared.items():
        stored = met.get(day, new[:0])
        export = Export(
            till=file.till if repeated is None else repeated,
            adds=adds,
            is_repeat=repeated is not None,
            is_known=file.is_known,
            began_before=file.first_day < day,
            from_before=file.first_day < day and not _has_gap(met.get(day - 1), file.shared.get(day - 1)),
            goes_on=file.last_day > day,
        )
        if (settled := settle_day(stored, new, export)) is None:
            raise InputError(
                f"{file.label}: it has {_size(new)} for {dates[day]}, where {labels.get(day, 'the stored history')} "
                f"has {_size(stored)}, {UNSETTLED}"
            )
        others = days[day][~file.items[days[day]["item"]]] if day in days else new[:0]
        days[day], labels[day] = np.concatenate([others, settled]), file.label
    return repeated


def _repeated_till(file: _File, met: Days) -> float | None:
    """The one whose totals it has on most of the days that are stored."""
    agreeing, holding = Counter[float](), Counter[float]()
    for day, stored in met.items():
        for own in split_by_till(stored):
            holding[own[TILL][0]] += len(file.shared[day])
            agreeing[own[TILL][0]] += len(file.shared[day]) * same_totals(own, file.shared[day])
    size = sum(len(file.shared[day]) for day in met)
    enough = (till for till, lines in agreeing.most_common() if 2 * lines >= holding[till] and 4 * lines >= size)
    return next(enough, None)


def _has_gap(stored: np.ndarray | None, new: np.ndarray | None) -> bool:
    """Whether a file's lines for the day before are only late ones, and not the end of that day."""
    if stored is None or new is None or not len(stored) or stored[SECOND].min() < 0:
        return False
    return not np.isin(stored["sale"][np.argsort(stored[SECOND], kind="stable")[-3:]], new["sale"]).all()


def _size(lines: np.ndarray) -> str:
    count = f" in {len(lines):,} line{'s' * (len(lines) > 1)}" * bool(lines[SECOND][0] != A_TOTAL)
    return f"{format_units(np.nansum(lines['y']))} sold{count}"
