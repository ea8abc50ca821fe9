"""Cost volumes: correlation, patch matching, concatenation, and regression.

Maps are [N, C, H, W] and volumes [N, C, D, H, W]. Left column x matches right column x - d, and
a right column outside the image counts as zeros.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import shape

#: Left columns per matrix product. A product over whole rows would grow with the width squared.
TILE = 16


def _tile_products(left: Tensor, right: Tensor, bins: int, groups: int, lowest: int) -> Tensor:
    """Inner products as [N * H * groups, tiles, TILE, TILE + bins], for `bins` a multiple of 4.

    Row i of a tile holds disparity `lowest` + k at column i + bins - k.
    """
    n, c, h, w = shape(left)
    tiles, span, size = -(-w // TILE), TILE + bins, c // groups
    spare = tiles * TILE - w
    left, right = (
        x.permute(0, 2, 3, 1).reshape(n * h, w, groups, size).transpose(1, 2).flatten(0, 1)
        for x in (left, right)
    )
    left = F.pad(left, (0, 0, 0, spare)).reshape(-1, tiles, TILE, size)
    right = F.pad(right, (0, 0, bins + lowest, spare - lowest))
    # Each tile's right columns are copied four at a time, which runtimes do as block moves.
    starts = torch.arange(tiles, device=left.device) * (TILE // 4)
    blocks = starts[:, None] + torch.arange(span // 4, device=left.device)
    right = right.reshape(n * h * groups, -1, 4 * size).index_select(1, blocks.flatten())
    return left @ right.reshape(-1, tiles, span, size).transpose(2, 3)


def correlation(left: Tensor, right: Tensor, bins: int, groups: int = 1) -> Tensor:
    """The inner product of each group of channels, at disparities 0 to `bins` - 1."""
    n, _, h, w = shape(left)
    products = _tile_products(left, right, bins, groups, 0).flatten(1)
    columns = (
        _zero_positions(w, bins, left.device) - torch.arange(bins, device=left.device)[:, None]
    )
    band = products.index_select(1, columns.flatten())
    return band.reshape(n, h, groups, bins, w).permute(0, 2, 3, 1, 4)


def correlation_at(left: Tensor, right: Tensor, bins: int, disparities: Tensor) -> Tensor:
    """The inner product of all channels at whole `disparities` [N, K, H, W], -1 to `bins` - 1."""
    n, _, h, w = shape(left)
    products = _tile_products(left, right, bins, 1, -1).flatten(1)
    rows = torch.arange(n * h, device=left.device).view(n, 1, h, 1) * shape(products)[1]
    index = rows + (_zero_positions(w, bins, left.device) - 1 - disparities).long()
    return products.flatten().index_select(0, index.flatten()).view_as(index)


def _zero_positions(width: int, bins: int, device: torch.device) -> Tensor:
    """Where each column's lowest disparity lies among one image row's products."""
    columns = torch.arange(width, device=device)
    return columns * (TILE + bins) + columns % TILE + bins


class PatchMatching(nn.Module):
    """Adaptive patch matching: a learned, dilated 3x3 patch per group of a correlation."""

    def __init__(self, groups: int, dilation: int = 1) -> None:
        super().__init__()
        self.dilation = dilation
        start = torch.full((groups, 1, 1, 3, 3), 0.1)
        start[..., 1, 1] = 0.5
        self.weight = nn.Parameter(start)

    def forward(self, volume: Tensor) -> Tensor:
        n, groups, bins, h, w = shape(volume)
        # Disparities become channels: runtimes are slow on depthwise 3D convolutions.
        kernel = self.weight.expand(groups, bins, 1, 3, 3).reshape(-1, 1, 3, 3)
        maps = volume.reshape(n, groups * bins, h, w).to(kernel)
        with torch.autocast("cpu", enabled=False):  # bfloat16 gives NaN gradients here
            maps = F.conv2d(maps, kernel, None, 1, self.dilation, self.dilation, groups * bins)
        return maps.reshape(n, groups, bins, h, w)


def sample_right(right: Tensor, disparities: Tensor) -> Tensor:
    """The right features at whole `disparities` [N, K, H, W], as a volume [N, C, K, H, W]."""
    n, c, h, w = shape(right)
    columns = torch.arange(1, w + 1, device=right.device)
    starts = torch.arange(n * h, device=right.device).view(n, 1, h, 1) * (w + 1)
    index = (columns - disparities).clamp(0, w).long() + starts
    planes = F.pad(right, (1, 0)).transpose(0, 1).reshape(c, -1)
    return planes.index_select(1, index.flatten()).view(c, n, -1, h, w).transpose(0, 1)


def concatenation(left: Tensor, right_volume: Tensor) -> Tensor:
    """The left features beside each slice of a volume from `sample_right` or `warp_right`."""
    return torch.cat([left.unsqueeze(2).expand_as(right_volume), right_volume], 1)


def all_disparities(bins: int, like: Tensor) -> Tensor:
    """0 to `bins` - 1, shaped [1, bins, 1, 1]."""
    return torch.arange(bins, device=like.device, dtype=torch.float32).view(1, bins, 1, 1)


def regress(logits: Tensor, disparities: Tensor | None = None) -> Tensor:
    """The soft argmax of `logits` [N, K, H, W] over `disparities`, by default 0 to K - 1."""
    if disparities is None:
        disparities = all_disparities(shape(logits)[1], logits)
    return (logits.float().softmax(1) * disparities).sum(1, keepdim=True)


def warp_right(right: Tensor, disparities: Tensor) -> Tensor:
    """`sample_right` at fractional disparities, interpolated linearly."""
    whole = disparities.detach().floor()
    low, high = (sample_right(right, whole + step) for step in (0, 1))
    return low + (high - low) * (disparities - whole).unsqueeze(1).to(low)
