"""Disparity from two rectified images."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from acvnet_ros import weights as weight_files
from acvnet_ros.errors import InputError
from acvnet_ros.geometry import images
from acvnet_ros.geometry.filters import Filter
from acvnet_ros.geometry.images import Map, Mask
from acvnet_ros.geometry.limits import MAX_RANGE, MIN_RANGE, MIN_SIDE
from acvnet_ros.runtime.backend import ladder
from acvnet_ros.runtime.engine import Engine


@dataclass(frozen=True)
class StereoResult:
    """Maps [H, W] of the left image."""

    disparity: Map  # pixels, dense: left column x matches right column x - disparity
    confidence: Map  # 0 to 1
    valid: Mask  # the pixels that are fit to publish


def _nothing() -> None:
    pass


class StereoMatcher:
    """Runs a stereo network on the fastest back end that works on the device.

    Args:
        model_variant: the network; `acvnet models` lists them. By default the one that `weights`
            holds, or else `fast`.
        max_disparity: the range searched, in pixels of the input.
        device: auto, cpu, cuda or cuda:N.
        weights: a weights file or loaded weights; the shipped ones by default.
        processing_scale: match at this share of the input's size. Results keep the input's size.
        threads: CPU threads for the network; 0 for all.
        filter: what decides `valid`.
        engine: another matcher's `engine`, to share its network, device and compiled sizes.

    The first call at each image size compiles the network. Calls from several threads take turns.
    """

    def __init__(
        self,
        model_variant: str | None = None,
        max_disparity: int = 192,
        device: str = "auto",
        weights: str | Path | weight_files.Weights | None = None,
        *,
        processing_scale: float = 1.0,
        threads: int = 0,
        filter: Filter = Filter(),  # noqa: B008
        engine: Engine | None = None,
    ) -> None:
        if (
            not isinstance(max_disparity, int | np.integer)
            or not MIN_RANGE <= max_disparity <= MAX_RANGE
        ):
            raise InputError(
                f"max_disparity is {max_disparity!r}, but must be a whole number from {MIN_RANGE} "
                f"to {MAX_RANGE}."
            )
        if not 0.1 <= processing_scale <= 1:
            raise InputError(f"processing_scale is {processing_scale}, but must be from 0.1 to 1.")
        if engine is None:
            steps = ladder(device, threads)
            if not isinstance(weights, weight_files.Weights):
                weights = weight_files.load(model_variant, weights)
            engine = Engine(weights, steps)
        self.engine, self.weights, self.max_disparity = engine, engine.weights, int(max_disparity)
        self.processing_scale, self.filter = processing_scale, filter

    @property
    def description(self) -> str:
        """The network, and the back end that is in use now."""
        return self.engine.description

    def __call__(
        self, left: np.ndarray, right: np.ndarray, *, when_free: Callable[[], object] = _nothing
    ) -> StereoResult:
        """Match two grey, BGR or BGRA images of one size.

        `when_free` is called as the network finishes: the filter then takes only one core.
        """
        left, right = images.checked_pair(left, right)
        height, width = left.shape[:2]
        across, down = (max(round(n * self.processing_scale), MIN_SIDE) for n in (width, height))
        if (across, down) == (width, height):
            return self.match(left, right, self.reach(width), when_free)

        shrink = across / width
        left, right = (images.shrunk(x, (across, down)) for x in (left, right))
        result = self.match(left, right, self.reach(width) * shrink, when_free)
        disparity, confidence, valid = (
            cv2.resize(x, (width, height), interpolation=cv2.INTER_LINEAR)
            for x in (result.disparity / shrink, result.confidence, result.valid * np.uint8(255))
        )
        return StereoResult(disparity, confidence, valid == 255)

    def reach(self, width: int) -> int:
        """The range searched in images of this width."""
        return self.max_disparity if self.weights.network.bounded else width

    def match(
        self,
        left: images.Image,
        right: images.Image,
        max_disparity: float,
        when_free: Callable[[], object] = _nothing,
    ) -> StereoResult:
        """Match checked images at their own size, over this range."""
        channels = self.weights.network.channels
        disparity, confidence = self.engine(
            images.planes(left, channels), images.planes(right, channels), max_disparity
        )
        when_free()
        return StereoResult(
            disparity, confidence, self.filter(disparity, confidence, max_disparity)
        )
