"""What every network takes and returns."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from torch import Tensor, nn

from acvnet_ros.errors import InputError


@dataclass
class Prediction:
    """A network's answer. Maps are [N, 1, H, W] at the input's size, and disparities in pixels."""

    disparity: Tensor
    confidence_logit: Tensor | None = None
    #: In training: each supervised disparity map with its weight in the paper's loss.
    stages: list[tuple[float, Tensor]] = field(default_factory=list)
    #: In training: whatever else this network's losses read.
    internals: dict[str, Any] = field(default_factory=dict)


class StereoNetwork(nn.Module):
    """A network built from one frozen dataclass, which weight files store beside the tensors."""

    config_type: ClassVar[type]
    #: 1 for grey input, 3 for RGB.
    channels: ClassVar[int] = 3
    #: The searched range must be a multiple of this.
    range_step: ClassVar[int] = 32
    #: Whether disparities end at `max_disparity`.
    bounded: ClassVar[bool] = True
    #: Whether it is built to run in 8-bit integers.
    quantisable: ClassVar[bool] = False
    #: Peak working memory in float32, in bytes per pixel and per pixel times disparity.
    memory: ClassVar[tuple[float, float]]

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    def check_task(self) -> None:
        """Raises InputError if this network finds no disparities."""

    def searched(self, max_disparity: float) -> int:
        """The smallest range that this network can search and that holds `max_disparity`."""
        return math.ceil(max_disparity / self.range_step) * self.range_step

    def working_memory(self, height: int, width: int, max_disparity: int) -> float:
        """About how many bytes one pair needs."""
        return height * width * (self.memory[0] + self.memory[1] * max_disparity)

    def check_memory(self, height: int, width: int, max_disparity: int, free: int) -> None:
        if (needed := self.working_memory(height, width, max_disparity)) > free:
            raise InputError(
                f"This network needs about {needed / 1e9:.1f} GB at {width}x{height} with range "
                f"{max_disparity}, and {free / 1e9:.1f} GB are free. Lower processing_scale or "
                "max_disparity, or choose a smaller model_variant."
            )

    def forward(self, left: Tensor, right: Tensor, max_disparity: int) -> Prediction:
        """Match rectified images [N, channels, H, W] of any size, with values from 0 to 255."""
        raise NotImplementedError
