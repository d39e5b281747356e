from dataclasses import replace

from torch import Tensor, nn

from forecasting.models.neural.architecture import ACTIVATIONS, Architecture, Size
from forecasting.models.neural.randomness import Dropout


class Mlp(Architecture):
    """Dense layers over each row of lags, with no memory of earlier rows."""

    layout = replace(Architecture.layout, warm_up=0)

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__(inputs, size)
        self.layers = nn.Sequential()
        for before, after in zip((inputs, *size.widths), size.widths, strict=False):
            self.layers.extend([nn.Linear(before, after), ACTIVATIONS[size.activation](), Dropout(size.dropout)])

    @staticmethod
    def default_size(width: int, dropout: float) -> Size:
        return Size((2 * width, width), dropout)

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(rows)
