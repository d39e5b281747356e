from torch import Tensor, nn


class Rnn(nn.Module):
    """A tanh recurrence along the rows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.recurrence = nn.RNN(width, width, batch_first=True)

    def forward(self, rows: Tensor) -> Tensor:
        return self.recurrence(rows)[0]
