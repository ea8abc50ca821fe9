"""PASMnet (Wang et al., "Parallax Attention for Unsupervised Stereo Correspondence Learning").

Attention maps are [N, H, W, W]: for each pixel of one view, a distribution over the other view's
row. A batch of 2N holds the left views' maps first, then the right views'.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.hourglass import Merge, descent, light_hourglass
from acvnet_ros.models.layers import Conv, shape
from acvnet_ros.models.papers.backbones import Residual, normalised_pair, unpadded
from acvnet_ros.models.volumes import regress

#: A pixel that gets less attention than this from the whole other row is occluded.
VALID_ATTENTION = 0.1


@dataclass(frozen=True)
class Config:
    width: int = 64  # channels at 1/4; half as many more at each coarser scale
    blocks: int = 4  # parallax-attention blocks at each scale
    window: int = 0  # a disparity is the mean this far around the attention's peak; 0 for the row


def other_view(x: Tensor) -> Tensor:
    left, right = x.chunk(2)
    return torch.cat([right, left])


class ParallaxBlock(nn.Module):
    """Refines both views' features, and adds their similarity along each row to the cost."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.refine = Residual(width, width)
        self.query, self.key = (Conv(width, width, 1, activation=None) for _ in range(2))
        # So that like matches like from the start.
        self.key.load_state_dict(self.query.state_dict())

    def forward(self, features: Tensor, cost: Tensor) -> tuple[Tensor, Tensor]:
        features = self.refine(features)
        queries, keys = self.query(features), other_view(self.key(features))
        similarity = queries.permute(0, 2, 3, 1) @ keys.permute(0, 2, 1, 3)
        return features, cost + similarity.float() / shape(features)[1]


def ahead(cost: Tensor) -> Tensor:
    """Rule out negative disparities."""
    columns = torch.arange(shape(cost)[3], device=cost.device)
    left, right = cost.chunk(2)
    behind = (columns > columns[:, None]) * -1e4
    return torch.cat([left + behind, right + behind.T])


def seen_by_both(attention: Tensor) -> Tensor:
    """The paper's valid mask, [2N, 1, H, W]: 0 where the other view pays a pixel no attention."""
    return (other_view(attention).sum(2) > VALID_ATTENTION).float().unsqueeze(1)


def _fill(disparity: Tensor, valid: Tensor) -> Tensor:
    """Partial convolutions of growing size carry valid disparities into occlusions."""
    for size in (3, 5, 9, 17):
        total, count = (F.avg_pool2d(x, size, 1, size // 2) for x in (disparity * valid, valid))
        reached = (count > 1e-4).to(valid)
        disparity = torch.lerp(disparity, total / (count + 1e-6), reached - valid)
        valid = reached
    return disparity


class PASMNet(StereoNetwork):
    config_type = Config
    bounded = False
    memory = (900, 2.5)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        c4, c8, c16, c32 = (config.width * k // 2 for k in (2, 3, 4, 5))
        self.stem = nn.Sequential(Conv(3, c4 // 2, stride=2), descent(c4 // 2, c4))
        self.down = nn.ModuleList([descent(c4, c8), descent(c8, c16), descent(c16, c32)])
        self.up = nn.ModuleList([Merge(c32, c16), Merge(c16, c8), Merge(c8, c4)])
        self.cascade = nn.ModuleList(
            nn.ModuleList(ParallaxBlock(c) for _ in range(config.blocks)) for c in (c16, c8, c4)
        )
        self.refinement = nn.Sequential(
            Conv(c4 + 1, c4), light_hourglass((c4, c8, c16)), Conv(c4, 2, head=True)
        )

    def working_memory(self, height: int, width: int, max_disparity: int) -> float:
        return super().working_memory(height, width, width)

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        """`max_disparity` is not used: every pixel attends to the whole row."""
        maps = [self.stem(normalised_pair(left, right, 32))]
        for down in self.down:
            maps.append(down(maps[-1]))
        features, cost, scales = maps.pop(), torch.zeros((), device=left.device), []
        for up, blocks in zip(self.up, self.cascade, strict=True):
            features = up(features, maps.pop())
            if cost.ndim:
                cost = F.interpolate(cost.unsqueeze(1), scale_factor=2.0, mode="trilinear")[:, 0]
            for block in blocks:  # type: ignore[attr-defined]
                features, cost = block(features, cost)
            attention = ahead(cost).softmax(3)
            valid = seen_by_both(attention)
            scales.append((attention, valid))

        n, columns = shape(left)[0], torch.arange(shape(features)[3], device=left.device)
        logits = ahead(cost)[:n].permute(0, 3, 1, 2)
        if self.config.window:  # in a long row, the faint attention far away would add up
            distance = (columns.view(-1, 1, 1) - logits.argmax(1, keepdim=True)).abs()
            logits = logits.masked_fill(distance > self.config.window, -1e4)
        initial = regress(logits, (columns - columns[:, None]).unsqueeze(1))
        initial = _fill(initial, valid[:n])
        # The hourglass sees how each disparity differs from those around it, not its size.
        around = F.avg_pool2d(initial, 5, 1, 2, count_include_pad=False)
        residual, trust = (
            self.refinement(torch.cat([features[:n], initial - around], 1)).float().split(1, 1)
        )
        refined = torch.lerp(initial, around + 0.1 * residual, trust.sigmoid())
        disparity = unpadded(4 * F.interpolate(refined, scale_factor=4.0, mode="bilinear"), left)
        seen = unpadded(F.interpolate(valid[:n], scale_factor=4.0, mode="nearest"), left)
        return Prediction(
            disparity, stages=[(1.0, disparity)], internals={"scales": scales, "seen": seen}
        )
