"""Rows and items that are not data: totals, repeated headers and footers. Each one left out is reported."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from forecasting.data.reading.cells import SPACES, as_text
from forecasting.data.reading.ids import named
from forecasting.data.reading.numbers import is_number
from forecasting.data.reading.table import Table
from forecasting.data.records import Records
from forecasting.errors import InputError

BARE_TOTALS = ("total", "grand total", "subtotal", "sum", "summe", "gesamt", "totale", "totaal", "tổng cộng")
TOTAL = (
    r"(?:(?:grand |overall |sub[- ]?)?(?:totals?|totale|totaal|sum|summa|result)|\w*summe|(?:ins)?gesamt|\w*ergebnis"
    "|total g[eé]n[eé]ral|tổng|tổng cộng|合计|合計|итого|razem|celkem|average|avg)"
)
TOTAL_LABEL = re.compile(
    rf"\W*{TOTAL}(?:\W*|\s*[:(].*| (?:for|of|all|sales|units|qty|sold)\b.*| [\d./-]+(?: rows| items| lines)?)", re.I
)
SUBTOTAL_LABEL = re.compile(rf".*[ _](?:{TOTAL}|all)\W*|(?:{TOTAL}|all)(?:[ _].*)?", re.I)
SUMMARY_HEADING = re.compile(rf"(?:19|20)\d\d|.*\b(?:q[1-4]|h[12]|ytd|fy|{TOTAL})\b.*", re.I)
MOST_ASIDES, LAST_ROWS = 100_000, 10
ROUNDING = 0.005


def name_aside(cells: list[str], titles: list[str], at_end: bool) -> str | None:
    """What a row that lacks its date or item is, if it is not simply wrong."""
    filled = [text for cell in cells if (text := cell.strip(SPACES))] or [""]
    if filled == [title.strip() for title in titles if title.strip()]:
        return "a repeated header"
    texts = [cell for cell in filled if not is_number(cell)]
    if any(map(TOTAL_LABEL.fullmatch, texts)) or (len(texts) == 1 and SUBTOTAL_LABEL.fullmatch(texts[0])):
        return "a total"
    is_remark = filled[0].startswith("#") or filled[0].endswith(":") or (len(filled) == 1 and " " in filled[0])
    return "a footer" if at_end and is_remark and filled[0] in texts else None


def is_summary_heading(title: str) -> bool:
    return bool(SUMMARY_HEADING.fullmatch(title))


def aside_note(asides: dict[str, str]) -> list[str]:
    """`asides` says what the row in each place is."""
    notes = []
    for kind, count in Counter(asides.values()).items():
        first = next(place for place, its_kind in asides.items() if its_kind == kind)
        notes.append(f"Left out as {kind}: {first}{f' and {count - 1:,} more' if count > 1 else ''}.")
    return notes


def without_asides(table: Table, unkeyed: np.ndarray, figures: list[str]) -> Table:
    """Of the `unkeyed` rows, those that are not asides stay, for the caller to refuse.

    A last row with nothing but the sums of the columns `figures` is a total too.
    """
    positions = np.flatnonzero(unkeyed)[:MOST_ASIDES]
    if not len(positions):
        return table
    keyed = table.frame.index[~unkeyed].to_series()
    last_in_file = keyed.groupby(table.file_of(keyed.to_numpy())).max()
    rows = table.frame.iloc[positions]
    at_end = rows.index > last_in_file.reindex(table.file_of(rows.index.to_numpy()), fill_value=0)
    asides, keep = {}, np.ones(len(table), bool)
    for position, cells, is_last in zip(positions, rows.to_numpy(object), at_end, strict=True):
        texts = list(map(as_text, cells))
        kind = name_aside(texts, list(table.titles.values()), is_last)
        is_near_end = is_last and not unkeyed[position : position + LAST_ROWS + 1].sum() > LAST_ROWS
        if kind is None and is_near_end and all(is_number(text) for text in texts if text.strip()):
            kind = "a total" if _adds_up(table, position, keep, figures) else None
        if kind:
            asides[table.place(position)], keep[position] = kind, False
    return table.rows(keep).with_notes(*aside_note(asides))


def _adds_up(table: Table, position: int, kept: np.ndarray, figures: list[str]) -> bool:
    if not figures:
        return False
    files = table.file_of(table.frame.index.to_numpy())
    above = table.rows(kept & (files == files[position]) & (np.arange(len(table)) < position))
    row = table.rows(np.arange(len(table)) == position)
    total, parts = (np.nansum(part.numbers(*figures, blank_ok=True)) for part in (row, above))
    return len(above) > 1 and bool(np.isclose(total, parts, ROUNDING))


def without_total_rows(table: Table, labels: list[str], figures: list[str]) -> Table:
    """Rows that say Total in one of the columns `labels`, which are not ids, and that are the sum of the others."""
    spellings = [case(word) for word in BARE_TOTALS for case in (str.lower, str.title, str.upper, str.capitalize)]
    for column in labels if figures else ():
        if (marked := table.frame[column].isin(spellings).to_numpy()).any():
            sums = np.nansum(table.numbers(*figures, blank_ok=True).reshape(len(figures), -1), axis=0)
            if _is_multiple(sums[marked].sum(), sums[~marked].sum()):
                note = aside_note({table.place(int(at)): "a total" for at in np.flatnonzero(marked)})
                table = table.rows(~marked).with_notes(*note)
    return table


def without_total_items(records: Records, label: str) -> tuple[Records, list[str]]:
    """An item called Total may be a yoghurt, so it goes only if it is the sum of the others."""
    names = pd.Series(records.ids, dtype=str)
    suspects = np.flatnonzero(names.str.contains(rf"(?i){TOTAL}|(?:^|_)all")).tolist()
    grand = [at for at in suspects if TOTAL_LABEL.fullmatch(names[at]) or names[at].lower() == "all"]
    partial = [at for at in suspects if at not in grand and SUBTOTAL_LABEL.fullmatch(names[at])]
    if len(grand) + len(partial) in (0, len(names)):
        return records, []
    sold = np.nan_to_num(records.columns["y"])

    def by_date(series: list[int]) -> np.ndarray:
        return np.bincount(records.steps, sold * np.isin(records.series, series), len(records.dates))

    rest = np.bincount(records.steps, sold) - by_date([*grand, *partial])
    totals = partial if _is_multiple(by_date(partial).sum(), rest.sum()) else []
    rest = rest if totals else rest + by_date(partial)
    for at in grand:
        own, name = by_date([at]), names[at].lower()
        if name in ("average", "avg") or any(_is_multiple(own.sum(), part.sum()) for part in (rest, rest[own != 0])):
            totals = [*totals, at]
            continue
        largest = np.zeros(len(records.dates))
        np.maximum.at(largest, records.steps, sold * ~np.isin(records.series, [*grand, *totals]))
        # A total is never less than one of its parts.
        if name != "all" and (own >= largest)[own != 0].all() and ((own > largest).any() or name != "total"):
            raise InputError(
                f"{label}: {names[at]!r} looks like a total, but it comes to {own.sum():,.0f} and the other items to "
                f"{rest.sum():,.0f}. Remove it and any subtotals, or give it another name if it is an item."
            )
    if not totals:
        return records, []
    return records.select(~np.isin(records.series, totals)), [f"Left out as totals: {named(records.ids[totals])}."]


def _is_multiple(totals: float, parts: float) -> bool:
    """Each level of subtotals counts all the parts once more."""
    return bool(parts) and any(np.isclose(totals, levels * parts, ROUNDING) for levels in (1, 2, 3))
