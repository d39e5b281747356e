"""The Informer of Zhou et al. (AAAI 2021)."""

import math
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from forecasting.data.lagged import Layout
from forecasting.models.neural.architecture import EncoderDecoder, Size, positions
from forecasting.models.neural.attention import DecoderLayer, EncoderLayer, full_attention
from forecasting.models.neural.randomness import permutation


class Informer(EncoderDecoder):
    """ProbSparse attention, distilling between encoder layers, and a decoder that emits the horizon in one pass.

    Which queries are kept depends on the whole stretch, so each stretch forecasts from its last row only.
    """

    layout = Layout(warm_up=15, origins=1, stretches=48, steps=28)

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__(inputs, size)
        self.width, self.factor = size.widths[-1], size.sampling_factor
        self.embed = nn.Linear(inputs, self.width)
        self.encoder = nn.ModuleList(EncoderLayer(self.width, size) for _ in size.widths)
        self.distil = nn.ModuleList(Distil(self.width) for _ in size.widths[1:])
        self.decoder = nn.ModuleList(DecoderLayer(self.width, size) for _ in range(size.decoder_layers))

    @staticmethod
    def default_size(width: int, dropout: float) -> Size:
        return Size((width // 2,) * 2, max(dropout, 0.05), feed_forward=width, sampling_factor=3)

    def forward(self, rows: Tensor) -> Tensor:
        """`[B, S, width]`: the rows with their positions. Distilling shortens them, so `decode` encodes them."""
        return self.embed(rows) + positions(torch.arange(rows.shape[1], device=rows.device), self.width)

    def encode(self, tokens: Tensor) -> Tensor:
        tokens = self.encoder[0](tokens, self._attend(causal=False))
        for distil, layer in zip(self.distil, self.encoder[1:], strict=True):
            tokens = layer(distil(tokens), self._attend(causal=False))
        return tokens

    def decode(self, queries: Tensor, steps: Tensor, states: Tensor, origin_rows: Tensor) -> Tensor:
        """The last quarter of the known rows lead, and the periods ahead follow as placeholders."""
        length = states.shape[1]
        memory, lead = self.encode(states), states[:, None, -max(1, length // 4) :]
        tokens = torch.cat([lead, queries + positions(length + steps, self.width)], dim=2)
        for layer in self.decoder:
            tokens = layer(tokens, memory, self._attend(causal=True), full_attention)
        return tokens[:, :, lead.shape[2] :]

    def _attend(self, causal: bool) -> partial[Tensor]:
        return partial(prob_sparse_attention, factor=self.factor, causal=causal, fresh_sample=self.training)


class Distil(nn.Module):
    """Halves the sequence. Layer norm stands in for batch norm, which would let series affect each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution, self.norm = nn.Conv1d(width, width, 3, padding=1), nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        mixed = functional.elu(self.norm(self.convolution(tokens.mT).mT))
        return functional.max_pool1d(mixed.mT, 3, stride=2, padding=1).mT


def prob_sparse_attention(
    queries: Tensor, keys: Tensor, values: Tensor, factor: int, causal: bool, fresh_sample: bool = False
) -> Tensor:
    """Only the `factor * ceil(ln L)` queries with the most peaked scores attend. The rest take the mean value.

    Queries are scored on as many sampled keys. Outside training the sample is always the same, so one
    input gives one forecast.
    """
    length, depth = keys.shape[-2:]
    kept = min(length, factor * max(1, math.ceil(math.log(length))))
    with torch.no_grad():
        order = (
            permutation(length) if fresh_sample else torch.randperm(length, generator=torch.Generator().manual_seed(0))
        )
        scores = queries @ keys[:, :, order[:kept].to(keys.device)].mT
        chosen = (scores.amax(dim=-1) - scores.mean(dim=-1)).topk(kept, sorted=False).indices[..., None]
    places = torch.arange(length, device=keys.device)
    if causal:
        lazy, visible = values.cumsum(dim=-2) / (places[:, None] + 1), places <= chosen
    else:
        lazy, visible = values.mean(dim=-2, keepdim=True).expand_as(values), None
    chosen = chosen.expand(-1, -1, -1, depth)
    return lazy.to(values.dtype).scatter(
        -2, chosen, functional.scaled_dot_product_attention(queries.gather(-2, chosen), keys, values, visible)
    )
