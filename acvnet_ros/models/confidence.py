"""Confidence for networks that predict none."""

import torch.nn.functional as F
from torch import Tensor

from acvnet_ros.models.volumes import warp_right

_WINDOW = 9
#: Variance of smoothed grey levels, below which a window is blank and proves nothing.
_NOISE = 0.15


def _row_mean(x: Tensor) -> Tensor:
    return F.avg_pool2d(x, (1, _WINDOW), 1, (0, _WINDOW // 2), count_include_pad=False)


def _local_mean(x: Tensor) -> Tensor:
    return F.avg_pool2d(_row_mean(x), (_WINDOW, 1), 1, (_WINDOW // 2, 0), count_include_pad=False)


def agreement(left: Tensor, right: Tensor, disparity: Tensor) -> Tensor:
    """From 0 to 1: how well the left image's fine detail correlates with the warped right one's.

    Wrong, occluded and blank pixels all score low. Only detail along the rows counts, since a level
    edge agrees at any disparity.
    """
    left, right = (x.mean(1, keepdim=True) for x in (left, right))
    warped = warp_right(right, disparity)[:, 0]
    left, warped = (F.avg_pool2d(x, 3, 1, 1, count_include_pad=False) for x in (left, warped))
    a, b = left - _row_mean(left), warped - _row_mean(warped)
    energy = (_local_mean(a * a) + _NOISE) * (_local_mean(b * b) + _NOISE)
    return (_local_mean(a * b) / energy.sqrt()).clamp(0, 1).square()
