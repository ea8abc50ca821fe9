"""Stereo super-resolution, the second task of the parallax-attention paper.

The right view samples the scene between the left one's pixels. Parallax attention fetches its
features, and a head for each factor adds detail to the brightness of a bicubic enlargement.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.errors import InputError
from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.layers import Conv, shape
from acvnet_ros.models.papers.backbones import Residual
from acvnet_ros.models.papers.pasm import ParallaxBlock, ahead, seen_by_both

FACTORS = (2, 4)
#: Grey levels per unit of the network's input and output.
_LEVELS = 32
#: Attention starts flat, and a short run could not sharpen it by the norms' scales alone.
_SHARPNESS = 12


@dataclass(frozen=True)
class Config:
    width: int = 32
    before: int = 1  # residual blocks on each view
    after: int = 3  # and on both together


def _shrunk(images: Tensor, factor: int) -> Tensor:
    """Pairs [2N, 1, H, W] as a camera or an image editor would shrink them, by turns."""
    area = F.avg_pool2d(images, factor)
    smooth, sharp = (
        F.interpolate(images, scale_factor=1 / factor, mode="bicubic", antialias=filtered)
        for filtered in (True, False)
    )
    kind = torch.arange(shape(images)[0] // 2, device=images.device).repeat(2).view(-1, 1, 1, 1) % 6
    return torch.where(kind == 5, sharp, torch.where(kind % 2 == 0, area, smooth)).round()


class Upscaler(StereoNetwork):
    config_type = Config
    channels = 1
    memory = (1500, 0)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.width
        self.features = nn.Sequential(
            Conv(1, width, 5), *(Residual(width, width) for _ in range(config.before))
        )
        self.parallax = ParallaxBlock(width)
        self.fuse = nn.Sequential(
            Conv(2 * width + 1, width, 1), *(Residual(width, width) for _ in range(config.after))
        )
        self.heads = nn.ModuleList(Conv(width, factor**2, head=True) for factor in FACTORS)
        for parameter in self.heads.parameters():  # start as bicubic
            nn.init.zeros_(parameter)

    def check_task(self) -> None:
        raise InputError(
            "The 'upscale' network enlarges images, and finds no disparities. Use it with "
            "`acvnet upscale`, and choose another model_variant and weights here."
        )

    def detail(self, views: Tensor, factor: int) -> tuple[Tensor, Tensor]:
        """What bicubic misses in the left of `views` [2N, 1, H, W], and the attention."""
        n = shape(views)[0] // 2
        contrast = views - F.avg_pool2d(F.pad(views, (2, 2, 2, 2), mode="replicate"), 5, 1)
        features = self.features(contrast / _LEVELS)
        _, cost = self.parallax(features, views.new_zeros(()))
        attention = ahead(cost * _SHARPNESS).softmax(3)
        fetched = (attention[:n] @ features[n:].permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        seen = seen_by_both(attention)[:n]
        x = self.fuse(torch.cat([features[:n], fetched.to(features), seen.to(features)], 1))
        detail = self.heads[FACTORS.index(factor)](x).float()
        return _LEVELS * F.pixel_shuffle(detail, factor), attention[:n]

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        """For training: shrinks the pair by each factor, and enlarges the left view again."""
        restored = []
        for factor in FACTORS:
            views = _shrunk(torch.cat([left, right]), factor)
            detail, attention = self.detail(views, factor)
            plain = F.interpolate(views.chunk(2)[0], scale_factor=float(factor), mode="bicubic")
            restored.append((factor, plain + detail, attention))
        return Prediction(torch.zeros_like(left), internals={"restored": restored})
