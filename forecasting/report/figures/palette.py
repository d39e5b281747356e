"""One look for each model and each kind of cost, from Okabe and Ito's and Paul Tol's colour-blind-safe palettes."""

from forecasting.inventory.replay import PERFECT_FORESIGHT, USUAL_PRACTICE
from forecasting.models.presets import PRESETS

ACTUAL, OVER, SHORT, WASTE, GRID = "#1c2430", "#9db4c8", "#b2182b", "#5c4a1f", "#e6eaef"
# Thirteen hues are more than anyone can tell apart, so baselines, presets and references differ by dash too.
LOOKS = {
    "ensemble": ("#0072b2", "solid"),
    "mlp": ("#e69f00", "solid"),
    "rnn": ("#56b4e9", "solid"),
    "lstm": ("#009e73", "solid"),
    "transformer": ("#cc79a7", "solid"),
    "informer": ("#882255", "solid"),
    "lightgbm": ("#d55e00", "solid"),
    "chronos": ("#332288", "solid"),
    "naive": ("#6f6f6f", "dot"),
    "seasonal_naive": ("#999933", "dot"),
    "moving_average": ("#aa4499", "dot"),
    "tsb": ("#117733", "dot"),
    USUAL_PRACTICE: (ACTUAL, "dash"),
    PERFECT_FORESIGHT: ("#a0a8b3", "dash"),
}
LOOKS |= {name: (colour, "dashdot") for name, (colour, _) in zip(PRESETS, LOOKS.values(), strict=False)}


def line_of(model: str) -> dict[str, str]:
    return dict(zip(("color", "dash"), LOOKS[model], strict=True))
