"""The networks that tutorials teach, as settings of Nightcast's own architectures and trainer."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    architecture: str
    size: dict[str, Any]
    lags: int
    epochs: int
    dense: tuple[int, ...] = ()  # layers between the architecture and the output
    dense_dropout: float = 0.0
    loss: str = "mse"
    batch: int = 32
    schedule: dict[str, Any] = field(default_factory=dict)
    scaling: str = "zscore"
    split: str | None = None
    # The window and its target are taken from its last value, so the network can leave the range it was trained on.
    centred: bool = False
    differences: bool = False  # as a second input
    feeds_itself: bool = False


PRESETS = {
    "rnn-stacked": Preset("rnn", {"widths": (64, 128)}, lags=50, epochs=50, dense=(128, 64), split="70/10/20"),
    "lstm-dropout": Preset(
        "lstm",
        {"widths": (64, 32), "dropout": 0.3},
        lags=50,
        epochs=100,
        dense=(32,),
        dense_dropout=0.2,
        schedule={"halve_after": 10, "patience": 10},
        split="70/10/20",
    ),
    "lstm-week": Preset("lstm", {"widths": (50,)}, lags=7, epochs=50, scaling="minmax", split="80/20", centred=True),
    "transformer-6x6": Preset(
        "transformer",
        {"widths": (32,) * 6, "heads": 8, "feed_forward": 50, "decoder_layers": 6},
        lags=50,
        epochs=200,
        split="80/20",
        centred=True,
    ),
    "mlp-5x100": Preset(
        "mlp",
        {"widths": (100,) * 5},
        lags=4,
        epochs=100,
        schedule={"amsgrad": True, "clip_norm": 5.0, "clip_value": 0.5},
    ),
    "rnn-diff": Preset(
        "rnn",
        {"widths": (50,)},
        lags=5,
        epochs=12_000,
        loss="mae",
        batch=128,
        centred=True,
        differences=True,
        feeds_itself=True,
    ),
    "informer-window": Preset(
        "informer",
        {"widths": (32, 32), "heads": 4, "feed_forward": 64, "dropout": 0.05},
        lags=96,
        epochs=6,
        schedule={"halve_after": 1, "patience": 3},
        centred=True,
    ),
}


def hidden_size_rule(samples: int, inputs: int, outputs: int, alpha: float) -> int:
    """A first guess at a hidden layer's size, with `alpha` from 2 to 10."""
    return max(1, round(samples / (alpha * (inputs + outputs))))
