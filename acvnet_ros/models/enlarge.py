"""ACVNet-Fast's last layer, from the scale of its hypotheses to the image's own."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models.layers import Conv
from acvnet_ros.models.ops import blend, spread


class Enlarge(nn.Module):
    """Each pixel blends its four nearest disparities by learned weights, and gets a confidence."""

    def __init__(self, inputs: int, factor: int) -> None:
        super().__init__()
        self.margin = factor // 2
        heads = (Conv(inputs, factor**2, 2, head=True) for _ in range(3))
        self.across, self.down, self.confidence = heads
        with torch.no_grad():  # start as bilinear interpolation
            ramp = torch.logit((torch.arange(factor) + 0.5) / factor)
            self.across.conv.bias.copy_(ramp.repeat(factor))
            self.down.conv.bias.copy_(ramp.repeat_interleave(factor))

    def forward(self, x: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
        """Returns disparity and the confidence logit, with `margin` more below and on the right."""
        across, down = self.across(x).float().sigmoid(), self.down(x).float().sigmoid()
        d = F.pad(disparity, (1, 1, 1, 1), mode="replicate")
        above = torch.lerp(d[..., :-1, :-1], d[..., :-1, 1:], across)
        below = torch.lerp(d[..., 1:, :-1], d[..., 1:, 1:], across)
        maps = spread(blend(above, below, down)), spread(self.confidence(x).float())
        inside = ..., slice(self.margin, None), slice(self.margin, None)
        return maps[0][inside], maps[1][inside]
