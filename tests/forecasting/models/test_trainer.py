import pytest
import torch
from torch import nn

from forecasting.models.neural.optimiser import Optimiser, Schedule, orthogonalised
from forecasting.models.neural.randomness import building
from forecasting.models.neural.trainer import train


def one_weight():
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    return network


def test_training_stops_early_and_keeps_the_best_weights():
    network = one_weight()

    def validation_loss():
        return float((network.weight - 1) ** 2)

    # Training pulls the weight to 10, past the 1 that validation likes.
    schedule = Schedule(steps=400, learning_rate=0.02, checks=40, patience=3)
    outcome = train(network, lambda: ((network.weight - 10) ** 2).sum(), schedule, validation_loss)
    assert max(outcome.training_loss) == outcome.best_step + 30 < 400
    with torch.no_grad():
        assert validation_loss() == min(outcome.validation_loss.values()) < 0.02


def test_without_validation_it_runs_to_the_end():
    network = one_weight()
    outcome = train(network, lambda: ((network.weight - 2) ** 2).sum(), Schedule(200, 0.1, weight_decay=0))
    assert outcome.best_step == 200
    assert network.weight.item() == pytest.approx(2, abs=0.01)


def test_the_learning_rate_rises_then_falls():
    rates = [Schedule(100, 1.0).rate(step) for step in range(1, 101)]
    assert rates[:10] == sorted(rates[:10]) and rates[9:] == sorted(rates[9:], reverse=True)
    assert rates[0] == pytest.approx(0.1) and max(rates) > 0.95 and rates[-1] < 0.01


def test_divergence_is_an_error():
    network = one_weight()
    with pytest.raises(FloatingPointError, match="diverged"):
        train(network, lambda: network.weight.sum() * torch.nan, Schedule(10, 0.1))


def test_steps_are_those_of_torchs_adamw():
    def network():
        with building(0):
            return nn.Sequential(nn.Linear(20, 20), nn.Tanh(), nn.Linear(20, 1))

    ours, theirs, inputs = network(), network(), torch.linspace(-1, 1, 200).view(10, 20)
    optimiser = Optimiser(ours, Schedule(5, 0.01, weight_decay=0.3, clip_norm=0.5))
    reference = torch.optim.AdamW(theirs.parameters(), 0.01, (0.9, 0.98), weight_decay=0.3)
    for _ in range(5):
        optimiser.step((ours(inputs) - 3).square().mean(), 0.01)
        reference.zero_grad()
        (theirs(inputs) - 3).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
def test_muon_moves_about_as_far_in_every_direction(shape):
    with building(0):
        matrix = torch.randn(shape) * torch.linspace(0.2, 2, shape[1])
    sizes = torch.linalg.svdvals(orthogonalised(1e-3 * matrix))
    assert 0.4 < sizes.min() < sizes.max() < 1.6 and (orthogonalised(matrix) * matrix).sum() > 0
