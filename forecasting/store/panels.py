"""A panel on disk, with the dates that follow it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from forecasting.data.calendar import FREQUENCIES, TRADING, Calendar
from forecasting.data.kin import find_kin
from forecasting.data.panel import Panel
from forecasting.prices.panel import PricePanel
from forecasting.store.arrays import read_arrays, write_arrays

PANEL = "panel.safetensors.zst"
GRIDS = ("ids", "sales", "in_stock", "closed", "traded", "aligned_year_ago", "days")


def write_panel(folder: Path, panel: Panel, dates_ahead: np.ndarray) -> dict[str, Any]:
    """Returns the rest of it, as plain values for the folder's card."""
    arrays = {name: values for name in GRIDS if (values := getattr(panel, name, None)) is not None}
    arrays |= {f"known/{name}": values for name, values in panel.known.items()}
    arrays |= {f"kin/{kin.name}": kin.groups for kin in panel.kin}
    write_arrays(folder / PANEL, {**arrays, "dates_ahead": dates_ahead})
    calendar = panel.calendar
    return {
        "calendar": [calendar.frequency.unit, str(calendar.start), int(calendar.day_of_month), calendar.week_ending],
        "known": list(panel.known),
        "kin": [kin.name for kin in panel.kin],
    }


def read_panel(folder: Path, card: dict[str, Any]) -> tuple[Panel, np.ndarray]:
    arrays, (unit, start, *labelling) = read_arrays(folder / PANEL), card["calendar"]
    calendar = Calendar(FREQUENCIES.get(unit, TRADING), np.datetime64(start), *labelling)
    grids: dict[str, Any] = {name: arrays[name] for name in GRIDS if name in arrays}
    known = {name: arrays[f"known/{name}"] for name in card["known"]}
    panel = (PricePanel if "days" in grids else Panel)(calendar=calendar, known=known, **grids)
    if card["kin"]:
        groupings = {name: arrays[f"kin/{name}"] for name in card["kin"][1:]}
        panel = replace(panel, kin=find_kin(panel.y, panel.frequency, groupings))
    return panel, arrays["dates_ahead"]
