"""Where the networks of this process run. Choosing loads no torch unless CUDA is demanded."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from forecasting.errors import InputError

if TYPE_CHECKING:
    import torch

_chosen = "auto"


def choose_device(name: str) -> None:
    global _chosen
    if name == "cuda" and not _has_cuda():
        raise InputError("--device cuda: torch finds no CUDA device here. Install its CUDA build, or leave this out.")
    _chosen = name


def best_device() -> "torch.device":
    import torch

    return torch.device("cuda" if _chosen != "cpu" and _has_cuda() else "cpu")


def mixed_precision(device: "torch.device") -> AbstractContextManager[object]:
    """bfloat16 has float32's range, so no loss needs scaling. Cards from before it stay in float32."""
    import torch

    is_native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


@contextmanager
def on_one_core() -> Iterator[None]:
    """The other cores have other jobs, and a result then does not depend on how many there are."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
