"""Every preset on the task it is known for: ours as a mean over seeds, the published figure, and a naive forecast."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import torch
from holdout import parser

import forecasting
from forecasting.data.demo import PRODUCTS, demo_sales
from forecasting.data.panel import Panel
from forecasting.models.neural.randomness import building, seeded
from forecasting.models.neural.windows import WindowNetwork, train_on_windows
from forecasting.models.presets import PRESETS
from forecasting.models.registry import create_model

# Model, measure, ours, published (None: there is none), naive.
Results = Iterator[tuple[str, str, float, float | None, float]]


def as_panel(table: pd.DataFrame) -> Panel:
    return forecasting.inspect(table).panel


def product_a(seed: int) -> Results:
    """One day ahead on the last 20% of a newly drawn demo, z-scored on its first 70%."""
    panel = as_panel(demo_sales(seed).query("unique_id == 'A'"))
    y, (trained, tested) = panel.y[0], (round(share * panel.length) for share in (0.7, 0.8))
    origins = np.arange(tested, panel.length)
    naive = (y[origins - 1] - y[origins]) / y[:trained].std()
    published = {"rnn-stacked": (0.622, 0.637), "lstm-dropout": (0.790, 0.736)}
    for name in published:
        model = create_model(name, 1, seed)
        model.fit(panel.before(tested), tested - trained)
        errors = (model.predict(panel, origins).mean[0, :, 0] - y[origins]) / y[:trained].std()
        mse, mae = published[name]
        yield name, "product A, z-scored MSE", np.mean(errors**2), mse, np.mean(naive**2)
        yield name, "product A, z-scored MAE", np.mean(abs(errors)), mae, np.mean(abs(naive))


def goog(seed: int) -> Results:
    """GOOG's close in 2020 and 2021, one day ahead on the last 20%."""
    source, terms = arguments.data / "prices" / "GOOG_2020_2021.csv", {"horizon": 1, "split": "80/20", "seed": seed}
    for name, options in (("transformer-6x6", {"lags": 50}), ("lstm-week", {}), ("default champion", None)):
        night = forecasting.run(source, **terms, **({} if options is None else {"models": name, **options}))
        mape = 100 * night.metrics.set_index("model")["mape"]
        yield name, "GOOG, MAPE in %", mape[night.champion if options is None else name], None, mape["naive"]


def sum_of_squares(seed: int) -> Results:
    """Inputs are z-scored, as the preset says. The 100 scored rows play no part in that, nor in picking weights."""
    with building(seed), seeded(seed):
        inputs = torch.rand(1_100, 4)
        outputs = inputs.square().sum(dim=1, keepdim=True)
        inputs = (inputs - inputs[:1_000].mean(dim=0)) / inputs[:1_000].std(dim=0)
        network = WindowNetwork(PRESETS["mlp-5x100"], outputs=1)
        train_on_windows(network, (inputs[:1_000], outputs[:1_000]))
    mse = (network.forecast(inputs[1_000:], 1) - outputs[1_000:]).square().mean()
    naive = (outputs[:1_000].mean() - outputs[1_000:]).square().mean()
    yield "mlp-5x100", "sum of squares, MSE", float(mse), 9.7e-5, float(naive)


def sequence(seed: int) -> Results:
    values = np.arange(3, 361, 3)
    panel = as_panel(pd.DataFrame({"unique_id": "a", "ds": pd.date_range("2024-01-01", periods=120), "y": values}))
    model = create_model("rnn-diff", 10, seed)
    model.fit(panel.before(110), validation=0)
    errors = abs(
        model.predict(panel, np.arange(5, 111)).mean[0] - np.lib.stride_tricks.sliding_window_view(values[5:], 10)
    )
    yield "rnn-diff", "3, 6 ... 330, training MAE", errors[:-1, 0].mean(), 0.9, 3
    yield "rnn-diff", "333 ... 360, largest error", errors[-1].max(), None, 30


def etth1(seed: int) -> Results:
    """The paper's protocol: column OT, 24 hours ahead, z-scored on the training rows, every test window."""
    preset, horizon = PRESETS["informer-window"], 24
    values = torch.tensor(pd.read_csv(arguments.data / "ett" / "ETTh1.csv")["OT"].to_numpy("f"))
    values = (values - values[:8_640].mean()) / values[:8_640].std(correction=0)

    def windows(start: int, end: int) -> tuple[torch.Tensor, torch.Tensor]:
        cut = values[max(0, start - preset.lags) : end].unfold(0, preset.lags + horizon, 1)
        return cut[:, : preset.lags], cut[:, preset.lags :]

    with building(seed), seeded(seed):
        network = WindowNetwork(preset, horizon)
        train_on_windows(network, windows(0, 8_640), windows(8_640, 11_520))
    past, actual = windows(11_520, 14_400)
    errors, naive = network.forecast(past, horizon) - actual, past[:, -1:] - actual
    yield "informer-window", "ETTh1, MSE", float(errors.square().mean()), 0.098, float(naive.square().mean())
    yield "informer-window", "ETTh1, MAE", float(errors.abs().mean()), 0.247, float(naive.abs().mean())


def default_champion(seed: int) -> Results:
    """The published 28 days. Errors are expected ones, since the rule gives each day's mean and variance."""
    demo = demo_sales(seed)
    forecasts = forecasting.run(demo, seed=seed).forecasts
    ours = naive = rule = 0.0
    for name, (ordinary, peak, peak_days) in PRODUCTS.items():
        rows = forecasts[forecasts["unique_id"] == name]
        low, high = np.where(rows["ds"].dt.day_of_week.isin(peak_days).to_numpy()[:, None], peak, ordinary).T
        mean, variance = (low + high) / 2, ((high - low + 1) ** 2 - 1) / 12
        rule += variance.sum()
        ours += (variance + (rows["mean"] - mean) ** 2).sum()
        naive += (variance + (demo.loc[demo["unique_id"] == name, "y"].iloc[-1] - mean) ** 2).sum()
    yield "default champion", "demo, MSE over the rule's", ours / rule, None, naive / rule


TASKS: dict[str, Callable[[int], Results]] = {
    task.__name__: task for task in (product_a, goog, sum_of_squares, sequence, etth1, default_champion)
}

options = parser(__doc__)
options.add_argument("--tasks", nargs="*", choices=list(TASKS), default=list(TASKS))
options.add_argument("--seeds", type=int, default=3)
options.add_argument("--demos", type=int, default=20)
arguments = options.parse_args()

rows = [
    result
    for task in arguments.tasks
    for seed in range(arguments.demos if task == "default_champion" else arguments.seeds)
    for result in TASKS[task](seed)
]
results = pd.DataFrame(rows, columns=["model", "measure", "ours", "published", "naive"]).astype({"published": float})
table = results.groupby(["model", "measure"], sort=False).agg(
    ours=("ours", "mean"), worst_seed=("ours", "max"), published=("published", "first"), naive=("naive", "mean")
)
print(table.to_string(float_format="{:.3g}".format, na_rep=""))
