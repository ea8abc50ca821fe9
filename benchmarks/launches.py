"""Counts the kernels that one pair launches on a GPU, and needs none to do so.

    python benchmarks/launches.py

The network runs on tensors that claim to be on CUDA and hold no values, under CUDA's own rules for
mixed precision. Each operation that is not a view counts once, and so does a convolution's bias.
Copies and workspace kernels inside cuDNN are not seen.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from acvnet_ros import weights
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.models.rewrites import for_gpu
from acvnet_ros.models.stem import Stem
from acvnet_ros.runtime.graph import Graph


class _Slicing(TorchFunctionMode):
    """A CPU build of PyTorch refuses to slice a CUDA tensor, even a fake one."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None):
        if function is not Tensor.__getitem__:
            return function(*args, **kwargs or {})
        x, index = args
        with _disable_current_modes():
            view = torch.empty_strided(x.shape, x.stride(), device="meta")[index]
        return x.as_strided(view.shape, view.stride(), x.storage_offset() + view.storage_offset())


class Launches(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.kernels: Counter[str] = Counter()
        #: The operations that touch a tensor of the host, which a CUDA graph cannot record.
        self.on_host: list[str] = []

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None):
        result, name = operation(*args, **kwargs or {}), operation.overloadpacket.__name__
        if operation.namespace == "prim":  # a question about a tensor's device
            return result
        if any(isinstance(x, Tensor) and not x.is_cuda for x in tree_leaves((args, result))):
            self.on_host.append(name)
        if not operation.is_view and name != "_unsafe_view":
            self.kernels[name] += 1
        if name == "convolution" and args[2] is not None:
            self.kernels["bias"] += 1
        return result


def _fake(x: Tensor) -> Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cuda")


def _move(network: nn.Module) -> None:
    for module in network.modules():
        for tensors in (module._parameters, module._buffers):
            tensors.update({name: _fake(x) for name, x in tensors.items() if x is not None})
        if isinstance(module, Stem):
            module.fixed = tuple(map(_fake, module.fixed))


@contextmanager
def _cuda_autocast(enabled: bool) -> Iterator[None]:
    """`torch.autocast` turns itself off where it finds no GPU."""
    with torch.autocast("cuda", torch.float16, False, cache_enabled=False):
        torch.set_autocast_enabled("cuda", enabled)
        yield


def count(network: StereoNetwork, half: bool = True) -> Launches:
    """Raises if the network reads a value back, or makes a shape depend on one."""
    network = for_gpu(network, torch.device("cpu"), half)
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        _move(network)
        image = torch.empty(1, network.channels, 70, 150, dtype=torch.uint8, device="cuda")
        with _cuda_autocast(half), _Slicing(), Launches() as launches:
            Graph(network, 192)(image, image)
    return launches


if __name__ == "__main__":
    for variant in ("fast", "lite", "accurate"):
        kernels = count(weights.load(variant).network).kernels
        print(f"{variant}: {kernels.total()} launches")
        print("   ", ", ".join(f"{n} {name}" for name, n in kernels.most_common(12)))
