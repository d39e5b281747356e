"""Quantities that a supplier accepts: whole packs, and no less than the minimum order."""

import numpy as np

from forecasting.inventory.stakes import Stakes
from forecasting.inventory.terms import Terms

NOISE = 1e-5  # of single-precision sums, as a share of the quantity


def lots_around(quantity: np.ndarray, terms: Terms, whole_units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest accepted quantities below and above. They are equal where `quantity` is one."""
    pack = np.where(terms.pack_size > 0, terms.pack_size, whole_units)
    step = np.where(pack > 0, pack, 1)
    packs = quantity / step
    packs = np.where(np.abs(packs - np.rint(packs)) <= NOISE * np.maximum(packs, 1), np.rint(packs), packs)
    below, above = (np.where(pack > 0, rounded(packs) * step, quantity) for rounded in (np.floor, np.ceil))
    smallest = np.where(pack > 0, np.ceil((terms.moq / step).round(9)) * step, terms.moq)
    return np.where(below >= smallest, below, 0), np.where(above > NOISE, np.maximum(above, smallest), 0)


def cheapest_lot(stakes: Stakes, terms: Terms, whole_units: np.ndarray) -> np.ndarray:
    """Of the accepted quantities on either side of the cheapest, the one expected to cost less."""
    below, above = lots_around(stakes.cheapest(), terms, whole_units)
    if len(torn := np.flatnonzero(below < above)):
        stakes, terms = stakes.select(torn), terms.select(torn)
        fewer, more = stakes.costs(below[torn]).sum(axis=0), stakes.costs(above[torn])
        # A lot that lasts many reviews also saves the sales of the later ones. So before going without,
        # compare the loss with what the lot costs in an average review period of its life.
        lasts = np.minimum(above[torn] / np.maximum(stakes.demand.mean(axis=1), 1e-9), terms.shelf_life / terms.served)
        average = terms.holding_cost * terms.served * above[torn] / 2 + more[-1] * terms.perishable / lasts.clip(min=1)
        pays = (below[torn] == 0) & ~terms.backorders & (lasts > 1) & (average < fewer)
        below[torn] = np.where(pays | (more.sum(axis=0) < fewer), above[torn], below[torn])
    return below
