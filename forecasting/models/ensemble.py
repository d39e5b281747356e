"""A weighted blend of the other models' means and quantiles."""

from functools import partial
from typing import Any

import numpy as np

from forecasting.crew import side_by_side
from forecasting.data.lagged import values_ahead
from forecasting.data.panel import Panel
from forecasting.models.base import Forecaster, Predicted, Training
from forecasting.models.baselines import Baseline
from forecasting.models.blending import best_width, blend_weights, widen

SMALLEST_WEIGHT = 0.05  # a member with less is not worth its time
MOST_ALIKE = 3  # nor is a further one of the same kind: those that stay share its weight
WEIGHING_TARGETS = 60_000
WEIGHING_CELLS = 2_000_000


class Ensemble(Forecaster):
    """Its members come fitted. Weights are learnt only on periods that none of them was trained on."""

    members: list[Forecaster]
    weights: dict[str, float]
    width: float
    unseen_from: int

    def fit(self, past: Panel, validation: int) -> Training:
        if not self.members:
            raise ValueError("no other model is left to blend")
        self.unseen_from = past.length - validation
        self._weigh(past)
        weights = {f"weight_{member.name}": self.weights.get(member.name, 0.0) for member in self.members}
        return Training({**weights, "band_width": self.width})

    def update(self, past: Panel) -> None:
        if self.unseen_from < past.length:
            self._weigh(past)
        self.members = [member for member in self.members if member.name in self.weights]
        list(side_by_side((partial(member.update, past) for member in self.members[::-1]), ahead=len(self.members)))
        self.unseen_from = past.length

    def _weigh(self, past: Panel) -> None:
        origins = np.arange(self.unseen_from, past.length, past.frequency.stride)
        most = min(WEIGHING_TARGETS // (len(origins) * self.horizon), WEIGHING_CELLS // past.length)
        past = past.select(past.sample(max(1, most)))
        units = past.loss_units(origins)[..., None]
        actual = values_ahead(past, origins, self.horizon) / units
        scored, seen = ~np.isnan(actual), past.before(int(origins[-1]), self.horizon)
        predicted = side_by_side(partial(member._predict, seen, origins) for member in self.members)
        forecasts = [np.maximum((quantiles / units[..., None])[scored], 0) for _, quantiles in predicted]
        weights = blend_weights(forecasts, actual[scored], self._prior())
        weights[weights < min(SMALLEST_WEIGHT, weights.max())] = 0
        for kind in map(type, self.members):
            alike = np.flatnonzero([type(member) is kind for member in self.members])
            ranked = alike[np.argsort(-weights[alike], kind="stable")]
            weights[ranked[:MOST_ALIKE]] += weights[ranked[MOST_ALIKE:]].sum() / MOST_ALIKE
            weights[ranked[MOST_ALIKE:]] = 0
        weights /= weights.sum()
        self.weights = {
            member.name: float(weight) for member, weight in zip(self.members, weights, strict=True) if weight
        }
        self.width = best_width(np.tensordot(weights.astype(np.float32), forecasts, 1), actual[scored])

    def _prior(self) -> np.ndarray:
        """None for a baseline, which does well only until the next peak. Members of one kind err alike, and share."""
        kinds = [type(member) for member in self.members]
        return np.array([(not issubclass(kind, Baseline)) / kinds.count(kind) ** 0.7 for kind in kinds])

    def _predict(self, past: Panel, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._predict_among(past, origins, {})

    def _predict_among(self, past: Panel, origins: np.ndarray, others: Predicted) -> tuple[np.ndarray, np.ndarray]:
        mean: Any = 0
        quantiles: Any = 0
        for member in self.members:
            if weight := self.weights.get(member.name):
                its_mean, its_quantiles = others.get(member.name) or member._predict(past, origins)
                mean += weight * np.maximum(its_mean, 0)
                quantiles += weight * np.maximum(its_quantiles, 0)
        return mean, widen(quantiles, self.width)

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        cards, arrays = [], {}
        for member in self.members:
            card, own = member.pack()
            cards.append(card)
            arrays.update({f"{member.name}/{key}": array for key, array in own.items()})
        return {"weights": self.weights, "width": self.width, "unseen_from": self.unseen_from, "members": cards}, arrays

    def _restore(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.weights, self.width, self.unseen_from = values["weights"], values["width"], values["unseen_from"]
        self.members = []
        for card in values["members"]:
            prefix = f"{card['name']}/"
            own = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            self.members.append(Forecaster.unpack(card, own))
