"""What an architecture is, and the parts that several share."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from forecasting.data.lagged import Layout

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "elu": nn.ELU, "gelu": nn.GELU, "silu": nn.SiLU}


@dataclass(frozen=True)
class Size:
    """Each architecture reads the fields that apply to it."""

    widths: tuple[int, ...]  # of each layer
    dropout: float = 0.0
    activation: str = "silu"
    heads: int = 2
    feed_forward: int = 64
    decoder_layers: int = 1
    sampling_factor: int = 5


class Architecture(nn.Module):
    """Built from the number of inputs and a Size. Maps `[B, S, inputs]` rows to `[B, S, widths[-1]]` states.

    No row may see a later one, unless the layout forecasts from the last row only.
    """

    layout: ClassVar[Layout] = Layout(warm_up=4, origins=12, stretches=32, steps=7)
    is_recurrent: ClassVar[bool] = False

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__()

    @staticmethod
    def default_size(width: int, dropout: float) -> Size:
        return Size((width,), dropout)


class EncoderDecoder(Architecture):
    def decode(self, queries: Tensor, steps: Tensor, states: Tensor, origin_rows: Tensor) -> Tensor:
        """From what is known of the periods ahead, `[B, O, H, width]` at `steps` `[B, 1, H]`, to the same shape."""
        raise NotImplementedError

    @staticmethod
    def default_size(width: int, dropout: float) -> Size:
        return Size((width // 2,), max(dropout, 0.05), feed_forward=width)


def positions(steps: Tensor, width: int) -> Tensor:
    """Sinusoidal position codes, `[..., width]`."""
    angles = steps[..., None] * 10_000 ** (-torch.arange(0, width, 2, device=steps.device) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)[..., :width]
