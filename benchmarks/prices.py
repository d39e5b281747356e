"""The default price run beside GARCH(1,1) on 101 stocks, and how often it is fooled by a random walk."""

import numpy as np
import pandas as pd
from arch import arch_model
from holdout import parser
from scipy import stats

import forecasting
from forecasting.data.lagged import values_ahead
from forecasting.evaluation.metrics import decile_loss
from forecasting.models.forecast import LEVELS, Q10, Q90, Forecast
from forecasting.prices.night import PriceNight

PEERS = {
    "GARCH, normal, with a mean": ("Constant", "normal"),
    "GARCH, t, with a mean": ("Constant", "t"),
    "GARCH, t, no mean": ("Zero", "t"),
}
FEWEST_RETURNS, PATHS = 100, 2_000


def garch(night: PriceNight, mean: str, errors: str) -> np.ndarray:
    """`[N, O, Q]` at the horizon. Fitted per stock on the days before the test, and run on through it."""
    panel, origins, horizon = night.problem.panel, night.champions_trial.forecast.origins, night.problem.horizon
    quantiles = np.full((len(panel), len(origins), len(LEVELS)), np.nan)
    for series, closes in enumerate(panel.y.astype(np.float64)):
        periods = np.flatnonzero(~np.isnan(closes))[1:]
        returns = 100 * np.diff(np.log(closes[~np.isnan(closes)]))
        if (trained := int((periods < origins[0]).sum())) < FEWEST_RETURNS:
            continue
        fit = arch_model(returns, mean=mean, dist=errors).fit(last_obs=trained, disp="off", show_warning=False)
        ahead = fit.forecast(horizon=horizon, start=trained - 1)
        shape = stats.norm.ppf(LEVELS)
        if errors == "t":
            freedom = fit.params["nu"]
            draws = stats.t.rvs(freedom, size=(horizon, 50 * PATHS), random_state=0).sum(axis=0)
            shape = np.quantile(draws, LEVELS) * np.sqrt((freedom - 2) / freedom / horizon)
        rows = np.minimum(origins - origins[0], len(ahead.mean) - 1)
        centre, variance = (table.to_numpy().sum(axis=1)[rows, None] for table in (ahead.mean, ahead.variance))
        quantiles[series] = closes[origins - 1, None] * np.exp((centre + np.sqrt(variance) * shape) / 100)
    return quantiles


def stocks(horizon: int) -> pd.DataFrame:
    source = arguments.data / "prices" / "sp500_2013_2018.csv.gz"
    night = forecasting.run(source, horizon=horizon, end=arguments.end, **arguments.models)
    print(f"{horizon} days ahead, {' to '.join(night.problem.splits()['test'])}. {night.verdict.sentence}")
    panel, origins = night.problem.panel, night.champions_trial.forecast.origins
    actual = values_ahead(panel, origins, horizon)[..., -1:]
    entries = {trial.name: trial.forecast.quantiles[:, :, -1] for trial in night.trials}
    entries |= {name: garch(night, *options) for name, options in PEERS.items()}
    scored = ~np.isnan(actual + sum(entries.values())[..., :1])
    rows = []
    for name, quantiles in entries.items():
        loss = decile_loss(Forecast(origins, actual, quantiles[:, :, None], scored), actual)
        covered = (quantiles[..., Q10, None] <= actual) & (actual <= quantiles[..., Q90, None])
        relative = (loss / panel.loss_units(origins)[..., None])[scored].mean()
        label = name + " (champion)" * (name == night.champion)
        rows.append(
            (horizon, label, 100 * loss[scored].sum() / actual[scored].sum(), 100 * relative, covered[scored].mean())
        )
    return pd.DataFrame(rows, columns=["days", "model", "WQL, %", "loss over price, %", "in 80% band"])


def is_fooled(seed: int) -> bool:
    """Walks take turns to be calm or wild, one or several, and to be forecast for a day or for a week."""
    rng = np.random.default_rng(seed)
    tickers, days = (1, 5)[seed % 2], pd.bdate_range("2020-01-01", periods=750)
    steps = rng.standard_t(4, (len(days), tickers)) if seed // 2 % 2 else rng.standard_normal((len(days), tickers))
    closes = pd.DataFrame(100 * np.exp(np.cumsum(0.015 * steps, axis=0)), days).add_prefix("walk ")
    return forecasting.run(closes, kind="prices", horizon=(1, 5)[seed // 4 % 2], **arguments.models).champion != "naive"


options = parser(__doc__)
options.add_argument("--end", help="an earlier last day, to design on")
options.add_argument("--models", type=lambda names: {"models": names}, default={})
options.add_argument("--horizons", type=int, nargs="*", default=[1, 20])
options.add_argument("--walks", type=int, default=40)
arguments = options.parse_args()
for horizon in arguments.horizons:
    print(stocks(horizon).to_string(index=False, float_format="{:.4f}".format), end="\n\n", flush=True)
if arguments.walks:
    print(f"Declared better than the random walk: {sum(map(is_fooled, range(arguments.walks)))} of {arguments.walks}")
