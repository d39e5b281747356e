"""What masking empty shelves does to the published forecast's bias, on horizons spread over history's second half.

Demand is known only where the shelf was stocked, so that is where bias is measured.
"""

import numpy as np
import pandas as pd
from holdout import HORIZONS, hold_out, parser

import forecasting

options = parser(__doc__)
options.add_argument("--horizons", type=int, default=4)
options.add_argument("--models", default="tsb,lstm")
arguments = options.parse_args()

scored = []
for panel in ("fresh", "vn2"):
    periods = hold_out(arguments.data, panel).history["ds"].nunique()
    for skip in np.linspace(0, periods // 2 // HORIZONS[panel], arguments.horizons, dtype=int):
        holdout = hold_out(arguments.data, panel, skip)
        for model in arguments.models.split(","):
            for reading, history in (
                ("masked", holdout.history),
                ("unmasked", holdout.history.drop(columns="in_stock")),
            ):
                terms = {"horizon": holdout.horizon, "lead_time": 2, "review_period": 1}
                night = forecasting.run(history, future=holdout.future, models=model, **terms)
                rows = holdout.withheld.query("in_stock").merge(night.forecasts)
                lately = holdout.history.groupby("unique_id").tail(26)
                often_empty = lately.groupby("unique_id")["in_stock"].mean().loc[lambda share: share <= 0.75].index
                for items, part in (("all", rows), ("lately often empty", rows[rows["unique_id"].isin(often_empty)])):
                    scored.append((panel, items, model, reading, part["mean"].sum(), part["y"].sum()))

keys = ["panel", "items", "model", "reading"]
totals = pd.DataFrame(scored, columns=[*keys, "forecast", "actual"]).groupby(keys).sum()
print((totals["forecast"] / totals["actual"] - 1).unstack().map("{:+.1%}".format).to_string())
