from dataclasses import replace

import pytest
import torch

from forecasting.models.neural.architecture import Size
from forecasting.models.neural.attention import causal_attention, full_attention
from forecasting.models.neural.informer import Informer, prob_sparse_attention
from forecasting.models.neural.recurrent import gradient_by_step_back
from forecasting.models.neural.transformer import Transformer
from forecasting.models.neural.windows import WindowNetwork
from forecasting.models.presets import PRESETS


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("causal", "full"), [(False, full_attention), (True, causal_attention)])
def test_probsparse_attention_is_full_attention_when_every_query_is_kept(causal, full):
    parts = torch.randn(3, 2, 4, 50, 8)
    torch.testing.assert_close(prob_sparse_attention(*parts, factor=50, causal=causal), full(*parts))


@pytest.mark.parametrize(("causal", "full"), [(False, full_attention), (True, causal_attention)])
def test_only_the_most_peaked_queries_attend_and_the_rest_take_the_mean(causal, full):
    queries, keys, values = torch.randn(3, 1, 1, 96, 8)
    peaked = torch.zeros(96, dtype=torch.bool)
    peaked[torch.randperm(96)[:25]] = True  # 5 * ceil(ln 96)
    queries[:, :, peaked] *= 100
    attended = prob_sparse_attention(queries, keys, values, factor=5, causal=causal)
    torch.testing.assert_close(attended[:, :, peaked], full(queries, keys, values)[:, :, peaked])
    mean = full(0 * queries, keys, values)
    torch.testing.assert_close(attended[:, :, ~peaked], mean[:, :, ~peaked])


def test_the_informer_gives_one_forecast_for_one_input():
    network, windows = WindowNetwork(PRESETS["informer-window"], 24).eval(), torch.randn(5, 96)
    first = network.forecast(windows, 24)
    torch.manual_seed(1)
    assert torch.equal(network.forecast(windows, 24), first)
    torch.testing.assert_close(network.forecast(windows[2:3], 24), first[2:3])


def test_distilling_halves_the_sequence_between_encoder_layers():
    informer = Informer(1, Size((16, 16, 16)))
    assert informer.encode(informer(torch.randn(2, 96, 1))).shape == (2, 24, 16)


def test_the_transformers_decoder_sees_no_later_row_step_or_other_origin():
    transformer = Transformer(3, Size((16, 16), decoder_layers=2)).eval()
    rows, queries = torch.randn(1, 10, 3, requires_grad=True), torch.randn(1, 2, 5, 16, requires_grad=True)
    decoded = transformer.decode(queries, torch.arange(5)[None, None], transformer(rows), torch.tensor([6, 9]))
    decoded[0, 0, 2, 0].backward()
    assert rows.grad[0].any(dim=-1).tolist() == [True] * 7 + [False] * 3
    assert queries.grad[0].any(dim=-1).tolist() == [[True, True, True, False, False], [False] * 5]


def test_the_transformer_knows_the_order_of_its_rows_and_drops_out_only_in_training():
    network = WindowNetwork(replace(PRESETS["transformer-6x6"], size={"widths": (16,), "dropout": 0.3}), 1)
    windows = torch.randn(4, 10)
    assert not torch.equal(network(windows), network(windows))
    assert torch.equal(network.eval()(windows), network(windows))
    assert not torch.allclose(network(windows), network(windows[:, [1, 0, *range(2, 10)]]), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "weights"), [("mlp-5x100", 41_001), ("rnn-stacked", 4_288 + 24_832 + 16_512 + 8_256 + 65)]
)
def test_presets_have_their_published_sizes(name, weights):
    assert sum(part.numel() for part in WindowNetwork(PRESETS[name], 1).parameters()) == weights


def test_the_gradient_diagnostic_counts_steps_back_from_the_last():
    fading = 0.5 ** torch.arange(3.0, -1, -1)
    assert gradient_by_step_back(lambda rows: rows[..., 0] @ fading, torch.ones(2, 4, 1)) == {
        0: 1,
        1: 0.5,
        2: 0.25,
        3: 0.125,
    }
