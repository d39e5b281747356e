"""A source of sales, read into records, with an account of how."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from forecasting.data.reading.asides import without_total_items
from forecasting.data.reading.dates import is_date
from forecasting.data.reading.grain import has_repeats, looks_like_lines, stamp_of
from forecasting.data.reading.habits import Habits
from forecasting.data.reading.keys import with_date_from_parts
from forecasting.data.reading.layout import LONG, Layout, choose_layout, refuse_headless
from forecasting.data.reading.lines import Lines, read_lines
from forecasting.data.reading.names import WEEK_ENDING, is_called, words
from forecasting.data.reading.numbers import format_units
from forecasting.data.reading.receipts import NO_TIME, receipts_of
from forecasting.data.reading.table import Table
from forecasting.data.records import Records, join_records
from forecasting.data.settings import ReadSettings
from forecasting.data.transactions import A_TOTAL, RECEIPT, SECOND, TILL, Transactions
from forecasting.errors import InputError

NO_NEWS = " To publish from the stored history as it is, give its --name and no source."


@dataclass(frozen=True)
class Stored:
    records: Records
    habits: Habits
    transactions: Transactions = field(default=Transactions(), kw_only=True)


@dataclass(frozen=True)
class Reading:
    label: str
    records: Records
    habits: Habits
    heading: list[str]  # the layout and the columns chosen
    notes: list[str]  # what was summed or left out
    parts: list[Lines]
    are_lines: bool = False  # a till's, of which a file may hold any part of a day; else each row is a day's total

    @property
    def has_new_times(self) -> bool:
        """Whether its dates have times of day that the same export has not always had."""
        stamps = ((stamp_of(part), part.table.earlier.get("stamp")) for part in self.parts)
        return any(stamp is not None and (stamp != earlier or stamp < 0) for stamp, earlier in stamps)

    @property
    def files(self) -> list[str]:
        return _files(self.parts)

    def lines(self, with_receipts: bool = True) -> Records:
        """In the form of `Transactions.lines`, with each line's place among the `files` as its till."""

        def detailed(part: Lines) -> Records:
            size, has_receipts = len(part.records), with_receipts and part.receipts
            seconds = np.full(size, NO_TIME) if part.seconds is None else part.seconds
            columns = {
                "y": part.records.columns["y"],
                SECOND: seconds if self.are_lines else np.full(size, A_TOTAL),
                RECEIPT: receipts_of(part.table, part.receipts) if has_receipts else np.broadcast_to(0.0, size),
            }
            return replace(part.records, columns=columns)

        lines = join_records(list(map(detailed, self.parts)))
        return replace(lines, columns={**lines.columns, TILL: _file_of_lines(self.parts)})

    @property
    def are_flags(self) -> bool:
        return self.parts[0].are_flags

    def point_at(self, days: np.ndarray, cause: str) -> str:
        for part in self.parts:
            if np.isin(days, part.records.dates).any():
                return part.point_at(days, cause)
        return f"{self.label}: the stored date {days[0]} {cause}."


def read_source(
    tables: list[Table], label: str, settings: ReadSettings, known: tuple[str, ...] = (), stored: Stored | None = None
) -> Reading:
    for table in tables:
        if not len(table) and is_date(table.title(first_column := next(iter(table.titles), ""))):
            refuse_headless(table, first_column)
    parts = [_read(table, settings, known, stored) for table in tables if len(table)]
    if not (parts := [part for part in parts if len(part.records)]):
        raise InputError(f"{label}: the table has no rows with sales.{NO_NEWS * bool(stored)}")
    first = parts[0]
    for part in parts[1:]:
        if _build(part) != _build(first):
            raise InputError(
                f"{part.table.label} ({_columns(part)}) is not laid out like {first.table.label} ({_columns(first)}). "
                "Give a pattern such as 'folder/sales*.csv' to read only some files."
            )
    lines = join_records([part.records for part in parts])
    known_habits = stored.habits if stored else Habits()
    are_lines = any(looks_like_lines(part, _export(part.table, part.layout), known_habits) for part in parts)

    def check(pairs: Records, places: np.ndarray) -> None:
        nonlocal are_lines
        if not are_lines and len(pairs) < len(lines):
            are_lines = has_repeats(lines, places, _file_of_lines(parts) if len(_files(parts)) > 1 else None)
        if not (are_lines or settings.add):
            _refuse_overlap(parts, pairs, places)

    records = lines.gathered(label, check)

    notes = [note for table in tables if not len(table) for note in table.notes]
    if empty := [table.label for table in tables if not len(table)]:
        notes.append(f"Files with no rows: {', '.join(empty)}.")
    notes += [note for part in parts for note in part.table.notes]
    if is_summed := len(records) < len(lines):
        notes.append(f"Lines summed by item and date: {len(lines):,} into {len(records):,}.")
    if len(returns := lines.columns["y"][lines.columns["y"] < 0]):
        notes.append(
            f"Returns, netted within their period: {len(returns):,} lines, {format_units(-returns.sum())} units."
        )
    records, totals = without_total_items(records, label)

    layout, table = first.layout, first.table
    files = sum(len(table.files) or 1 for table in tables)
    is_lines = layout.kind == LONG and (is_summed or not layout.values)
    heading = [
        f"Source: {label}{f' ({files:,} files)' if files > 1 else ''}",
        f"Layout: {'transaction lines' if is_lines else layout.kind}, {sum(len(part.table) for part in parts):,} rows",
        f"Columns: {_columns(first)}",
    ]
    habits = reduce(Habits.with_later, map(_habits, parts))
    habits = replace(habits, of_lines=list(habits.spellings) * are_lines)
    return Reading(label, records, habits, heading, list(dict.fromkeys([*notes, *totals])), parts, are_lines)


