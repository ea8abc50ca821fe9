"""The operations of `ops`, in the forms that OpenVINO runs fastest."""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from acvnet_ros.models.layers import in_float32, shape

#: The length under which `unit` lets a pixel fade.
SHORTEST = 1e-2
#: Left columns per matrix product. A product over whole rows would grow with the width squared.
TILE = 16


def _transposed(x: Tensor) -> Tensor:
    """[N, A, B] as [N, B, A], in the one form for which there is a quick kernel."""
    n, a, b = shape(x)
    return x.reshape(n, 1, a, b).permute(0, 3, 1, 2).reshape(n, b, a)


def unit(x: Tensor) -> Tensor:
    x = x.float()
    with in_float32(x):  # the squares would overflow float16; a convolution sums them fastest
        squares = F.conv2d(x * x, x.new_ones(1, shape(x)[1], 1, 1), x.new_full([1], SHORTEST**2))
    return x / squares.sqrt()


def descriptors(views: Tensor, describe: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    left, right = views.split(shape(views)[0] // 2)  # splitting 8-bit maps is cheaper
    return unit(describe(left)), unit(describe(right))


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
    n, _, h, w = shape(left)
    products = _tile_products(left, right, bins, groups, 0).flatten(1)
    columns = (
        _zero_positions(w, bins, left.device) - torch.arange(bins, device=left.device)[:, None]
    )
    band = products.index_select(1, columns.flatten())
    return band.reshape(n, h, groups, bins, w).permute(0, 2, 3, 1, 4)


def cosines(maps: Sequence[Tensor], describers: Sequence[Callable], bins: int) -> list[Tensor]:
    pairs = (descriptors(*each) for each in zip(maps, describers, strict=True))
    return [correlation(left, right, bins) for left, right in pairs]


def correlation_at(left: Tensor, right: Tensor, bins: int, disparities: Tensor) -> Tensor:
    n, _, h, w = shape(left)
    products = _tile_products(left, right, bins, 1, -1).flatten(1)
    rows = torch.arange(n * h, device=left.device).view(n, 1, h, 1) * shape(products)[1]
    index = rows + _zero_positions(w, bins, left.device) - (disparities + 1).long().clamp(0, bins)
    return products.flatten().index_select(0, index.flatten()).view_as(index)


def _zero_positions(width: int, bins: int, device: torch.device) -> Tensor:
    """Where each column's lowest disparity lies among one image row's products."""
    columns = torch.arange(width, device=device)
    return columns * (TILE + bins) + columns % TILE + bins


def sample_right(right: Tensor, disparities: Tensor) -> Tensor:
    n, c, h, w = shape(right)
    columns = torch.arange(1, w + 1, device=right.device)
    starts = torch.arange(n * h, device=right.device).view(n, 1, h, 1) * (w + 1)
    index = (columns - disparities).long().clamp(0, w) + starts
    planes = F.pad(right, (1, 0)).transpose(0, 1).reshape(c, -1)
    return planes.index_select(1, index.flatten()).view(c, n, -1, h, w).transpose(0, 1)


def two_peaks(attention: Tensor) -> tuple[Tensor, Tensor]:
    n, bins, h, w = shape(attention)
    rows = _transposed(attention.permute(0, 2, 3, 1).reshape(n * h, w, bins))  # [N * H, D, W]
    index = torch.arange(bins, device=rows.device)[:, None]

    def apart(a: Tensor, b: Tensor) -> Tensor:
        """1 if two bins are neither the same nor neighbours, and otherwise 0."""
        return ((a - b).abs() - 1).clamp(0, 1)

    # With the bin in the low digits, a maximum does an argmax's work in a fraction of its time.
    base = 2 ** (bins - 1).bit_length()  # float32 holds these keys exactly, up to 256 bins
    keys = ((rows.detach().clamp(min=-60) + 61) * 1024).floor() * base + index
    first = keys.amax(1) % base
    second = (keys * apart(index, first[:, None])).amax(1) % base
    best = torch.cat([first, second]).flatten()

    taps = best + torch.arange(-1, 2, device=rows.device)[:, None]
    inside = taps.clamp(0, bins - 1)
    pixels = torch.arange(n * h * w, device=rows.device).repeat(2)
    starts = pixels + (pixels - pixels % w) * (bins - 1)
    wanted = starts + taps.long().clamp(0, bins - 1) * w
    logs = rows.flatten().index_select(0, wanted.flatten()).view_as(taps)
    taken = F.pad(first.flatten(), (n * h * w, 0), value=-3)  # the two peaks share no bin
    below, middle, above = (logs.exp() * (1 - (taps - inside).abs()) * apart(taps, taken)).split(1)
    mass = below + middle + above
    position = best + (above - below) / (mass + 1e-12)
    return position.view(2, n, h, w).transpose(0, 1), mass.view(2, n, h, w).transpose(0, 1)


def spread(x: Tensor) -> Tensor:
    n, c, h, w = shape(x)
    side = math.isqrt(c)
    planes = _transposed(x.permute(0, 2, 3, 1).reshape(n * h, w, c))
    return _transposed(planes.reshape(n * h * side, side, w)).reshape(n, 1, side * h, side * w)


def running_maxima(x: Tensor) -> tuple[Tensor, Tensor]:
    width, others = shape(x)[-1], (1,) * (x.ndim - 3)
    pool = F.max_pool2d if x.ndim == 4 else F.max_pool3d
    both = pool(F.pad(x, (width - 1, width - 1)), (*others, width), 1)
    return both[..., :width], both[..., width - 1 :]


def blend(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    return start + (end - start) * share
