"""Multi-head attention and the residual blocks around it, for the Transformer and the Informer."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from forecasting.models.neural.architecture import Size
from forecasting.models.neural.randomness import Dropout

# From queries, keys and values, each [B, heads, L, width / heads], to the attended values.
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Attention(nn.Module):
    """Attention, dropout, a residual connection and layer norm."""

    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        self.heads = size.heads
        self.query, self.key_value, self.output = (
            nn.Linear(width, width),
            nn.Linear(width, 2 * width),
            nn.Linear(width, width),
        )
        self.dropout, self.norm = Dropout(size.dropout), nn.LayerNorm(width)

    def forward(self, tokens: Tensor, source: Tensor, attend: Attend) -> Tensor:
        parts = (self.query(tokens), *self.key_value(source).chunk(2, dim=-1))
        attended = attend(*(part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts))
        return self.norm(tokens + self.dropout(self.output(attended.transpose(1, 2).flatten(2))))


class FeedForward(nn.Module):
    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, size.feed_forward), nn.ReLU(), nn.Linear(size.feed_forward, width))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens + self.layers(tokens))


class EncoderLayer(nn.Module):
    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, size), FeedForward(width, size)

    def forward(self, tokens: Tensor, attend: Attend) -> Tensor:
        return self.feed_forward(self.attention(tokens, tokens, attend))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, size: Size) -> None:
        super().__init__()
        self.own, self.cross, self.feed_forward = (
            Attention(width, size),
            Attention(width, size),
            FeedForward(width, size),
        )

    def forward(self, tokens: Tensor, states: Tensor, attend_own: Attend, attend_states: Attend) -> Tensor:
        """`[B, O, H, width]` tokens attend within their own origin, and then to the encoder's `[B, S, width]`."""
        by_origin = tokens.flatten(0, 1)
        by_stretch = self.own(by_origin, by_origin, attend_own).reshape(len(tokens), -1, tokens.shape[-1])
        return self.feed_forward(self.cross(by_stretch, states, attend_states)).reshape(tokens.shape)


def full_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(queries, keys, values)


def causal_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
