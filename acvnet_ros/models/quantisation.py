"""Turning a float network's `Conv` blocks into 8-bit ones."""

import copy
from collections.abc import Callable, Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from acvnet_ros.models.layers import Conv, Quantiser, fold_norms
from acvnet_ros.models.stem import Stem

Network = TypeVar("Network", bound=nn.Module)

#: Seven bits. Processors without VNNI add two 8-bit products in 16 bits, which eight would
#: overflow.
WEIGHT_LIMIT = 63


class _RoundedWeight(nn.Module):
    scale: Tensor
    zero: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        largest = weight.detach().flatten(1).abs().amax(1).clamp(min=1e-8)
        self.register_buffer("scale", largest / WEIGHT_LIMIT)
        self.register_buffer("zero", torch.zeros_like(largest, dtype=torch.int32))

    def forward(self, weight: Tensor) -> Tensor:
        return torch.fake_quantize_per_channel_affine(weight, self.scale, self.zero, 0, -128, 127)


def quantisers(network: nn.Module) -> dict[str, Quantiser]:
    return {name: m for name, m in network.named_modules() if isinstance(m, Quantiser)}


def quantised(network: Network, scales: Mapping[str, float]) -> Network:
    """A copy for inference that rounds as 8-bit arithmetic does, and exports as such."""
    network = copy.deepcopy(network).eval()
    for name, quantiser in quantisers(network).items():
        quantiser.scale = scales[name]
    fold_norms(network)
    for block in list(network.modules()):
        if isinstance(block, Conv):
            conv, rounding = block.conv, _RoundedWeight(block.conv.weight)
        elif isinstance(block, Stem):
            rounding = _RoundedWeight(block.kernel())
            conv = block.pack(rounding.scale)
        else:
            continue
        parametrize.register_parametrization(conv, "weight", rounding)
    return network


@torch.no_grad()
def calibrate(network: nn.Module, run: Callable[[], object]) -> dict[str, float]:
    """Each quantiser's scale with the least squared error on what passes it during `run`."""
    marked = quantisers(network)
    seen: dict[nn.Module, list[Tensor]] = {quantiser: [] for quantiser in marked.values()}

    def record(quantiser: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten().float()
        seen[quantiser].append(values[torch.randint(len(values), (10_000,))].cpu())

    hooks = [quantiser.register_forward_pre_hook(record) for quantiser in seen]
    run()
    for hook in hooks:
        hook.remove()

    def best_scale(quantiser: Quantiser) -> float:
        values, (low, high) = torch.cat(seen[quantiser]), quantiser.limits
        scales = torch.linspace(0.3, 1.1, 17) * values.abs().max().clamp(min=1e-6) / high
        errors = [
            ((values / s).round().clamp(low, high) * s - values).square().sum() for s in scales
        ]
        return float(scales[torch.stack(errors).argmin()])

    return {name: best_scale(quantiser) for name, quantiser in marked.items()}
