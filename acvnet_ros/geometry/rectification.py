"""Turning raw images into rectified ones."""

import cv2
import numpy as np

from acvnet_ros.errors import InputError
from acvnet_ros.geometry.camera import CameraInfo
from acvnet_ros.geometry.images import Image, Mask

#: The distortion models, and how many coefficients each may have.
MODELS = {"plumb_bob": (0, 4, 5, 8), "rational_polynomial": (5, 8, 12, 14), "equidistant": (4,)}


class Rectifier:
    """One camera's lookup table, for images of one size."""

    def __init__(self, info: CameraInfo, width: int, height: int, side: str) -> None:
        info, _ = info.fitted(width, height, side)
        model = info.distortion_model or "plumb_bob"
        if model not in MODELS:
            raise InputError(
                f"The {side} distortion model is '{model}'. Calibrate with one of: "
                f"{', '.join(MODELS)}."
            )
        d = np.array(info.d, float)
        if model == "equidistant" and not d[4:].any():  # some drivers send a fifth, zero
            d = d[:4]
        if len(d) not in MODELS[model] or not np.isfinite(d).all():
            raise InputError(
                f"The {side} distortion coefficients {info.d} do not fit '{model}'. Calibrate "
                "again."
            )
        k, r, p = np.reshape(info.k, (3, 3)), np.reshape(info.r, (3, 3)), np.reshape(info.p, (3, 4))
        if not np.allclose(r @ r.T, np.eye(3), atol=1e-2):
            raise InputError(
                f"The {side} rectification matrix R is no rotation. Calibrate the cameras as a "
                "stereo pair."
            )
        make = (
            cv2.fisheye.initUndistortRectifyMap
            if model == "equidistant"
            else cv2.initUndistortRectifyMap
        )
        x, y = make(k, d, r, p[:, :3].copy(), (width, height), cv2.CV_32FC1)
        self._tables = x, y
        #: The rectified pixels that show the scene. Beyond its range, a lens model folds back.
        self.covered: Mask = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
        self.covered &= (np.gradient(x, axis=1) > 0) & (np.gradient(y, axis=0) > 0)

    def __call__(self, image: Image) -> Image:
        return cv2.remap(image, *self._tables, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
