"""When two ids are the same item: if they differ only in ways that no one can see."""

import re

import numpy as np
import pandas as pd

LEADING_ZEROS = re.compile(r"(?<![^_])0+(?=[^_])")


def same_looking(texts: pd.Series, keep: str = "min") -> tuple[np.ndarray, pd.Index]:
    """Each text's place among the items, and their names, sorted. `keep` picks among an item's spellings."""
    order, looks = pd.factorize(_look(texts), sort=True)
    ranked = np.arange(len(texts)) if keep == "first" or len(looks) == len(texts) else texts.argsort().to_numpy()
    chosen = ranked[np.unique(order[ranked], return_index=True)[1]]
    return order, pd.Index(texts.array.take(chosen))


def places_among(ids: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The place of each of `others` among `ids`, or -1."""
    return pd.Index(_look(pd.Series(ids, dtype=str))).get_indexer(_look(pd.Series(others, dtype=str)))


def but_for_zeros(strangers: np.ndarray, ids: np.ndarray) -> dict[str, str]:
    """Those of `strangers` that are one of `ids` but for leading zeros, in any of their parts; each with that id."""
    bare = {LEADING_ZEROS.sub("", item): item for item in ids}
    return {item: twin for item in strangers if (twin := bare.get(LEADING_ZEROS.sub("", item)))}


def lost_zeros(twins: dict[str, str], where: str) -> str:
    item, twin = next(iter(twins.items()))
    if len(item) > len(twin):
        return (
            f"its ids have leading zeros that the {where} ones have lost: {item!r} is {twin!r} there. Write them alike."
        )
    return (
        f"its ids have lost their leading zeros, as happens in a spreadsheet: {item!r} is the {where} {twin!r}"
        f"{f', and {len(twins) - 1:,} more are like it' * (len(twins) > 1)}. Export it again, with the ids as text."
    )


def named(ids: np.ndarray, most: int = 3) -> str:
    more = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(map(repr, ids[:most].tolist())) + more


def _look(ids: pd.Series) -> pd.Series:
    return ids.str.normalize("NFC").str.replace("\u00a0", " ").str.strip(" \0")
