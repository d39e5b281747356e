"""A split or dividend rewrites a ticker's past. These keep one history on one basis."""

import numpy as np
import pandas as pd

from forecasting.errors import InputError
from forecasting.prices.bars import PRICES
from forecasting.prices.currency import hundreds

AGREEING = 0.9  # the share of shared prices that must show one ratio
PRECISION = 3e-4
FEW_DAYS, FEW_SHARE = 2, 0.05  # that a correction changes
SPLIT_SIZED = 0.15  # in logs; the smallest usual split, five for four, is 0.22
DAILY_MOVES = 6
SAME_SHARE = 0.002  # two copies' daily returns usually differ by less


def join_bases(old: pd.DataFrame, new: pd.DataFrame, place: str, other: str, notes: list[str]) -> pd.DataFrame:
    """`new` in place of `old` on its dates. Whichever ends earlier is brought onto the other's basis."""
    shared = old.index.intersection(new.index)
    if shared.empty:
        _refuse_unproven_join(old, new, place, other)
        return _overlaid(old, new)
    before, after = old.loc[shared, PRICES].to_numpy(), new.loc[shared, PRICES].to_numpy()
    given = ~np.isnan(before + after)

    def differs(ratio: float) -> np.ndarray:
        """Either side may have been rounded to cents."""
        return np.abs(after - ratio * before) > PRECISION * after + 0.005 * (1 + ratio) * (after > 1)

    ratio, changed = float(np.median((after / before)[given])), differs(1)[:, -1]
    is_uniform = differs(ratio)[given].mean() <= 1 - AGREEING
    if len(shared) <= FEW_DAYS and changed.any():
        is_correction = not is_uniform or not _shows_new_basis(old, new, shared, ratio, given.sum())
    else:
        is_correction = changed.sum() <= (FEW_DAYS if changed[0] else max(FEW_DAYS, FEW_SHARE * len(shared)))
    if is_correction:
        if changed.any():
            notes.append(f"{place} corrects {changed.sum():,} of the closes in {other}.")
        return _overlaid(old, new)
    if not is_uniform:
        drift = np.abs(np.diff(np.log(after[:, -1] / before[:, -1])))
        if len(shared) == len(old) and np.median(drift) < SAME_SHARE:  # adjusted in another way, but whole
            return new
        raise InputError(
            f"{place} differs from {other} on the dates that they share, and not by one factor as after a split or "
            "dividend. If it is the same ticker, give its whole history, or pass --replace to drop the rest."
        )
    if new.index[-1] >= old.index[-1]:
        notes.append(f"{place} is on a new basis, so the prices in {other} are multiplied by {ratio:.6g}.")
        return _overlaid(_rescaled(old, ratio), new)
    notes.append(f"{place} is on an earlier basis, so these prices are multiplied by {1 / ratio:.6g}.")
    return _overlaid(old, _rescaled(new, 1 / ratio))


def _shows_new_basis(old: pd.DataFrame, new: pd.DataFrame, shared: pd.Index, ratio: float, cells: int) -> bool:
    """From a day or two. A large change mends a slip if it brings the close back to its neighbours."""
    if hundreds(np.log(ratio)):
        return False
    if abs(np.log(ratio)) < SPLIT_SIZED:
        return bool(cells > 1 and new.index[-1] > old.index[-1])
    others = old["close"].drop(shared)
    if others.empty:
        return True
    neighbour = others.iloc[np.abs(others.index - shared[0]).argmin()]
    was, now = (abs(np.log(bars["close"][shared[0]] / neighbour)) for bars in (old, new))
    return bool(now > was)


def without_splits(bars: pd.DataFrame, ticker: str, notes: list[str]) -> pd.DataFrame:
    """Where the close jumps and an `adjusted` close does not, the file's other prices are not adjusted for a split."""
    if "adjusted" not in bars:
        return bars
    if "close" not in bars:
        return bars.rename(columns={"adjusted": "close"})
    factor = (bars["adjusted"] / bars["close"]).where((bars["close"] > 0) & (bars["adjusted"] > 0))
    steps = np.log(factor.ffill()).diff().fillna(0)
    splits = steps.where(steps.abs() > SPLIT_SIZED, 0)
    if not splits.any():
        return bars
    notes.append(
        f"{ticker!r} has a split on {splits.index[splits != 0][-1]:%Y-%m-%d}, so its earlier prices are adjusted."
    )
    factor = np.exp(splits.cumsum() - splits.sum())
    return bars.assign(**{name: bars[name] * factor for name in PRICES if name in bars})


def _refuse_unproven_join(old: pd.DataFrame, new: pd.DataFrame, place: str, other: str) -> None:
    """With no day in common, only a smooth seam with no event after it shows one basis."""
    earlier, later = (old, new) if old.index[0] < new.index[0] else (new, old)
    before = earlier["close"][earlier.index < later.index[0]]
    usual = pd.concat([np.log(closes).diff().abs() for closes in (before[-60:], later["close"][:60])]).mean()
    last, first = before.iloc[-1], later["close"].iloc[0]
    cause = None
    if abs(np.log(first / last)) > np.fmax(SPLIT_SIZED, DAILY_MOVES * usual):
        cause = f"it goes from {last:.6g} to {first:.6g} on {later.index[0]:%Y-%m-%d}"
    elif (later[["dividends", "splits"]] > 0).any(axis=None):
        cause = "it has a split or dividend"
    if cause:
        raise InputError(
            f"{place} may be on another basis than {other}: {cause}. Give a few days that both hold, or its "
            "whole history."
        )


def _rescaled(bars: pd.DataFrame, ratio: float) -> pd.DataFrame:
    bars = bars.assign(**{name: bars[name] * ratio for name in PRICES})
    if abs(np.log(ratio)) < SPLIT_SIZED:
        return bars
    return bars.assign(volume=bars["volume"] / ratio, dividends=bars["dividends"] * ratio)


def _overlaid(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A field that `new` lacks keeps its value."""
    return new.combine_first(old)[old.columns]
