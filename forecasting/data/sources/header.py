"""Telling a table's header from the titles above it."""

from collections import Counter
from itertools import pairwise

from forecasting.data.reading.dates import is_date
from forecasting.data.reading.names import is_usual_name
from forecasting.data.reading.numbers import is_number

ROWS_SEARCHED = 60
CELLS_JUDGED = 40


def find_header(rows: list[list[str]]) -> int:
    """The first row that spans the table and has the usual names; else the first such that figures follow."""
    filled = {at: [cell.strip() for cell in row] for at, row in enumerate(rows) if "".join(row).strip()}
    body = list(filled.values())[len(filled) // 2 :]
    uses = Counter(column for row in body for column, cell in enumerate(row) if cell)
    columns = [column for column, count in uses.items() if 2 * count >= len(body)]

    def spans(row: list[str]) -> bool:
        # A data frame's index is written with no name.
        needed = [column for column in columns if column or row[0]]
        return sum(column < len(row) and row[column] != "" for column in needed) >= max(1, 0.6 * len(needed))

    def has_figures(row: list[str]) -> bool:
        return any(is_number(cell) or is_date(cell) for cell in row[:CELLS_JUDGED])

    def heads_dates(row: list[str]) -> bool:
        return sum(map(is_date, row[:CELLS_JUDGED])) > 2 and not any(map(str.isdecimal, row[:CELLS_JUDGED]))

    wide = [at for at, row in filled.items() if spans(row) and not any(cell.endswith(":") for cell in row)]
    for at in wide:
        if sum(map(is_usual_name, filled[at][:CELLS_JUDGED])) >= 2 and not has_figures(filled[at]):
            return at
    for at, below in pairwise(wide):
        row, following = filled[at], filled[below]
        # A title with a date in it is still narrower than a header of dates.
        is_narrow = sum(map(bool, row)) + 1 < sum(map(bool, following))
        if has_figures(following) and not (is_narrow if has_figures(row) else heads_dates(following)):
            return at
    return next(iter(wide or filled))


def title_note(label: str, above: list[list[str]]) -> list[str]:
    titles = [" ".join(filter(None, map(str.strip, row))) for row in above]
    shown = [repr(title[:60]) for title in titles if title]
    return [f"Rows above the header of {label}, left out: {', '.join(shown)}."] if shown else []
