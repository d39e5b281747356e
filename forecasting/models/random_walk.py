"""The last close, with bands scaled by trailing volatility: what a price forecast has to beat."""

from typing import Any

import numpy as np
from scipy.special import softmax, stdtrit

from forecasting.data.panel import Panel
from forecasting.data.trailing import Trailing
from forecasting.models.base import Forecaster, Training
from forecasting.models.forecast import LEVELS, Q90
from forecasting.models.inputs.volatility import (
    FAR,
    FAR_WEIGHTS,
    NEAR_WEIGHTS,
    SPANS,
    Moves,
    farness,
    never_narrowing,
    span_weights,
)

FIT_SERIES, FIT_DAYS, FIT_RETURNS = 300, 1_500, 1_500_000
SETTLED = 20  # returns before an origin counts
PRIOR_RETURNS = 100  # what the usual shape of the bands is worth
WEIGHT_PRIOR = 0.5
CORRECTION, CORRECTION_SPAN = 1.5, 120


class RandomWalk(Forecaster):
    """It learns how much each span of past moves says of coming ones, and how far those stray. It has no drift."""

    weights: np.ndarray  # [H, spans]
    bands: np.ndarray  # [H, Q], in expected absolute returns

    def fit(self, past: Panel, validation: int) -> Training:
        self.update(past)  # it has nothing to stop early
        return Training(
            {
                f"weight_{span:g}_days": round(float(weight), 3)
                for span, weight in zip(SPANS, self.weights[0], strict=True)
            }
        )

    def update(self, past: Panel) -> None:
        moves = Moves.of(past.select(past.sample(FIT_SERIES)))
        origins = np.arange(max(1, past.length - FIT_DAYS), past.length)
        spacing = 1 + len(moves.count) * len(origins) * max(self.horizon, FAR) // FIT_RETURNS
        origins = origins[::-spacing][::-1]
        sizes = np.abs(moves.ahead(origins, max(self.horizon, FAR)))
        sizes[moves.count[:, origins] < SETTLED] = np.nan
        spans = np.moveaxis(moves.sizes[:, :, origins], 0, -1)
        near = _fit_weights(spans, sizes[..., 0], NEAR_WEIGHTS, 1)
        far = _fit_weights(spans, sizes[..., FAR - 1] / np.sqrt(FAR), FAR_WEIGHTS, max(1, FAR / spacing))
        self.weights = span_weights(self.horizon, near, far)

        ratios = sizes[..., : self.horizon] / moves.scale(origins, self.weights)
        bands = _usual_bands(self.horizon)
        for step, values in enumerate(np.moveaxis(ratios, -1, 0)):
            if len(values := values[~np.isnan(values)]):
                # Returns over overlapping days are not as many as they seem.
                evidence = len(values) / max(1, (step + 1) / spacing)
                own = np.quantile(values, np.abs(2 * LEVELS - 1)) * np.sign(LEVELS - 0.5)
                bands[step] += (own - bands[step]) * evidence / (evidence + PRIOR_RETURNS)
        self.bands = bands

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves = Moves.of(past)
        scale = moves.scale(origins, self.weights) * self._correction(moves)[:, origins, None]
        returns = never_narrowing(scale[..., None] * self.bands.astype(np.float32))
        return moves.prices(origins, 0 * scale), moves.prices(origins, returns)

    def _correction(self, moves: Moves) -> np.ndarray:
        """`[N, T + 1]`: wider where the daily 80% band has lately been missed too often, narrower where too seldom."""
        days = np.arange(moves.returns.shape[1])
        missed = np.abs(moves.returns) > moves.scale(days, self.weights[:1])[..., 0] * self.bands[0, Q90]
        trailing = Trailing(~np.isnan(moves.returns))
        excess = trailing.mean(missed - np.float32(0.2), CORRECTION_SPAN)
        return np.exp(CORRECTION * excess * np.minimum(1, trailing.count / CORRECTION_SPAN))

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {"weights": self.weights, "bands": self.bands}

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.weights, self.bands = arrays["weights"], arrays["bands"]


def _fit_weights(spans: np.ndarray, sizes: np.ndarray, prior: np.ndarray, overlap: float) -> np.ndarray:
    """The blend of `[..., spans]` that best predicts `sizes`, by their Laplace likelihood, drawn to the `prior`."""
    from scipy.optimize import minimize

    spans, sizes = spans[~np.isnan(sizes)].astype(np.float64), sizes[~np.isnan(sizes)]
    if not sizes.any():
        return prior
    sizes = np.minimum(sizes, 6 * spans @ prior)

    def cost(shift: np.ndarray) -> tuple[float, np.ndarray]:
        weights = softmax(np.log(prior) + shift)
        scale = spans @ weights
        ratio = sizes / scale
        slope = ((1 - ratio / ratio.mean()) / scale) @ spans / overlap
        loss = (np.log(scale).sum() + len(ratio) * np.log(ratio.mean())) / overlap + WEIGHT_PRIOR * shift @ shift / 2
        return loss, weights * (slope - slope @ weights) + WEIGHT_PRIOR * shift

    return softmax(np.log(prior) + minimize(cost, np.zeros(len(prior)), jac=True, method="L-BFGS-B").x)


def _usual_bands(horizon: int) -> np.ndarray:
    """Student's t, whose tails thin as days add up."""
    freedom = 4 + 4 * farness(horizon)
    return stdtrit(freedom, LEVELS) * (1.03 + 0.11 * farness(horizon))
