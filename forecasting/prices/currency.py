"""What prices are quoted in, and closes that are in pounds where the others are in pence."""

from collections import Counter

import numpy as np
import pandas as pd

from forecasting.errors import InputError
from forecasting.prices.bars import PRICES

SUBUNITS = ("GBp", "GBX", "ZAc", "ZAC", "ILA")  # pence, cents and agorot, which sources mix with the main unit
HUNDREDFOLD, DAYS_MOVE = np.log(100), 0.4  # in logs
FEW_DAYS = 20


def in_one_unit(bars: pd.DataFrame, currency: str | None, place: str, notes: list[str]) -> pd.DataFrame:
    """Closes that jump a hundredfold and back are repaired. So are the last few, if the currency explains them."""
    closes = bars["close"].to_numpy()
    level = np.cumsum(hundreds(np.diff(np.log(closes), prepend=np.log(closes[0]))))
    if not level.any():
        return bars
    is_quoted = currency in SUBUNITS and (level == level.max()).sum() > FEW_DAYS  # pence are the larger numbers
    usual = level.max() if is_quoted else Counter(level).most_common(1)[0][0]
    if level[-1] != usual and currency not in SUBUNITS:
        last = int(np.flatnonzero(level != level[-1])[-1])
        if len(level) - last > FEW_DAYS:  # a split, or a new currency: the forecast is in the unit that has lasted
            return bars
        raise InputError(
            f"{place} goes from {closes[last]:.6g} to {closes[last + 1]:.6g} on {bars.index[last + 1]:%Y-%m-%d}, as if "
            "pence and pounds were mixed. Correct it; after a split, give its whole adjusted history with --replace."
        )
    if not (off := level != usual).any():
        return bars
    notes.append(
        f"{place} has closes that are 100 times off, as pence are from pounds, repaired: {off.sum():,}, the last on "
        f"{bars.index[off][-1]:%Y-%m-%d}."
    )
    repaired = closes / 100.0 ** (level - usual)
    return bars.assign(**bars[PRICES] / 100.0 ** hundreds(np.log(bars[PRICES].to_numpy() / repaired[:, None])))


def hundreds(moves: np.ndarray) -> np.ndarray:
    """1 or -1 for each move, in logs, that is a hundredfold."""
    return np.where(np.abs(np.abs(moves) - HUNDREDFOLD) < DAYS_MOVE, np.sign(moves), 0)
