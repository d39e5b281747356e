"""Rows of the items and open-order files that cannot be used. A few cost only their own items their orders."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecasting.data.reading.ids import but_for_zeros, lost_zeros, places_among
from forecasting.data.reading.table import RowError, Table
from forecasting.errors import InputError

MOST_ODD, MOST_UNKNOWN = 0.1, 0.5  # of the rows; more, and the file is at fault
FEWEST_ITEMS = 5  # from which one odd row is always borne


@dataclass(frozen=True)
class Rows:
    known: pd.DataFrame  # by series
    unknown: pd.DataFrame  # by id, for items that are not in the sales
    faults: list[tuple[int, str]]  # a series, or -1, and what is wrong with a row for it


def read_rows(
    ids: np.ndarray, table: Table, read: Callable[[Table], pd.DataFrame], listed: np.ndarray | None = None
) -> Rows:
    """`listed` are further ids that the user is known to have, such as new items."""
    texts = pd.Series(table.texts("unique_id"), table.frame.index)
    series = pd.Series(places_among(ids, texts.to_numpy()), texts.index)
    strangers = (series < 0).to_numpy() & (texts != "").to_numpy()
    if listed is not None:
        strangers &= places_among(listed, texts.to_numpy()) < 0
    # An item has one row of terms, but may have many orders.
    twins = _lookalikes(texts[strangers].unique(), ids if listed is not None else np.delete(ids, series[series >= 0]))
    if strangers.sum() > MOST_UNKNOWN * len(table):
        if 2 * len(zeros := but_for_zeros(texts[strangers].unique(), ids)) > texts[strangers].nunique():
            raise InputError(f"{table.label}: {lost_zeros(zeros, 'sold')}")
        table.refuse(strangers, "unique_id", "matches no item in the sales")

    odd: dict[int, str] = {}
    while True:
        usable = table.rows(~texts.index.isin(odd))
        try:
            usable.ids()
            frame = read(usable).set_axis(usable.frame.index)
            break
        except RowError as error:
            if not 0 < len(odd) + len(error.rows) <= max(MOST_ODD * len(table), len(ids) >= FEWEST_ITEMS):
                raise
            odd |= {row: error.about(row) for row in error.rows}
    faults = [(int(series[row]), fault) for row, fault in odd.items()]
    for item, twin in zip(twins, places_among(ids, np.array(list(twins.values()), object)), strict=True):
        faults.append((int(twin), f"{table.label} has {item!r}, which is not in the sales and may be this item."))
    is_known = series[frame.index] >= 0
    known, unknown = frame[is_known], frame[~is_known]
    return Rows(known.set_axis(series[known.index]), unknown.set_axis(texts[unknown.index]), faults)


def _lookalikes(strangers: np.ndarray, ids: np.ndarray) -> dict[str, str]:
    folded = {item.casefold(): item for item in ids} if len(strangers) else {}
    by_case = {item: twin for item in strangers if (twin := folded.get(item.casefold()))}
    return by_case | but_for_zeros(strangers, ids) if len(strangers) else {}