def _read(table: Table, settings: ReadSettings, known: tuple[str, ...], stored: Stored | None) -> Lines:
    if not settings.date_column:
        table = with_date_from_parts(table)
    layout = choose_layout(table, settings, known)
    if unknowable := set(known) & set(layout.values):
        raise InputError(f"The future file's column {min(unknowable)!r} is the quantity, and cannot be known ahead.")
    earlier = stored.habits.spelling(_export(table, layout)) if stored else {}
    return read_lines(table.changed(earlier=earlier), layout, settings, known, stored.records if stored else None)


def _export(table: Table, layout: Layout) -> str:
    """The headings that stay the same from night to night."""
    changing = set(() if layout.kind == LONG else layout.values)
    return "|".join(title for column, title in table.titles.items() if column not in changing)


def _habits(part: Lines) -> Habits:
    table, layout = part.table, part.layout
    week_ending = is_called(table.title(layout.date or ""), WEEK_ENDING)
    spelling = part.spelling | ({} if (stamp := stamp_of(part)) is None else {"stamp": stamp})
    return Habits({_export(table, layout): spelling}, [list(map(table.title, layout.ids))], week_ending)


def _build(part: Lines) -> tuple[object, ...]:
    ids = [words(part.table.title(column)) for column in part.layout.ids]
    return part.layout.kind, ids, bool(part.layout.values), part.are_flags


def _columns(part: Lines) -> str:
    layout, table = part.layout, part.table
    order = {None: "", True: ", day first", False: ", month first"}[part.spelling.get("dayfirst")]
    if layout.date is None:
        ends = table.title(layout.values[0]), table.title(layout.values[-1])
        dates, values = f"{len(layout.values):,} dates from {ends[0]!r} to {ends[1]!r}{order}", []
    else:
        dates = f"date {table.title(layout.date)!r}{order}"
        values = [f"{'quantity' if layout.kind == LONG else 'products'} {table.listed(layout.values)}"]
    ids = [f"item {' + '.join(repr(table.title(column)) for column in layout.ids)}"] if layout.ids else []
    return "; ".join([dates, *ids, *(values if layout.values else ["each line is one unit"])])


def _files(parts: list[Lines]) -> list[str]:
    return [label for part in parts for label in part.table.files or [part.table.label]]


def _file_of_lines(parts: list[Lines]) -> np.ndarray:
    starts = np.cumsum([0, *(len(part.table.files) or 1 for part in parts)])
    return np.concatenate(
        [
            np.full(len(part.records), start, np.int32) if part.files is None else part.files + start
            for part, start in zip(parts, starts, strict=False)
        ]
    )


def _refuse_overlap(parts: list[Lines], pairs: Records, places: np.ndarray) -> None:
    if len(labels := _files(parts)) == 1:
        return
    files = _file_of_lines(parts)
    one_file = np.empty(len(pairs), files.dtype)
    one_file[places] = files
    if (clash := one_file[places] != files).any():
        line = int(clash.argmax())
        pair = places[line]
        raise InputError(
            f"{labels[files[line]]} and {labels[one_file[pair]]} both hold item {pairs.ids[pairs.series[pair]]!r} on "
            f"{pairs.dates[pairs.steps[pair]]}, so it would be counted twice. Pass --add if they are different "
            "tills' sales. Else remove one, or give them one after the other under one --name: the later then "
            "replaces the earlier, as with --replace."
        )
