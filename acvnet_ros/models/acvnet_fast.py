"""ACVNet-Fast (Xu et al., CVPR 2022, section 3.3).

`ACVNetFast.steps` takes the paper's four steps in order. In shapes, N is the batch, H and W are
the image's size rounded up to a multiple of 32, and D is the range. docs/networks.md lists where
the network departs from the paper, and why.

With `zoom` 2 it takes the steps twice: as usual, and then guided by the first answer, as if the
images had twice the size. That puts the hypotheses at half scale, where the paper has them.
"""

from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from acvnet_ros.models import ops
from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.enlarge import Enlarge
from acvnet_ros.models.guidance import Guess, Guidance
from acvnet_ros.models.hourglass import Merge, descent, light_hourglass
from acvnet_ros.models.layers import Conv, Quantiser, shape
from acvnet_ros.models.rows import RowContext
from acvnet_ros.models.stem import Stem
from acvnet_ros.models.volumes import PatchMatching

#: The feature level, from 0, of each correlation group.
LEVELS = (0, 1, 2, 2)
#: Channels of each view in the concatenation volume.
CONCAT = 2


@dataclass(frozen=True)
class Config:
    features: tuple[int, int, int] = (32, 48, 64)  # channels at 1/4, 1/8 and 1/16
    descriptor: int = 16  # channels of one correlation group
    attention: tuple[int, ...] = (32, 48)  # the 3D hourglass, from 1/16 down
    depth: int = 3  # convolutions after each of its strides
    aggregation: tuple[int, ...] = (32, 48, 64, 64)  # the 2D hourglass, from 1/4 down
    rows: int = 0  # channels of context along whole rows, before each hourglass
    zoom: int = 1  # 2 adds a second pass, at twice the resolution


