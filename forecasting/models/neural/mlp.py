from torch import Tensor, nn


class Mlp(nn.Module):
    """Two dense layers over each row of lags, with no memory of earlier rows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(rows)
