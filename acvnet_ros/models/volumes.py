"""Cost volumes [N, C, D, H, W]: patch matching, concatenation, warping and regression."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import in_float32, shape
from acvnet_ros.models.ops import sample_right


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
        with in_float32(maps):  # bfloat16 gives NaN gradients here, and a GPU is spared the casts
            maps = F.conv2d(maps, kernel, None, 1, self.dilation, self.dilation, groups * bins)
        return maps.reshape(n, groups, bins, h, w)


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


def regress_enlarged(logits: Tensor, factor: int) -> Tensor:
    """`regress` on `logits` [N, K, H, W] enlarged trilinearly by `factor`.

    Enlarging the disparity axis by a matrix product gives the same, several times as fast.
    """
    bins = shape(logits)[1]
    disparities = torch.arange(bins * factor, device=logits.device, dtype=torch.float32)
    places = ((disparities + 0.5) / factor - 0.5).clamp(0, bins - 1)
    shares = (1 - (places - all_disparities(bins, logits).view(-1, 1)).abs()).clamp(min=0)
    maps = logits.float()
    if not maps.is_cuda:  # where enlarging is far quicker so
        maps = maps.contiguous(memory_format=torch.channels_last)
    with in_float32(logits):
        maps = F.interpolate(maps, scale_factor=float(factor), mode="bilinear").permute(0, 2, 3, 1)
        return ((maps @ shares).softmax(3) @ disparities[:, None]).permute(0, 3, 1, 2)
