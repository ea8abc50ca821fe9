"""Images that come from files, and not from a camera."""

import numpy as np
import skimage.data

from acvnet_ros.geometry.camera import CameraInfo
from acvnet_ros.geometry.images import Image, Map

#: The calibration that scikit-image gives for its motorcycle pair.
MOTORCYCLE = (
    CameraInfo.pinhole(994.978, 311.193, 254.877, 0, (741, 500)),
    CameraInfo.pinhole(994.978, 311.193 + 31.086, 254.877, 0.193001, (741, 500)),
)


def motorcycle() -> tuple[Image, Image, Map]:
    """A Middlebury 2014 pair in BGR, and its true disparity, NaN where unknown."""
    left, right, truth = skimage.data.stereo_motorcycle()
    return (
        left[..., ::-1].copy(),
        right[..., ::-1].copy(),
        np.where(np.isfinite(truth), truth, np.nan),
    )


def ideal_infos(image: np.ndarray, focal: float | None = None) -> tuple[CameraInfo, CameraInfo]:
    """A centred pinhole pair for images without calibration. Its baseline is a placeholder."""
    height, width = image.shape[:2]
    left, right = (
        CameraInfo.pinhole(width if focal is None else focal, (width - 1) / 2, (height - 1) / 2, x)
        for x in (0, 0.1)
    )
    return left, right
