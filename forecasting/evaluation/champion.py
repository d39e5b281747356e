"""Which model places the orders."""

import math

from forecasting.evaluation.backtest import Trial
from forecasting.evaluation.significance import clearly_dearer
from forecasting.inventory.terms import Terms


def choose_champion(trials: list[Trial], terms: Terms, costs_given: bool) -> tuple[Trial, str]:
    """The champion, and the reason in words. Of equals, the one named first wins."""
    accurate = min(trials, key=_loss)
    if not costs_given:
        return accurate, "it has the lowest WQL; no costs were given, so cost does not decide"
    samples = {trial.name: trial.costs.samples(terms) for trial in trials}
    cheapest = min(trials, key=lambda trial: samples[trial.name].sum())
    affordable = [trial for trial in trials if not clearly_dearer(samples[trial.name], samples[cheapest.name])]
    champion = min(affordable, key=_loss)
    if champion is cheapest:
        return champion, "it is the cheapest, and has the lowest WQL of those not significantly dearer"
    return (
        champion,
        f"it has the lowest WQL of those not significantly dearer than the cheapest, {cheapest.name}",
    )


def _loss(trial: Trial) -> float:
    """WQL; where nothing sold it is undefined for every model, and MAE stands in."""
    return trial.metrics["mae"] if math.isnan(trial.metrics["wql"]) else trial.metrics["wql"]
