"""When two ids are the same item: if they differ only in ways that no one can see."""

import numpy as np
import pandas as pd


def same_looking(texts: pd.Series, keep: str = "min") -> tuple[np.ndarray, pd.Index]:
    """Each text's place among the items, and their names, sorted. `keep` picks among an item's spellings."""
    order, looks = pd.factorize(_look(texts), sort=True)
    ranked = np.arange(len(texts)) if keep == "first" or len(looks) == len(texts) else texts.argsort().to_numpy()
    chosen = ranked[np.unique(order[ranked], return_index=True)[1]]
    return order, pd.Index(texts.array.take(chosen))


def places_among(ids: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The place of each of `others` among `ids`, or -1."""
    return pd.Index(_look(pd.Series(ids, dtype=str))).get_indexer(_look(pd.Series(others, dtype=str)))


def named(ids: np.ndarray, most: int = 3) -> str:
    more = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(map(repr, ids[:most].tolist())) + more


def _look(ids: pd.Series) -> pd.Series:
    return ids.str.normalize("NFC").str.replace("\u00a0", " ").str.strip(" \0")
