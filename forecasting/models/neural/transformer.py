from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from forecasting.data.lagged import Layout
from forecasting.models.neural.architecture import EncoderDecoder, Size, positions
from forecasting.models.neural.attention import DecoderLayer, EncoderLayer, causal_attention


class Transformer(EncoderDecoder):
    """An encoder-decoder. The encoder is causal, so one pass serves every origin in a stretch.

    The decoder is handed only what is known ahead of each period, never its demand.
    """

    layout = Layout(warm_up=4, origins=8, stretches=32, steps=7)

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__(inputs, size)
        self.width = size.widths[-1]
        self.embed = nn.Linear(inputs, self.width)
        self.encoder = nn.ModuleList(EncoderLayer(self.width, size) for _ in size.widths)
        self.decoder = nn.ModuleList(DecoderLayer(self.width, size) for _ in range(size.decoder_layers))

    def forward(self, rows: Tensor) -> Tensor:
        states = self.embed(rows) + positions(torch.arange(rows.shape[1], device=rows.device), self.width)
        for layer in self.encoder:
            states = layer(states, causal_attention)
        return states

    def decode(self, queries: Tensor, steps: Tensor, states: Tensor, origin_rows: Tensor) -> Tensor:
        last_row = origin_rows.repeat_interleave(queries.shape[2])[:, None]
        visible = torch.arange(states.shape[1], device=states.device) <= last_row
        up_to_own_origin = partial(functional.scaled_dot_product_attention, attn_mask=visible)
        tokens = queries + positions(steps, self.width)
        for layer in self.decoder:
            tokens = layer(tokens, states, causal_attention, up_to_own_origin)
        return tokens
