"""Random numbers of each network's own. Torch's are shared by the threads that train side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

_noise: ContextVar[np.random.Generator] = ContextVar("noise")
_unseeded, _building = np.random.default_rng(0), Lock()


@contextmanager
def building(seed: int) -> Iterator[None]:
    """For a network's first weights. The caller's random numbers are not disturbed."""
    with _building, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For training."""
    token = _noise.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _noise.reset(token)


def permutation(size: int) -> Tensor:
    return torch.as_tensor(_noise.get(_unseeded).permutation(size))


class Dropout(nn.Module):
    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.share):
            return values
        lots = _noise.get(_unseeded).bit_generator.random_raw(-(-values.numel() // 4)).view(np.uint16)[: values.numel()]
        kept = (lots >= int(self.share * 2**16)) * np.float32(1 / (1 - self.share))
        return values * torch.as_tensor(kept).to(values).view(values.shape)
