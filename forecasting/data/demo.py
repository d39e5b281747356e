"""Three products with a weekly rhythm, for a first run."""

import numpy as np
import pandas as pd

MONDAY, TUESDAY, WEDNESDAY, SATURDAY = 0, 1, 2, 5

# Product: the range on ordinary days, the range on peak days, and the peak days.
PRODUCTS = {
    "A": ((5, 50), (40, 70), (WEDNESDAY, SATURDAY)),
    "B": ((3, 40), (30, 60), (WEDNESDAY, SATURDAY)),
    "C": ((2, 30), (20, 40), (MONDAY, TUESDAY)),
}


def demo_sales(seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-05-01", "2024-10-31")
    products = []
    for name, (ordinary, peak, peak_days) in PRODUCTS.items():
        low, high = np.where(days.day_of_week.isin(peak_days)[:, None], peak, ordinary).T
        sold = rng.integers(low, high, endpoint=True)
        products.append(pd.DataFrame({"unique_id": name, "ds": days, "y": sold}))
    return pd.concat(products, ignore_index=True)
