"""Muon for convolution kernels; torch.optim.Muon takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near one by Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalised updates, scaled to the size of Adam's."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                update = _orthogonalise(kernel.grad.lerp(velocity, group["momentum"]).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(
                    update.view_as(kernel), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5
                )
