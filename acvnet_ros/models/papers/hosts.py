"""Networks in the style of PSMNet and GwcNet, into which the ACVNet paper puts its volume.

`volume: attention` replaces each one's own. docs/networks.md lists our choices.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import Conv, shape
from acvnet_ros.models.papers.acvnet import ACVNet, Config, Volume, reduction


@dataclass(frozen=True)
class Concatenating(Config):
    volume: Volume = "concatenation"


@dataclass(frozen=True)
class Combining(Config):
    volume: Volume = "combined"


class PyramidPooling(nn.Module):
    """Sets the features beside their means over squares of four sizes, and reduces them."""

    sides = (4, 8, 16, 32)

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Conv(10 * width, width, 1) for _ in self.sides)
        self.fuse = reduction((10 + len(self.sides)) * width, width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        _, _, h, w = shape(x)
        means = (F.avg_pool2d(x, (min(side, h), min(side, w))) for side in self.sides)
        pooled = (
            F.interpolate(branch(mean), (h, w), mode="bilinear")
            for branch, mean in zip(self.branches, means, strict=True)
        )
        return self.fuse(torch.cat([x, *(each.to(x) for each in pooled)], 1))


class GwcNet(ACVNet):
    config_type: ClassVar[type] = Combining
    range_step = 32
    windows = False
    hourglasses = 3


class PSMNet(GwcNet):
    config_type = Concatenating

    def concatenated(self, width: int, outputs: int) -> nn.Module:
        return PyramidPooling(width, outputs)
