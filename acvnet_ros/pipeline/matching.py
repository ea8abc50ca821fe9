"""The matching stage: from rectified views to the disparities that may be published."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from acvnet_ros.errors import InputError
from acvnet_ros.formats import image_files
from acvnet_ros.geometry import bars, borders, images
from acvnet_ros.geometry.bars import Bar, Look
from acvnet_ros.geometry.filters import Filter
from acvnet_ros.geometry.images import Image, Map, Mask
from acvnet_ros.geometry.limits import MIN_SIDE
from acvnet_ros.pipeline.rig import Views
from acvnet_ros.pipeline.settings import Settings
from acvnet_ros.runtime.engine import Engine
from acvnet_ros.runtime.matcher import StereoMatcher, StereoResult

#: The search for what is too near: the width it runs at, its range there, and the least share
#: of the image that counts as an object.
_NEAR_WIDTH, _NEAR_RANGE, _NEAR_SHARE = 128, 96, 0.004
_BAR_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Measurement:
    """Maps [H, W] of the left image. Unlike a `StereoResult`, it knows the cameras."""

    #: fx * baseline / depth, whatever the principal points. It is dense.
    disparity: Map
    #: The same pixels as the matcher gave them: left column less right column.
    columns: Map
    confidence: Map
    valid: Mask
    #: Where a gap in `valid` may hide something, if not everywhere: not on a border or the robot.
    shown: Mask | None
    #: What is too near to measure, if anything.
    near: Mask | None
    #: The least and the greatest `disparity` that were searched.
    searched: tuple[float, float]
    #: Of the pixels that are `shown`.
    valid_share: float
    seconds: float
    #: The level bars that were measured apart from the network.
    bars: tuple[Look, ...] = ()

    def valid_from(self, least_disparity: float) -> Mask:
        return self.valid & (self.disparity >= least_disparity) if least_disparity else self.valid


def matcher_for(settings: Settings, engine: Engine | None = None) -> StereoMatcher:
    s = settings
    return StereoMatcher(
        s.model_variant,
        s.max_disparity,
        s.device,
        s.weights,
        processing_scale=s.processing_scale,
        threads=s.threads,
        filter=Filter(s.min_confidence, speckle_size=s.speckle_size, speckle_range=s.speckle_range),
        engine=engine,
    )


def _both(*masks: Mask | None) -> Mask | None:
    given = [mask for mask in masks if mask is not None]
    return None if not given else given[0] if len(given) == 1 else np.logical_and.reduce(given)


class Matching:
    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self._settings = settings
        self._scene = self._beside_robot = None
        if settings.mask:
            self._scene = image_files.read_mask(Path(settings.mask).expanduser())
            # The robot also hides from the right camera what lies to its left.
            shadow = np.ones((5, settings.max_disparity), np.uint8)
            self._beside_robot = cv2.erode(self._scene.view(np.uint8), shadow, anchor=(2, 2)).view(
                bool
            )
        self.matcher = matcher_for(settings, engine)
        #: Seeks what is too near, on a core that the filter and the bars leave idle.
        self._aside = ThreadPoolExecutor(1, "too_near")

    def check(self, left: Image) -> None:
        if self._scene is not None and self._scene.shape != left.shape[:2]:
            raise InputError(
                f"The mask {self._settings.mask} is {images.size_text(self._scene)}, but the left "
                f"image is {images.size_text(left)}. Paint it over a saved left image."
            )

    def __call__(self, views: Views, earlier: Sequence[Look] = ()) -> Measurement:
        """`earlier` are the last pair's `bars`."""
        camera, settings, began = views.camera, self._settings, time.perf_counter()
        start = settings.min_disparity or round(camera.cx_difference)
        lowest, reach = start - camera.cx_difference, self.matcher.reach(views.left.shape[1])
        pair = (
            views.greys if self.matcher.weights.network.channels == 1 else (views.left, views.right)
        )
        jobs: list[Future[Mask | None]] = []
        result = self._search(
            *pair,
            start,
            lambda: jobs.append(self._aside.submit(self._too_near, views, start + reach)),
        )
        columns = result.disparity + np.float32(start) if start else result.disparity
        found = bars.find(*views.greys, columns, result.valid, camera, earlier)
        self._paint(found, result, columns, start, reach)
        disparity = result.disparity + np.float32(lowest) if lowest else result.disparity
        framed, partnered = borders.inside(*views.greys, columns) or (None, None)
        near = jobs[0].result()
        seconds = time.perf_counter() - began

        valid = _both(
            result.valid,
            disparity > self.matcher.filter.min_disparity if lowest else None,
            views.covered,
            partnered,
            self._scene,
            None if near is None else ~near,
        )
        assert valid is not None
        shown = _both(views.covered, framed, self._beside_robot)
        scene = _both(views.covered, framed, self._scene)
        share = np.count_nonzero(valid) / (
            valid.size if scene is None else np.count_nonzero(scene) + 1
        )
        confidence = result.confidence if self._scene is None else result.confidence * self._scene
        searched = lowest, lowest + reach
        looks = tuple(bar.look for bar in found)
        return Measurement(
            disparity, columns, confidence, valid, shown, near, searched, share, seconds, looks
        )

    def _search(
        self, left: Image, right: Image, start: int, when_free: Callable[[], object]
    ) -> StereoResult:
        """Disparities beyond `start`, found by sliding the images apart by that much."""
        if not start:
            return self.matcher(left, right, when_free=when_free)
        width, before, after = left.shape[1], max(-start, 0), max(start, 0)
        wide = self.matcher(
            cv2.copyMakeBorder(left, 0, 0, before, after, cv2.BORDER_REPLICATE),
            cv2.copyMakeBorder(right, 0, 0, after, before, cv2.BORDER_REPLICATE),
            when_free=when_free,
        )
        ours = np.s_[:, before : before + width]
        disparity, confidence = wide.disparity[ours].copy(), wide.confidence[ours].copy()
        valid = wide.valid[ours]
        partner = np.arange(-start, width - start, dtype=np.float32) - disparity
        return StereoResult(disparity, confidence, valid & (partner >= 0) & (partner < width))

    def _paint(
        self, found: list[Bar], result: StereoResult, columns: Map, start: int, reach: int
    ) -> None:
        for bar in found:
            # The network's own answer is finer, where it has one.
            at, beyond = (bar.rows, bar.columns), bar.disparity - start
            wrong = ~result.valid[at] | (result.disparity[at] < 0.85 * beyond)
            at, beyond = (bar.rows[wrong], bar.columns[wrong]), beyond[wrong]
            result.disparity[at], columns[at] = beyond, beyond + start
            result.confidence[at] = _BAR_CONFIDENCE
            result.valid[at] = (beyond < reach) & (self._settings.min_confidence <= _BAR_CONFIDENCE)

    def _too_near(self, views: Views, limit: int) -> Mask | None:
        """Where disparity exceeds `limit`, from a thumbnail searched over most of its width."""
        height, width = views.left.shape[:2]
        shrink = _NEAR_WIDTH / width
        if shrink > 1 or limit * shrink >= _NEAR_RANGE - 4:
            return None
        size = _NEAR_WIDTH, max(round(height * shrink), MIN_SIDE)
        left, right = (images.shrunk(x, size) for x in views.greys)
        small = self.matcher.match(left, right, _NEAR_RANGE)
        near = small.valid & (small.confidence > 0.7) & (small.disparity > (limit - 2) * shrink)
        if self._scene is not None:
            scene = cv2.resize(self._scene.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            near &= cv2.erode(scene, np.ones((7, 7), np.uint8)).view(bool)
        if near.mean() < _NEAR_SHARE:
            return None
        grown = cv2.dilate(near.view(np.uint8), np.ones((5, 5), np.uint8))
        return cv2.resize(grown, (width, height), interpolation=cv2.INTER_NEAREST).view(bool)
