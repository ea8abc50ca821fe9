"""How ACVNet-Fast's first pass guides a second one, which works at twice the resolution.

The first sees twice as far across a blank surface. The second resolves thinner things and smaller
steps. Only probabilities and disparities pass between them, so any first pass fits any second.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models import ops
from acvnet_ros.models.layers import Conv, Quantiser, shape


@dataclass(frozen=True)
class Guess:
    """The first pass's answer, for an image that is extended to a multiple of 32."""

    attention: Tensor  # log-probabilities [N, D/8, H/8, W/8]
    disparity: Tensor  # [N, 1, H, W]
    confidence_logit: Tensor  # [N, 1, H, W]

    def cropped(self, height: int, width: int) -> "Guess":
        maps = (x[..., :height, :width] for x in (self.disparity, self.confidence_logit))
        return Guess(self.attention[..., : height // 8, : width // 8], *maps)


class Guidance(nn.Module):
    def __init__(self, attention_width: int, aggregation_width: int) -> None:
        super().__init__()
        self.volume = nn.Sequential(Quantiser(), Conv(2, attention_width, 1, dims=3))
        self.map = nn.Sequential(Quantiser(signed=True), Conv(4, aggregation_width, 1))
        self.trust = Conv(aggregation_width, 1, 1, head=True)
        for norm in self.modules():  # so that a trained network can take it on
            if isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
                nn.init.constant_(norm.weight, 0.1)

    def for_attention(self, guess: Guess) -> Tensor:
        """Features [N, C, D/8, H/8, W/8] of its attention, and of where its answer lies."""
        place, sure = (x[..., 4::8, 4::8] for x in (guess.disparity, guess.confidence_logit))
        bins = torch.arange(shape(guess.attention)[1], device=place.device).view(-1, 1, 1)
        answer = (1 - (place / 8 - bins).abs()).clamp(min=0) * sure.sigmoid()
        return self.volume(torch.stack([guess.attention.exp(), answer], 1).clamp(0, 1))

    def for_aggregation(self, guess: Guess, centres: Tensor) -> tuple[Tensor, Tensor]:
        """At half scale: features of how it lies to the peaks, and itself in doubled pixels."""
        place, sure = (F.avg_pool2d(x, 2) for x in (guess.disparity, guess.confidence_logit))
        parts = [(place / 2 - centres).tanh(), sure.sigmoid(), (sure / 8).clamp(-1, 1)]
        return self.map(ops.joined(parts)), 2 * place

    def merge(self, x: Tensor, own: Tensor, guessed: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of both answers where they agree, and else one; and the first pass's logit."""
        trust = self.trust(x).float()
        share = (trust * (1 + (guessed - own).detach().abs() / 2)).sigmoid()
        return ops.blend(own, guessed, share), trust
