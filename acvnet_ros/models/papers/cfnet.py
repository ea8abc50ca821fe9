"""A network in the style of CFNet, the third into which the ACVNet paper puts its volume.

`volume: attention` replaces the volume at 1/8. docs/networks.md lists our choices.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.base import Prediction
from acvnet_ros.models.hourglass import descent
from acvnet_ros.models.layers import Conv, shape
from acvnet_ros.models.ops import sample_right
from acvnet_ros.models.papers.acvnet import VolumeNetwork
from acvnet_ros.models.papers.backbones import normalised_pair, unpadded
from acvnet_ros.models.papers.hosts import Combining
from acvnet_ros.models.papers.stacked import (
    Ascent,
    StackedAggregation,
    classifier,
    volume_hourglass,
)
from acvnet_ros.models.volumes import all_disparities, concatenation, regress, warp_right

#: Correlation groups, and concatenated channels of each view, in every volume but that at 1/8.
_GROUPS = 4
#: Hypotheses in each refinement.
_SAMPLES = 8


def _combined(left: Tensor, right_volume: Tensor) -> Tensor:
    """Group-wise correlation of all channels but the first few, which are concatenated."""
    products = left[:, _GROUPS:, None] * right_volume[:, _GROUPS:]
    thin = concatenation(left[:, :_GROUPS], right_volume[:, :_GROUPS])
    return torch.cat([products.unflatten(1, (_GROUPS, -1)).mean(2), thin], 1)


def _describe(inputs: int, width: int) -> Conv:
    return Conv(inputs, _GROUPS + 4 * width, head=True)


def _mean_and_spread(logits: Tensor, disparities: Tensor) -> tuple[Tensor, Tensor]:
    mean = regress(logits, disparities)
    return mean, (regress(logits, (disparities - mean).square()) + 1e-4).sqrt()


class Fusion(nn.Module):
    """An hourglass on the volume at 1/8, which takes in those at 1/16 and 1/32 on its way down."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(Conv(inputs, width, dims=3), Conv(width, width, dims=3))
        self.describe = nn.ModuleList(_describe(4 * width, width) for _ in range(2))
        self.down = nn.ModuleList(Conv(k * width, 2 * k * width, stride=2, dims=3) for k in (1, 2))
        self.join = nn.ModuleList(Conv(k * width + 3 * _GROUPS, k * width, dims=3) for k in (2, 4))
        self.up = nn.ModuleList(Ascent(2 * k * width, k * width) for k in (2, 1))
        self.leave = nn.Sequential(volume_hourglass(width), classifier(width))

    def forward(self, volume: Tensor, coarser: list[Tensor]) -> Tensor:
        levels = [self.enter(volume)]
        for features, describe, down, join in zip(
            coarser, self.describe, self.down, self.join, strict=True
        ):
            x, (left, right) = down(levels[-1]), describe(features).chunk(2)
            own = _combined(left, sample_right(right, all_disparities(shape(x)[2], x)))
            levels.append(join(torch.cat([x, own], 1)))
        x = levels.pop()
        for up in self.up:
            x = up(x, levels.pop())
        return self.leave(x)[:, 0]


class Refinement(nn.Module):
    """At twice the last stage's scale, searches a range that grows with that stage's spread."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.describe = _describe(inputs, width)
        self.aggregation = StackedAggregation(3 * _GROUPS, width, [volume_hourglass(width)], 1)
        self.reach = nn.Parameter(torch.ones(2))  # per unit of spread, and at least

    def forward(self, features: Tensor, mean: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = (
            2 * F.interpolate(x.detach(), scale_factor=2.0, mode="bilinear") for x in (mean, spread)
        )
        steps = all_disparities(_SAMPLES, mean) * (2 / (_SAMPLES - 1)) - 1
        samples = (mean + steps * (self.reach[0] * spread + self.reach[1])).clamp(min=0)
        left, right = self.describe(features).chunk(2)
        (cost,) = self.aggregation(_combined(left, warp_right(right, samples)))
        return _mean_and_spread(cost[:, 0], samples)


class CFNet(VolumeNetwork):
    config_type = Combining
    memory = (2600, 5)

    def __init__(self, config: Combining) -> None:
        super().__init__(config)
        width = config.width
        self.down = nn.ModuleList(descent(k * width, 4 * width) for k in (10, 4, 4))
        self.widen = Conv(4 * width, 10 * width, 1, activation=None)
        self.fusion = Fusion(self.depth, width)
        self.refinements = nn.ModuleList(
            [Refinement(10 * width, width), Refinement(width, width // 2)]
        )

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        half, quarter = self.features.half_and_quarter(normalised_pair(left, right, 32))
        maps = [quarter]
        for down in self.down:
            maps.append(down(maps[-1]))
        volume, attention = self.volume(self.widen(maps[1]), max_disparity // 8)
        answers = [(share, regress(logits[:, 0]), 8.0) for share, logits in attention]

        logits = self.fusion(volume, maps[2:])
        mean, spread = _mean_and_spread(logits, all_disparities(shape(logits)[1], logits))
        answers.append((0.5, mean, 8.0))
        for refine, features, share, cell in zip(
            self.refinements, (quarter, half), (0.7, 1.0), (4.0, 2.0), strict=True
        ):
            mean, spread = refine(features, mean, spread)
            answers.append((share, mean, cell))
        stages = [
            (share, unpadded(cell * F.interpolate(x, scale_factor=cell, mode="bilinear"), left))
            for share, x, cell in (answers if self.training else answers[-1:])
        ]
        return Prediction(stages[-1][1], stages=stages)
