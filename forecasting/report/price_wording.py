"""What the terminal and the report say of prices."""

import numpy as np
import pandas as pd

from forecasting.models.forecast import MEDIAN, Q10, Q90
from forecasting.models.registry import RANDOM_WALK
from forecasting.prices.night import PriceNight
from forecasting.report.wording import shown


def backtest_heading(night: PriceNight) -> str:
    first, last = night.problem.splits()["test"]
    return f"Against the random walk, {first} to {last}"


def backtest_table(night: PriceNight) -> pd.DataFrame:
    """As text, the most skilful first."""
    rows = night.metrics.sort_values("skill", ascending=False, kind="stable")
    names = rows["model"].replace(RANDOM_WALK, f"{RANDOM_WALK}: random walk")
    return pd.DataFrame(
        {
            "Model": names + rows["champion"].map({True: " (champion)", False: ""}),
            "Skill": shown(rows["skill"], "{:+.1%}"),
            "p": shown(rows["p_value"], "{:.2f}").mask(rows["model"] == RANDOM_WALK, ""),
            "MAPE": shown(rows["mape"], "{:.2%}"),
            "Direction": shown(rows["direction_hit_rate"], "{:.1%}"),
            "In 80% band": shown(rows["coverage_80"], "{:.1%}"),
        }
    )


def outlook_table(night: PriceNight) -> pd.DataFrame:
    """Each ticker's last close, and its forecast at the horizon."""
    whole, last = night.problem.whole, night.forecast.quantiles[:, 0, -1]

    def prices(values: np.ndarray) -> list[str]:
        return [f"{value:,.2f}" if value >= 10 else f"{value:.4g}" for value in values]

    return pd.DataFrame(
        {
            "Ticker": whole.ids,
            "Last close": prices(whole.y[:, -1]),
            **({"Currency": night.problem.currencies} if any(night.problem.currencies) else {}),
            "On": whole.days[:, -1].astype(str),
            "Forecast": prices(last[:, MEDIAN]),
            "For": night.dates_ahead[:, -1].astype(str),
            "80% band": [
                f"{low} to {high}" for low, high in zip(prices(last[:, Q10]), prices(last[:, Q90]), strict=True)
            ],
        }
    )
