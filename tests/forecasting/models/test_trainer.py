import pytest
import torch

from forecasting.models.neural.optimiser import Schedule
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


def test_gradients_are_clipped():
    network = one_weight()
    train(network, lambda: 1e6 * network.weight.sum(), Schedule(1, 0.1, clip_norm=0.5))
    assert network.weight.grad.item() == pytest.approx(0.5)


def test_the_learning_rate_rises_then_falls():
    rates = [Schedule(100, 1.0).rate(step) for step in range(1, 101)]
    assert rates[:10] == sorted(rates[:10]) and rates[9:] == sorted(rates[9:], reverse=True)
    assert rates[0] == pytest.approx(0.1) and max(rates) > 0.95 and rates[-1] < 0.01


def test_divergence_is_an_error():
    network = one_weight()
    with pytest.raises(FloatingPointError, match="diverged"):
        train(network, lambda: network.weight.sum() * torch.nan, Schedule(10, 0.1))
