"""Calibration: one camera's, as CameraInfo states it, and a rectified pair's."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from acvnet_ros.errors import InputError
from acvnet_ros.geometry.images import Map

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_RECALIBRATE = "Calibrate the cameras as a stereo pair, or give calibration files."


@dataclass(frozen=True)
class CameraInfo:
    """The fields of sensor_msgs/CameraInfo, with matrices by rows. A size of 0 fits any image."""

    width: int
    height: int
    k: tuple[float, ...]
    p: tuple[float, ...]
    r: tuple[float, ...] = IDENTITY
    d: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"
    binning: tuple[int, int] = (1, 1)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height

    @classmethod
    def pinhole(
        cls, focal: float, cx: float, cy: float, x: float = 0, size: tuple[int, int] = (0, 0)
    ) -> "CameraInfo":
        """An ideal camera `x` metres to the right of the left one."""
        k = (focal, 0, cx, 0, focal, cy, 0, 0, 1)
        return cls(*size, k, (focal, 0, cx, -focal * x, 0, focal, cy, 0, 0, 0, 1, 0))

    @property
    def distorted(self) -> bool:
        """Whether raw images from this camera differ from rectified ones."""
        return (
            any(self.d)
            or self.distortion_model == "equidistant"
            or not np.allclose(self.r, IDENTITY, atol=1e-5)
        )

    def fitted(self, width: int, height: int, side: str) -> tuple["CameraInfo", list[str]]:
        """The same camera for images of this size, without binning or ROI, and any warning."""
        if not np.isfinite([*self.k, *self.p]).all():
            raise InputError(f"The {side} calibration holds NaN or infinity. {_RECALIBRATE}")
        if self.k[0] == 0 or self.p[0] == 0:
            raise InputError(
                f"The {side} camera is uncalibrated: its K or P is zero. {_RECALIBRATE}"
            )
        x, y, roi_width, roi_height = self.roi
        if self.width and (x + roi_width > self.width or y + roi_height > self.height):
            raise InputError(
                f"The {side} ROI {self.roi} lies outside its {self.width}x{self.height} sensor. "
                "Correct the ROI."
            )
        scale_x, scale_y = (1 / max(binning, 1) for binning in self.binning)
        stated = (roi_width or self.width) * scale_x, (roi_height or self.height) * scale_y
        warnings = []
        if any(stated) and (abs(stated[0] - width) >= 1 or abs(stated[1] - height) >= 1):
            sizes = (
                f"The {side} image is {width}x{height}, but its calibration is for "
                f"{stated[0]:.0f}x{stated[1]:.0f}"
            )
            if not all(stated) or abs(stated[1] * width / stated[0] - height) >= 1:
                halves = abs(2 * stated[0] * height - stated[1] * width) < 1
                remedy = (
                    "Set side_by_side to split such frames."
                    if halves
                    else "Calibrate at the image's size."
                )
                raise InputError(f"{sizes}, another shape. {remedy}")
            warnings.append(
                f"{sizes}. It is scaled to fit, which is right only if the image was resized, not "
                "cropped."
            )
            scale_x, scale_y = scale_x * width / stated[0], scale_y * height / stated[1]
        change = np.array([[scale_x, 0, -x * scale_x], [0, scale_y, -y * scale_y], [0, 0, 1]])
        k, p = (tuple((change @ np.reshape(m, (3, -1))).ravel().tolist()) for m in (self.k, self.p))
        fitted = dataclasses.replace(
            self, width=width, height=height, k=k, p=p, binning=(1, 1), roi=(0, 0, 0, 0)
        )
        return fitted, warnings


@dataclass(frozen=True)
class StereoCamera:
    """A rectified pair. Lengths are in pixels, and the baseline in metres.

    Points are in the left optical frame: x right, y down, z forward.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float
    #: The left principal point's column less the right one's: the disparity of infinity.
    cx_difference: float = 0.0
    #: What was unusual in the calibration that this came from.
    warnings: tuple[str, ...] = dataclasses.field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not (10 <= self.fx <= 1e5 and 0.25 <= self.fy / self.fx <= 4):
            raise InputError(
                f"The focal lengths are {self.fx:g} and {self.fy:g}, which no camera has in "
                f"pixels. {_RECALIBRATE}"
            )
        if not 0.001 <= self.baseline <= 5:
            raise InputError(
                f"The baseline is {self.baseline:g} m, outside 0.001 to 5 m. Check that the "
                "calibration is in metres, or set `baseline`."
            )
        if not math.isfinite(self.cx + self.cy + self.cx_difference):
            raise InputError(f"The principal point is not a finite number. {_RECALIBRATE}")

    @classmethod
    def from_infos(
        cls, left: CameraInfo, right: CameraInfo, width: int, height: int, baseline: float = 0
    ) -> "StereoCamera":
        """The pair for images of this size. A `baseline` other than 0 replaces the stated one."""
        (left, warnings), (right, more) = (
            left.fitted(width, height, "left"),
            right.fitted(width, height, "right"),
        )
        warnings = warnings or more
        fx, _, cx, _, _, fy, cy, *_ = left.p
        if (
            not np.allclose([fx, fy], [right.p[0], right.p[5]], 1e-3, 0)
            or abs(cy - right.p[6]) > 0.5
        ):
            raise InputError(
                f"The left and right P differ in focal length ({fx:.1f}, {right.p[0]:.1f}) or cy "
                f"({cy:.1f}, {right.p[6]:.1f}), so their rows do not line up. {_RECALIBRATE}"
            )
        if max(abs(cx), abs(cy)) > 3 * max(fx, width) or abs(cx - right.p[2]) > width / 2:
            raise InputError(
                f"The principal points ({cx:g} and {right.p[2]:g}, {cy:g}) are far outside the "
                f"image. {_RECALIBRATE}"
            )
        if not baseline:
            baseline = left.p[3] / fx - right.p[3] / right.p[0]
            if abs(left.p[7] - right.p[7]) > abs(baseline * fy):
                raise InputError(
                    "The calibration has one camera above the other. Turn the images so that "
                    "they are side by side."
                )
            if baseline == 0:
                raise InputError(
                    "The calibration states no baseline: Tx, P[3], is the same on both sides. Set "
                    "`baseline` in metres, or give calibration files."
                )
            if baseline < 0:
                warnings.append(
                    f"Tx has an unusual sign (left {left.p[3]:g}, right {right.p[3]:g}); the "
                    f"baseline is taken as {-baseline:.4f} m. Some drivers do this, but check "
                    "that the cameras are not swapped."
                )
        return cls(fx, fy, cx, cy, abs(baseline), cx - right.p[2], tuple(warnings))

    def depth(self, disparity: Map) -> Map:
        """Metres along z from a matcher's disparity; NaN at and beyond infinity."""
        shifted = disparity - np.float32(self.cx_difference)
        shifted[shifted <= 0] = np.nan
        return np.divide(self.fx * self.baseline, shifted, dtype=np.float32)

    def rays(self, height: int, width: int) -> tuple[Map, Map]:
        """x / z of each column [1, W], and y / z of each row [H, 1]."""
        across, down = (
            (np.arange(width) - self.cx) / self.fx,
            (np.arange(height) - self.cy) / self.fy,
        )
        return across.astype(np.float32)[None], down.astype(np.float32)[:, None]

    def points(self, depth: Map) -> Map:
        """[H, W, 3] metres, NaN where the depth is."""
        across, down = self.rays(*depth.shape)
        return np.stack([depth * across, depth * down, depth], 2)