class Features(nn.Module):
    """From images [2N, 1, H, W]: one map at 1/4, three levels at 1/8, and one map at 1/16."""

    def __init__(self, c4: int, c8: int, c16: int, zoom: int) -> None:
        super().__init__()
        self.quarter = nn.Sequential(Stem(c4, 4 // zoom), Conv(c4, c4))
        self.level1 = Conv(c4, c8, stride=2)
        self.level2 = Conv(c8, c8)
        self.sixteenth = descent(c8, c16)
        self.level3 = Merge(c16, c8)
        self.merge = Merge(c8, c4, mix=False)

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        quarter = self.quarter(images)
        level1 = self.level1(quarter)
        level2 = self.level2(level1)
        sixteenth = self.sixteenth(level2)
        level3 = self.level3(sixteenth, level2)
        return self.merge(level3, quarter), [level1, level2, level3], sixteenth


class Attention(nn.Module):
    """Steps 1 and 2, at 1/8 scale."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        _, c8, c16 = config.features
        width, groups = config.attention[0], len(LEVELS)
        self.describe = nn.ModuleList(Conv(c8, config.descriptor, 1, head=True) for _ in LEVELS)
        self.patches = nn.ModuleList(PatchMatching(1, level + 1) for level in LEVELS)
        self.quantiser = Quantiser(signed=True)
        self.enter = Conv(groups, width, stride=2, dims=3)
        self.gate = Conv(c16, width, 1, head=True)
        self.gated = Quantiser()
        self.mix = Conv(width, width, dims=3)
        self.rows = RowContext(width, config.rows, 2, dims=3) if config.rows else nn.Identity()
        self.hourglass = light_hourglass(config.attention, config.depth, dims=3)
        self.leave = Conv(width, 8, 1, dims=3, head=True)
        self.detail = Conv(c8, groups, 1, head=True)

    def match_patches(self, levels: list[Tensor], bins: int) -> Tensor:
        """Step 1: both views' levels to a correlation volume [N, groups, D/8, H/8, W/8]."""
        groups = ops.cosines([levels[level] for level in LEVELS], list(self.describe), bins)
        return torch.cat([patch(x) for patch, x in zip(self.patches, groups, strict=True)], 1)

    def forward(
        self, volume: Tensor, eighth: Tensor, sixteenth: Tensor, hint: Tensor | None = None
    ) -> Tensor:
        """Step 2: that volume and the left features to log-probabilities [N, D/8, H/8, W/8]."""
        x = self.enter(self.quantiser(volume))  # [N, C, D/16, H/16, W/16]
        x = x if hint is None else x + hint
        x = self.gated(x * self.gate(sixteenth).sigmoid().unsqueeze(2))
        x = self.hourglass(self.rows(self.mix(x)))
        coarse = ops.spread_volume(self.leave(x).float())
        # The hourglass works at 1/16; the volume itself restores what is thinner than that.
        detail = (volume * (1 + self.detail(eighth)).unsqueeze(2)).sum(1)
        return (coarse + detail).log_softmax(1)


class SparseVolume(nn.Module):
    """Step 3: the concatenation volume of six hypotheses, filtered by the attention.

    They lie one column below, at and above each of two peaks, and are folded into channels.
    """

    channels = 8 * CONCAT + 16

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.describe = Conv(config.features[0], config.descriptor, head=True)
        self.quantiser = Quantiser(signed=True)

    def forward(self, quarter: Tensor, centres: Tensor, masses: Tensor, bins: int) -> Tensor:
        """`centres` and `masses` [N, 2, H/4, W/4] give the peaks, in columns of `quarter`."""
        n, _, h, w = shape(centres)
        left, right = ops.descriptors(quarter, self.describe)
        whole = centres.floor()
        fraction, taps = centres - whole, ops.columns_around(whole)  # taps: [N, 4 * 2, H/4, W/4]

        # The left half of the concatenation is the same for a peak's three hypotheses.
        halves = [
            left[:, :CONCAT, None],
            ops.sample_right(right[:, :CONCAT], taps[:, :6]).reshape(n, -1, 2, h, w),
        ]
        filtered = [(half * masses.unsqueeze(1)).flatten(1, 2) for half in halves]

        # Beside it go each hypothesis's correlation, and how the hypotheses vary between pixels.
        scores = ops.correlation_at(left, right, bins, taps).float()
        nearest = torch.maximum(scores[:, 2:4], scores[:, 4:6])
        between = ops.between_columns(scores, fraction)
        parts = [*filtered, between, nearest, fraction, masses, _relief(centres).tanh()]
        return self.quantiser(ops.joined(parts))


def _relief(centres: Tensor) -> Tensor:
    """The best peak's slope across and down, its bend, and the second peak's offset from it."""
    best, second = centres[:, :1], centres[:, 1:]
    padded = F.pad(best, (1, 1, 1, 1), mode="replicate")
    across, down = padded[..., 1:-1, 2:] - best, padded[..., 2:, 1:-1] - best
    bend = F.avg_pool2d(padded, 3, 1) - best
    return torch.cat([across, down, bend * 4, (second - best) / 4], 1)


class ACVNetFast(StereoNetwork):
    config_type = Config
    channels = 1
    quantisable = True
    memory = (190, 0.5)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        width = config.aggregation[0]
        #: The first of two passes. It is trained on its own, and never changes here.
        self.guide: ACVNetFast | None = None
        if config.zoom > 1:
            self.guide = ACVNetFast(replace(config, zoom=1)).eval()
            self.guidance = Guidance(config.attention[0], width)
            config = replace(config, rows=0)  # the guide has looked along the rows
        self.features = Features(*config.features, config.zoom)
        self.attention = Attention(config)
        self.volume = SparseVolume(config)
        self.enter = Conv(SparseVolume.channels, width, 1)
        self.context = Conv(config.features[0], width, 1)
        self.joined = Quantiser()
        self.aggregate = nn.ModuleList([Conv(width, width), light_hourglass(config.aggregation)])
        self.rows = RowContext(width, config.rows, 8) if config.rows else nn.Identity()
        self.cost = Conv(width, 7, 1, head=True)
        self.enlarge = Enlarge(width, 4 // config.zoom)

    def train(self, mode: bool = True) -> "ACVNetFast":
        super().train(mode)
        if self.guide:
            self.guide.eval()
        return self

    def shift_confidence(self, logit: float) -> None:
        self.enlarge.confidence.conv.bias.data += logit

    def working_memory(self, height: int, width: int, max_disparity: int) -> float:
        zoom = self.config.zoom
        return super().working_memory(zoom * height, zoom * width, zoom * max_disparity)

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        _, _, h, w = shape(left)
        images, guess = torch.cat([left, right]), None
        if self.guide:
            first = self.guide.steps
            if torch.compiler.is_compiling():  # it fails on these steps when they have no gradient
                first = torch.compiler.disable(first)
            with torch.no_grad():
                guess = first(images, max_disparity)[0].cropped(h + -h % 16, w + -w % 16)
            max_disparity *= 2
        answer, parts = self.steps(images, max_disparity, guess)
        disparity, confidence = answer.disparity[..., :h, :w], answer.confidence_logit[..., :h, :w]
        if not self.training:
            return Prediction(disparity, confidence)
        zoom = self.config.zoom
        rough = F.interpolate(parts["peaks"][:, :1] / zoom, scale_factor=4 / zoom, mode="bilinear")
        stages = [(1.0, disparity), (0.5, rough[..., :h, :w])]
        return Prediction(disparity, confidence, stages, parts | {"zoom": zoom})

    def steps(
        self, images: Tensor, max_disparity: int, guess: Guess | None = None
    ) -> tuple[Guess, dict[str, Any]]:
        """One pass over the left and then the right views. Returns also what the losses read."""
        n = shape(images)[0] // 2
        quarter, levels, sixteenth = self.features(images)

        # 1. Multi-level adaptive patch matching.
        correlations = self.attention.match_patches(levels, max_disparity // 8)

        # 2. A 3D hourglass turns the correlations into attention: [N, D/8, H/4, W/4].
        hint = self.guidance.for_attention(guess) if guess else None
        coarse = self.attention(correlations, levels[-1][:n], sixteenth[:n], hint)
        attention = F.interpolate(coarse, scale_factor=2.0, mode="bilinear")

        # 3. Hypotheses where the attention peaks, and their filtered volume: [N, 32, H/4, W/4].
        bins = max_disparity // 4
        peaks, masses = ops.two_peaks(attention)
        centres, masses = (peaks.detach() * 2).clamp(0, bins - 2.01), masses.detach()
        x = self.enter(self.volume(quarter, centres, masses, bins)) + self.context(quarter[:n])
        if guess:
            hint, guessed = self.guidance.for_aggregation(guess, centres)
            x = x + hint

        # 4. Aggregation, a soft argmin around each peak, and the choice of one: [N, 1, H/4, W/4].
        mix, hourglass = self.aggregate
        x = hourglass(self.rows(mix(self.joined(x))))
        offsets, preference = ops.soft_argmin(self.cost(x).float())
        windows = 4 * centres.add(offsets, alpha=1.5)
        choice = preference + ((masses[:, 1:] + 1e-3) / masses[:, :1]).log()
        choices = [(windows[:, :1], windows[:, 1:], choice)]
        chosen = torch.where(choice > 0, windows[:, 1:], windows[:, :1])
        if guess:
            merged, trust = self.guidance.merge(x, chosen, guessed)
            choices.append((chosen, guessed, trust))
            chosen = merged / 2

        parts = {"attention": attention, "windows": windows, "choices": choices}
        if self.training:
            parts["peaks"] = peaks * 8
        return Guess(coarse, *self.enlarge(x, chosen)), parts
