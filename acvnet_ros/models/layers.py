"""Convolution blocks that can run in 8-bit integers, and small tensor helpers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class Quantiser(nn.Module):
    """Marks a tensor that the CPU back end may hold in 8 bits. Without a scale it does nothing."""

    def __init__(self, signed: bool = False) -> None:
        super().__init__()
        self.limits = (-128, 127) if signed else (0, 255)
        self.scale: float | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.scale is None:
            return x
        return torch.fake_quantize_per_tensor_affine(x, self.scale, 0, *self.limits)


class Conv(nn.Module):
    """Convolution, batch norm and ReLU on a map (dims 2) or a volume (dims 3).

    A `head` is the convolution alone, with a bias and a float result. The input must come from a
    `Quantiser` or from another `Conv` that is not a head.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        dims: int = 2,
        head: bool = False,
    ) -> None:
        super().__init__()
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dims == 2 else (nn.Conv3d, nn.BatchNorm3d)
        self.conv = conv(inputs, outputs, kernel, stride, kernel // 2, bias=head)
        self.norm: nn.Module = nn.Identity() if head else norm(outputs)
        self.quantiser = None if head else Quantiser()

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return x if self.quantiser is None else self.quantiser(F.relu(x))


class Merge(nn.Module):
    """Adds a coarse map or volume to one of twice its size, and mixes the sum."""

    def __init__(self, coarse: int, fine: int, dims: int = 2, mix: bool = True) -> None:
        super().__init__()
        self.project = Conv(coarse, fine, 1, dims=dims)
        self.quantiser = Quantiser()
        self.mix = Conv(fine, fine, dims=dims) if mix else nn.Identity()

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        enlarged = F.interpolate(self.project(coarse), scale_factor=2.0, mode="nearest")
        return self.mix(self.quantiser(fine + enlarged))


def descent(inputs: int, outputs: int, depth: int = 1, dims: int = 2) -> nn.Sequential:
    """Halve every axis, then apply `depth` more convolutions."""
    rest = [Conv(outputs, outputs, dims=dims) for _ in range(depth)]
    return nn.Sequential(Conv(inputs, outputs, stride=2, dims=dims), *rest)


class Hourglass(nn.Module):
    """An encoder and decoder with one level, at half the last one's size, per width."""

    def __init__(self, widths: tuple[int, ...], depth: int = 1, dims: int = 2) -> None:
        super().__init__()
        steps = list(zip(widths, widths[1:], strict=False))
        self.down = nn.ModuleList(descent(fine, coarse, depth, dims) for fine, coarse in steps)
        self.up = nn.ModuleList(Merge(coarse, fine, dims) for fine, coarse in reversed(steps))

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        for up in self.up:
            x = up(x, skips.pop())
        return x


def channels_last(network: nn.Module) -> None:
    """Store kernels channels last, which convolutions then follow and run faster on."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
        elif isinstance(module, nn.Conv3d | nn.ConvTranspose3d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last_3d)


def fold_norms(network: nn.Module) -> None:
    """Merge each `Conv`'s batch norm into its kernel, for inference."""
    for block in [module for module in network.modules() if isinstance(module, Conv)]:
        if not isinstance(block.norm, nn.Identity):
            block.conv, block.norm = fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()


def shape(x: Tensor) -> list[int]:
    """The size as plain integers, so that an export folds it into constants."""
    return [int(length) for length in x.shape]


def unit(x: Tensor, dim: int) -> Tensor:
    """Scale to length one along `dim`, in a form that the CPU back end fuses into one step."""
    return x / (x.pow(2).sum(dim, keepdim=True) + 1e-4).sqrt()
