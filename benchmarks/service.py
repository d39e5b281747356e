"""The share of demand that the champion serves in its backtest: with no costs given, and with a target fill rate."""

import pandas as pd
from holdout import parser

import forecasting

# The product columns, where an export has others too.
EXPORTS = {
    "coffee_machine.csv": None,
    "french_bakery.csv.zip": None,
    "garden_centre.csv": ["CutFlowers", "PotOwn", "PotPurchased", "Wholesale", "FruitsVegs", "Commodity"],
    "online_retail": None,
    "pharmacy.csv": ["M01AB", "M01AE", "N02BA", "N02BE", "N05B", "N05C", "R03", "R06"],
    "raf_spares.xls": None,
    "walmart_weekly.csv.zip": None,
}
TARGETS = (0.5, 0.8, 0.95)

options = parser(__doc__)
options.add_argument("--exports", nargs="*", choices=list(EXPORTS), default=list(EXPORTS))
arguments = options.parse_args()

rows = {}
for export in arguments.exports:
    columns = {"value_column": EXPORTS[export]} if EXPORTS[export] else {}
    night = forecasting.run(arguments.data / "exports" / export, **columns)
    rows[export] = {"champion": night.champion, "no costs": night.scores["fill_rate"]}
    for target in TARGETS:
        costs = night.what_if(fill_rate=target).costs.set_index(["scenario", "model"])
        rows[export][f"target {target:.0%}"] = costs["fill_rate"]["what-if", night.champion]
print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())
