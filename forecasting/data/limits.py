"""How much one data set can hold. Each limit is checked before the memory for it is taken."""

from forecasting.errors import InputError

MOST = {
    "bytes unpacked": 4 * 2**30,
    "rows": 500_000_000,
    "columns": 100_000,
    "cells in a sheet": 50_000_000,
    "series": 2_000_000,
    "periods": 40_000,
    "series x periods": 500_000_000,
}


def check_limit(label: str, what: str, count: int) -> None:
    if count > MOST[what]:
        raise InputError(
            f"{label}: this is over the limit of {MOST[what]:,} {what}. Split it into several data sets, or "
            "give a shorter history."
        )
