"""Whether any model has beaten the random walk."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr

from forecasting.models.registry import RANDOM_WALK
from forecasting.prices.backtest import PriceTrial

LEVEL = 0.05
# A smaller gain can come from fitting the bands a hair better, on prices that are a random walk.
LEAST_SKILL = 0.005


@dataclass(frozen=True)
class Verdict:
    champion: PriceTrial
    p_values: dict[str, float]  # allowing for the number of models tried; NaN if the test is too short
    reason: str
    finding: str  # of the backtest

    @property
    def sentence(self) -> str:
        if self.champion.name == RANDOM_WALK:
            return f"{self.finding} The forecast is the last close, with bands from recent volatility."
        return f"{self.finding} The forecast is by {self.champion.name}."

    def with_champion(self, champion: PriceTrial, reason: str) -> "Verdict":
        """Earlier nights, and not this backtest, decide on a sitting champion."""
        same = champion is self.champion
        finding = self.finding if same else f"{self.finding} All the same {champion.name} is champion: {reason}."
        return Verdict(champion, self.p_values, reason, finding)


def diebold_mariano(gains: np.ndarray, overlap: float) -> float:
    """The one-sided p-value for a mean gain above zero, where each of `gains` overlaps so many others.

    The long-run variance is the mean square of the slowest cosines. With that, the statistic follows Student's t
    also in short samples, where the usual kernels find far too much.
    """
    cosines = int(min(0.4 * len(gains) ** (2 / 3), len(gains) / (2 * overlap)))
    if cosines < 2:
        return np.nan
    variance = np.mean(dct(gains, norm="ortho")[1 : cosines + 1] ** 2)
    return float(stdtr(cosines, -gains.mean() * np.sqrt(len(gains) / variance))) if variance else 1.0


def judge(walk: PriceTrial, rivals: list[PriceTrial], tried: int, overlap: float) -> Verdict:
    """`tried` counts the rivals that failed too."""
    to_beat = (1 - LEAST_SKILL) * walk.losses
    p_values = {
        one.name: float(np.minimum(1, tried * diebold_mariano(to_beat - one.losses, overlap))) for one in rivals
    }
    if not rivals:
        return Verdict(walk, {}, "it had no rival", "No model was tried against the random walk.")
    winners = [rival for rival in rivals if p_values[rival.name] < LEVEL]
    best = min(winners or rivals, key=lambda rival: rival.losses.sum())
    skill, p_value = np.nan_to_num(best.metrics["skill"]), p_values[best.name]
    loss = f"{abs(skill):.2%} {'lower' if skill > 0 else 'higher'} loss"
    among = f"the best of {tried} tried" if tried > 1 else "the only one tried"
    if winners:
        sentence = f"{best.name}, {among}, beat the random walk with a {loss}, which luck hardly explains."
        return Verdict(best, p_values, f"it beat the random walk significantly (p = {p_value:.2g})", sentence)
    doubt = ", but the test is too short to tell that from luck" if np.isnan(p_value) else ", too little to be sure of"
    sentence = f"No model beat the random walk: {best.name}, {among}, had a {loss}{doubt * bool(skill > 0)}."
    return Verdict(walk, p_values, "no model beat the random walk significantly", sentence)
