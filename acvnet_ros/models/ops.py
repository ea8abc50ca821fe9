"""The operations that the networks are built from, each by its plain definition.

A GPU runs these, as they take few kernel launches. A CPU runs the form of the same name in
`cpu_ops`, which is shaped for OpenVINO and gives the same answer.

Maps are [N, C, H, W] and volumes [N, C, D, H, W]. Left column x matches right column x - d, and
a right column outside the image counts as zeros. No value, not even NaN, takes an index out of
range: on a GPU that is an error from which the process cannot recover.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from acvnet_ros.models import cpu_ops
from acvnet_ros.models.layers import in_float32, shape

Operation = TypeVar("Operation", bound=Callable[..., Any])


def on_cpu(x: Tensor | Sequence[Tensor]) -> bool:
    return not (x if isinstance(x, Tensor) else x[0]).is_cuda


def _with_cpu_form(plain: Operation) -> Operation:
    tuned = getattr(cpu_ops, plain.__name__)

    @functools.wraps(plain)
    def either(x: Any, *arguments: Any) -> Any:
        return (tuned if on_cpu(x) else plain)(x, *arguments)

    return cast(Operation, either)


@_with_cpu_form
def unit(x: Tensor) -> Tensor:
    """Each pixel of a map scaled to length one, in float32. The shortest fade to zero."""
    length = torch.linalg.vector_norm(x, dim=1, keepdim=True, dtype=torch.float32)
    # PyTorch 2.5's hypot takes no number from the host beside a GPU's tensor.
    return x / length.hypot(length.new_full((), cpu_ops.SHORTEST))


@_with_cpu_form
def descriptors(views: Tensor, describe: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """Unit descriptors of the left and the right view, whose features `views` holds in turn."""
    left, right = unit(describe(views)).chunk(2)
    return left, right


@_with_cpu_form
def correlation(left: Tensor, right: Tensor, bins: int, groups: int = 1) -> Tensor:
    """The inner product of each group of channels, at disparities 0 to `bins` - 1."""
    n, c, h, w = shape(left)
    rows, columns = (
        x.reshape(n, groups, c // groups, h, -1).permute(0, 1, 3, 4, 2)
        for x in (left, F.pad(right, (bins - 1, 0)))
    )
    with in_float32(left):
        products = rows.float() @ columns.float().transpose(3, 4)
    # With its rows one longer, each row of products starts at that column's own largest disparity.
    band = products.flatten(3).unfold(3, bins, w + bins)
    return band.permute(0, 1, 4, 2, 3).flip(2)


@_with_cpu_form
def cosines(maps: Sequence[Tensor], describers: Sequence[Callable], bins: int) -> list[Tensor]:
    """For each map of both views, the `correlation` of its `descriptors`."""
    described = [describe(views) for views, describe in zip(maps, describers, strict=True)]
    left, right = unit(torch.stack(described, 1).flatten(0, 1)).chunk(2)
    return list(correlation(left, right, bins).unflatten(0, (-1, len(maps))).unbind(1))


@_with_cpu_form
def sample_right(right: Tensor, disparities: Tensor) -> Tensor:
    """The right features at whole `disparities` [N, K, H, W], as a volume [N, C, K, H, W]."""
    return _columns(F.pad(right, (1, 0)), shape(right)[3], disparities)


def _columns(padded: Tensor, width: int, disparities: Tensor) -> Tensor:
    """`padded` has one column of zeros before the image."""
    n, c, h, w = shape(padded)
    index = (torch.arange(1, width + 1, device=padded.device) - disparities.long()).clamp(0, w - 1)
    size = n, c, shape(disparities)[1], h, -1
    return padded.unsqueeze(2).expand(size).gather(4, index.unsqueeze(1).expand(size))


@_with_cpu_form
def correlation_at(left: Tensor, right: Tensor, bins: int, disparities: Tensor) -> Tensor:
    """The inner product of all channels at whole `disparities` [N, K, H, W], -1 to `bins` - 1."""
    padded = F.pad(right, (1, 1))  # disparity -1 reaches past the last column
    return (left.unsqueeze(2) * _columns(padded, shape(right)[3], disparities)).sum(1)


@_with_cpu_form
def two_peaks(attention: Tensor) -> tuple[Tensor, Tensor]:
    """The best two separate peaks of log-probabilities [N, D, H, W], three bins wide each.

    Returns their positions in bins and the probability that each holds, both [N, 2, H, W].
    """
    bins = torch.arange(shape(attention)[1], device=attention.device).view(-1, 1, 1)
    rest = attention.masked_fill((bins - attention.argmax(1, True)).abs() <= 1, -torch.inf)
    both = torch.stack([attention, rest], 1)
    best = both.argmax(2)
    offsets = bins - best.unsqueeze(2)
    peaks = both.exp() * (offsets.abs() <= 1)
    masses = peaks.sum(2)
    return best + (peaks * offsets).sum(2) / (masses + 1e-12), masses


@_with_cpu_form
def spread(x: Tensor) -> Tensor:
    """Each pixel's channels as a square block of pixels."""
    return F.pixel_shuffle(x, math.isqrt(shape(x)[1]))


def spread_volume(x: Tensor) -> Tensor:
    """Each cell's 8 channels as a block of 2x2x2 cells: [N, 2 D, 2 H, 2 W]."""
    n, _, d, h, w = shape(x)
    blocks = x.reshape(n, 2, 2, 2, d, h, w).permute(0, 4, 1, 5, 2, 6, 3)
    return blocks.reshape(n, 2 * d, 2 * h, 2 * w)


@_with_cpu_form
def running_maxima(x: Tensor) -> tuple[Tensor, Tensor]:
    """Of values from 0 up, the largest so far along the last axis: from the left, and the right."""
    return x.cummax(-1).values, x.flip(-1).cummax(-1).values.flip(-1)


@_with_cpu_form
def blend(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    return torch.lerp(start, end, share)


# The rest have one form. They work on flattened maps, for which OpenVINO has quick kernels.


def columns_around(whole: Tensor) -> Tensor:
    """Two `whole` columns [N, 2, H, W] plus -1, 0, 1 and 2 in turn: [N, 4 * 2, H, W]."""
    n, _, h, w = shape(whole)
    steps = torch.arange(-1, 3, device=whole.device).view(4, 1)
    return (whole.flatten() + steps).view(4, n, -1).transpose(0, 1).reshape(n, 8, h, w)


def between_columns(values: Tensor, fraction: Tensor) -> Tensor:
    """Values at `columns_around`, each moved a `fraction` toward the next: [N, 3 * 2, H, W]."""
    n, _, h, w = shape(values)
    lower, upper = (values[:, k : k + 6].reshape(n, 3, -1) for k in (0, 2))
    return blend(lower, upper, fraction.reshape(n, 1, -1)).reshape(n, 6, h, w)


def soft_argmin(cost: Tensor) -> tuple[Tensor, Tensor]:
    """From logits of -1, 0 and 1 for two peaks, each one's expected offset; and a last channel."""
    n, _, h, w = shape(cost)
    flat = cost.flatten(2)
    shares = flat[:, :6].reshape(n, 3, -1).softmax(1)
    return (shares[:, 2] - shares[:, 0]).reshape(n, 2, h, w), flat[:, 6].reshape(n, 1, h, w)


def joined(maps: list[Tensor]) -> Tensor:
    """Maps of values from -1 to 1 as one, ready for a signed quantiser."""
    # The clamp changes no value. It keeps OpenVINO from moving the rounding into the
    # concatenation, where it would round to whole numbers.
    return torch.cat(maps, 1).clamp(-1, 1)
