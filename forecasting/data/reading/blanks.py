"""What a blank quantity means."""

from dataclasses import replace

import numpy as np

from forecasting.data.reading.ids import named, places_among
from forecasting.data.records import Records

LEAST_PIVOT_BLANKS = 0.05


def settle_blanks(
    lines: Records, meaning: str | None, stored: Records | None
) -> tuple[np.ndarray | None, str | None, list[str]]:
    """For a wide file: which lines stay, if not all; the `meaning` in force, if the file shows one; and notes.

    A blank that stays is unknown. One that goes is as if there were no line.
    """
    sold = lines.columns["y"]
    blank, zeros = np.isnan(sold), (sold == 0).sum()
    if not blank.any():
        return None, meaning or ("unknown" if zeros > LEAST_PIVOT_BLANKS * len(sold) else None), []
    launch = np.full(len(lines.ids), len(lines.dates))
    np.minimum.at(launch, lines.series[~blank], lines.steps[~blank])
    if stored:
        places = places_among(stored.ids, lines.ids)
        launched_before = np.searchsorted(lines.dates, stored.launches[places])
        launch = np.where(places >= 0, np.minimum(launch, launched_before), launch)
    traded = np.bincount(lines.steps[~blank], minlength=len(lines.dates)) > 0
    inside = blank & (lines.steps >= launch[lines.series]) & traded[lines.steps]
    # A pivot table leaves a cell blank where nothing sold, and so has many blanks and few zeros.
    if meaning is None and inside.any():
        meaning = "zero" if inside.sum() > max(zeros, LEAST_PIVOT_BLANKS * len(sold), 1) else "unknown"
    keep, notes = ~blank | (inside & (meaning == "unknown")), []
    if meaning == "zero" and inside.any():
        notes.append(f"Blank cells, read as no sales: {inside.sum():,}. With --blanks unknown they are masked.")
    if len(figureless := np.setdiff1d(np.arange(len(lines.ids)), lines.series[keep])):
        notes.append(f"Items with nothing but blanks, left out: {named(lines.ids[figureless])}.")
    return keep, meaning, notes


def blanks_as_zeros(lines: Records) -> tuple[Records, list[str]]:
    blanks = np.isnan(lines.columns["y"]).sum()
    filled = replace(lines, columns={**lines.columns, "y": np.nan_to_num(lines.columns["y"])})
    return filled, [f"Blank quantities, read as no sales: {blanks:,}."] if blanks else []
