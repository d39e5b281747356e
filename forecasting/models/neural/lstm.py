from torch import Tensor, nn


class Lstm(nn.Module):
    """One LSTM layer along the rows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.recurrence = nn.LSTM(width, width, batch_first=True)

    def forward(self, rows: Tensor) -> Tensor:
        return self.recurrence(rows)[0]
