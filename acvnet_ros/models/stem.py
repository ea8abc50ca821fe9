"""ACVNet-Fast's first layer, from grey images to features at 1/4 or 1/2 scale."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import Quantiser, in_float32, shape
from acvnet_ros.models.ops import unit

#: What one grey level counts for.
_LEVEL = 1 / 64


class Stem(nn.Module):
    """Filters of twice their `stride` that ignore brightness and, above the noise, contrast.

    It extends the images below and on the right, to a multiple of 8 strides.
    """

    def __init__(self, outputs: int, stride: int = 4) -> None:
        super().__init__()
        self.stride, side = stride, 2 * stride
        self.weight = nn.Parameter(torch.randn(outputs, 1, side, side) / side)
        self.bias = nn.Parameter(torch.randn(outputs) / 2)
        self.quantiser = Quantiser()
        #: The filters as `pack` leaves them for 8-bit inference.
        self.packed: nn.Conv2d | None = None
        #: `filters`, once training is over and they need not be worked out on every call.
        self.fixed: tuple[Tensor, Tensor] | None = None

    def kernel(self) -> Tensor:
        return self.weight - self.weight.mean((2, 3), keepdim=True)

    def filters(self) -> tuple[Tensor, Tensor]:
        """The weight and bias that apply to grey levels."""
        return self.kernel() * _LEVEL, self.bias / 16

    @torch.no_grad()
    def pack(self, steps: Tensor) -> nn.Conv2d:
        """Filter in 8 bits from now on, with each filter's weights in whole `steps`.

        Processors multiply 8-bit channels four at a time, so a stride's columns become channels.
        """
        # Rounding the running sum keeps each filter's sum at zero, and so brightness ignored.
        sums = (self.kernel().flatten(1) / steps[:, None]).cumsum(1).round()
        rounded = F.pad(sums, (1, 0)).diff() * steps[:, None]
        stride = self.stride
        self.packed = nn.Conv2d(stride, len(steps), (2 * stride, 2), (stride, 1))
        self.packed.weight.copy_(rounded.view(-1, 2 * stride, 2, stride).permute(0, 3, 1, 2))
        self.packed.bias = nn.Parameter(self.bias / 16)
        return self.packed

    def forward(self, images: Tensor) -> Tensor:
        n, _, h, w = shape(images)
        stride, edge = self.stride, self.stride // 2
        margins = (edge, edge + -w % (8 * stride), edge, edge + -h % (8 * stride))
        with in_float32(images):
            if self.packed is None:
                padded = F.pad(images, margins, mode="replicate").to(self.weight)
                x = F.conv2d(padded, *(self.fixed or self.filters()), stride=stride)
            else:
                # This changes no value. OpenVINO stays in 8 bits only if it comes first.
                whole = torch.fake_quantize_per_tensor_affine(images * _LEVEL, _LEVEL, 0, 0, 255)
                padded = F.pad(whole, margins, mode="replicate")
                columns = padded.reshape(n, shape(padded)[2], -1, stride)
                x = self.packed(columns.permute(0, 3, 1, 2))
            return self.quantiser(F.relu(unit(x)))
