"""ACVNet (Xu et al., CVPR 2022), as its authors released it."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.layers import Conv, shape
from acvnet_ros.models.ops import correlation, sample_right
from acvnet_ros.models.papers.backbones import ResNet, normalised_pair, unpadded
from acvnet_ros.models.papers.stacked import StackedAggregation, classifier, volume_hourglass
from acvnet_ros.models.volumes import (
    PatchMatching,
    all_disparities,
    concatenation,
    regress_enlarged,
)

#: Channels of one correlation group, and of one attention head.
GROUP = 8
#: The paper's volume, or one that it is compared with. `combined` is a correlation beside a thin
#: concatenation.
Volume = Literal["attention", "concatenation", "correlation", "combined"]


@dataclass(frozen=True)
class Config:
    width: int = 32  # a multiple of 4
    blocks: tuple[int, ...] = (3, 16, 3, 3)
    volume: Volume = "attention"


class WindowAttention(nn.Module):
    """Self-attention within each 4x4x4 window of a volume."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(channels, 3 * channels)
        self.output = Conv(channels, channels, 1, dims=3, head=True)

    @staticmethod
    def _windows(x: Tensor) -> Tensor:
        n, c, d, h, w = shape(x)
        x = x.reshape(n, c, d // 4, 4, h // 4, 4, w // 4, 4).permute(0, 2, 4, 6, 3, 5, 7, 1)
        return x.reshape(-1, 64, c)

    def forward(self, x: Tensor) -> Tensor:
        n, c, d, h, w = shape(x)
        below, beside = -h % 4, -w % 4
        cells = self._windows(F.pad(x, (0, beside, 0, below)))
        q, k, v = self.qkv(cells).reshape(-1, 64, 3, c // GROUP, GROUP).permute(2, 0, 3, 1, 4)
        logits = q @ k.transpose(2, 3) / GROUP**0.5
        if below and beside:  # the released weights attend to padding unless both axes have some
            real = self._windows(F.pad(torch.ones_like(x[:, :1]), (0, beside, 0, below)))
            logits = logits - 1000 * (real - real.transpose(1, 2)).abs().unsqueeze(1)
        mixed = (logits.softmax(3) @ v).transpose(1, 2)
        mixed = mixed.reshape(n, d // 4, (h + below) // 4, (w + beside) // 4, 4, 4, 4, c)
        volume = mixed.permute(0, 7, 1, 4, 2, 5, 3, 6).reshape(n, c, d, h + below, w + beside)
        return self.output(volume[..., :h, :w])


class Attention(nn.Module):
    """From a group correlation to attention logits [N, 1, D, H, W]."""

    def __init__(self, width: int, windows: bool) -> None:
        super().__init__()
        self.groups = [width // 4, width // 2, width // 2]
        self.patch = PatchMatching(sum(self.groups))
        self.levels = nn.ModuleList(
            PatchMatching(count, k + 1) for k, count in enumerate(self.groups)
        )
        self.enter = nn.Sequential(
            Conv(sum(self.groups), width, dims=3), Conv(width, width, dims=3, activation=None)
        )
        self.hourglass = volume_hourglass(width, *[WindowAttention(4 * width)] if windows else [])
        self.classifier = classifier(width)

    def forward(self, volume: Tensor) -> Tensor:
        parts = self.patch(volume).split(self.groups, 1)
        patches = torch.cat(
            [level(part) for level, part in zip(self.levels, parts, strict=True)], 1
        )
        return self.classifier(self.hourglass(self.enter(patches)))


def reduction(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Conv(inputs, 4 * width), Conv(4 * width, outputs, 1, head=True, bias=False)
    )


class VolumeNetwork(StereoNetwork):
    """A network whose `volume` setting chooses what it builds from a map of 10 times its width."""

    #: Whether its hourglasses have `WindowAttention`, which the paper does not mention.
    windows: ClassVar[bool] = False

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width, kind = config.width, config.volume
        self.groups = 10 * width // GROUP
        self.features = ResNet(width, config.blocks)
        if kind == "attention":
            self.attention = Attention(width, self.windows)
        reduced = {"correlation": 0, "combined": max(3 * width // 8, 1)}.get(kind, width)
        if reduced:
            self.reduce = self.concatenated(width, reduced)
        #: Channels of the volume.
        self.depth = 2 * reduced + self.groups * (kind in ("correlation", "combined"))

    def concatenated(self, width: int, outputs: int) -> nn.Module:
        """From the features to those that are concatenated."""
        return reduction(10 * width, width, outputs)

    def volume(self, features: Tensor, bins: int) -> tuple[Tensor, list[tuple[float, Tensor]]]:
        """The volume of both views' features; in training, also any attention with its weight."""
        kind, parts = self.config.volume, []
        if kind != "concatenation":
            left, right = features.chunk(2)
            parts.append(correlation(left, right, bins, self.groups) / GROUP)
        if kind != "correlation":
            left, right = self.reduce(features).chunk(2)
            parts.append(concatenation(left, sample_right(right, all_disparities(bins, left))))
        if kind != "attention":
            return torch.cat([part.to(parts[-1]) for part in parts], 1), []
        attention = self.attention(parts[0])
        return parts[1] * attention.softmax(2), [(0.5, attention)] if self.training else []


class ACVNet(VolumeNetwork):
    config_type: ClassVar[type] = Config
    range_step = 64
    memory = (1500, 28)
    windows = True
    hourglasses: ClassVar[int] = 2

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.width
        hourglasses = (
            volume_hourglass(width, *[WindowAttention(4 * width)] if self.windows else [])
            for _ in range(self.hourglasses)
        )
        self.aggregation = StackedAggregation(self.depth, width, hourglasses)

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        features = self.features(normalised_pair(left, right, 16))
        volume, supervised = self.volume(features, max_disparity // 4)
        costs = self.aggregation(volume)
        supervised += zip((0.5, 0.7, 1.0)[-len(costs) :], costs, strict=True)
        stages = [
            (share, unpadded(regress_enlarged(cost[:, 0], 4), left)) for share, cost in supervised
        ]
        return Prediction(stages[-1][1], stages=stages)
