"""Feature extractors of the papers' networks, and the input that they expect."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import Conv, shape


def normalised_pair(left: Tensor, right: Tensor, multiple: int) -> Tensor:
    """Both views in one batch, on ImageNet's scale, with zeros above and to the right."""
    _, _, h, w = shape(left)
    channels = torch.cat([left, right]).split(1, 1)
    scaled = [
        (x / 255 - mean) / spread
        for x, mean, spread in zip(
            channels, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True
        )
    ]
    return F.pad(torch.cat(scaled, 1), (0, -w % multiple, -h % multiple, 0))


def unpadded(disparity: Tensor, like: Tensor) -> Tensor:
    """Undo the padding of `normalised_pair`."""
    _, _, h, w = shape(like)
    return disparity[..., shape(disparity)[2] - h :, :w]


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.first = Conv(inputs, outputs, stride=stride, dilation=dilation)
        self.second = Conv(outputs, outputs, dilation=dilation, activation=None)
        self.shortcut = (
            nn.Identity() if inputs == outputs else Conv(inputs, outputs, 1, activation=None)
        )
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        # Not a stride in the shortcut: oneDNN's bfloat16 gradient of that crashes on narrow layers.
        kept = x[..., :: self.stride, :: self.stride] if self.stride > 1 else x
        return self.second(self.first(x)) + self.shortcut(kept)


class ResNet(nn.Module):
    """Three levels at 1/4 scale, of 2, 4 and 4 times `width` channels, joined."""

    def __init__(self, width: int, blocks: tuple[int, ...]) -> None:
        super().__init__()
        self.stem = nn.Sequential(Conv(3, width, stride=2), Conv(width, width), Conv(width, width))
        plan = ((1, 1, 1, 1), (1, 2, 2, 1), (2, 4, 1, 1), (4, 4, 1, 2))
        self.stages = nn.ModuleList(
            nn.Sequential(
                Residual(before * width, after * width, stride, dilation),
                *(Residual(after * width, after * width, 1, dilation) for _ in range(count - 1)),
            )
            for (before, after, stride, dilation), count in zip(plan, blocks, strict=True)
        )

    def half_and_quarter(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """A map of `width` channels at 1/2 scale, and the joined levels."""
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1], torch.cat(maps[2:], 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.half_and_quarter(images)[1]


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, expansion: int = 6) -> None:
        super().__init__()
        wide = inputs * expansion
        self.expand = Conv(inputs, wide, 1, activation=F.relu6) if expansion > 1 else nn.Identity()
        self.depthwise = Conv(wide, wide, stride=stride, groups=wide, activation=F.relu6)
        self.project = Conv(wide, outputs, 1, activation=None)
        self.residual = inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        branch = self.project(self.depthwise(self.expand(x)))
        return x + branch if self.residual else branch


class MobileNetV2(nn.Module):
    """Maps of 24, 32, 96 and 160 channels, from 1/4 to 1/32 scale."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            Conv(3, 32, stride=2, activation=F.relu6), InvertedResidual(32, 16, expansion=1)
        )
        plan = ((16, 24, 2, 2), (24, 32, 2, 3), (32, 64, 2, 4), (64, 96, 1, 3), (96, 160, 2, 3))
        self.stages = nn.ModuleList(
            nn.Sequential(
                InvertedResidual(inputs, outputs, stride),
                *(InvertedResidual(outputs, outputs) for _ in range(count - 1)),
            )
            for inputs, outputs, stride, count in plan
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return [maps[1], maps[2], maps[4], maps[5]]
