"""Mean forecasts summed over groups of items."""

import numpy as np
import pandas as pd


def sum_by_attribute(mean: np.ndarray, dates: np.ndarray, attributes: pd.DataFrame) -> pd.DataFrame:
    """`attribute, value, ds, mean` from `[N, H]` means: for all items, then by each attribute that some share."""
    by_date = pd.DataFrame(mean.astype(np.float64), columns=pd.Index(dates.astype("datetime64[ms]"), name="ds"))
    shared = [(name, values.fillna("")) for name, values in attributes.items() if values.fillna("").duplicated().any()]
    parts = [
        by_date.groupby(values.rename("value")).sum().stack().rename("mean").reset_index().assign(attribute=name)
        for name, values in [("all", pd.Series("all", attributes.index)), *shared]
        if (values != "").any()
    ]
    totals = pd.concat(parts, ignore_index=True)[["attribute", "value", "ds", "mean"]]
    return totals.astype({"attribute": str, "value": str}).round({"mean": 4})
