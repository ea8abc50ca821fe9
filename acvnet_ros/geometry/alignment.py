"""Checking a rig from its images alone: are the rows aligned, and is left on the left?"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acvnet_ros.geometry.images import Image, grey

_MIN_MATCHES = 25
#: Features are found at this width at most, then placed exactly at full size.
_SEARCH_WIDTH = 640


@dataclass(frozen=True)
class Alignment:
    #: Pixels by which the rows of the two views disagree: the mean size of a fitted shift,
    #: roll and zoom.
    vertical_error: float
    swapped: bool


def _detail(image: Image) -> Image:
    """The image without its exposure, which the two cameras need not share."""
    detail = cv2.subtract(image, cv2.blur(image, (15, 15)), dtype=cv2.CV_32F)
    return cv2.convertScaleAbs(
        cv2.divide(detail, cv2.blur(np.abs(detail), (15, 15)) + 2), alpha=35, beta=128
    )


def _matches(left: Image, right: Image) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Corresponding positions [N, 2], found in any direction and without the network."""
    shrink = min(1.0, _SEARCH_WIDTH / left.shape[1])
    left, right = _detail(left), _detail(right)
    orb = cv2.ORB.create(600, nlevels=1, edgeThreshold=16, fastThreshold=25)
    (here, described), (there, candidates) = (
        orb.detectAndCompute(
            cv2.resize(x, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), None
        )
        for x in (left, right)
    )
    nothing = np.empty((0, 2), np.float32)
    if min(len(here), len(there)) < _MIN_MATCHES:
        return nothing, nothing
    ranked = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(described, candidates, 2)
    distinct = [best for best, second in ranked if best.distance < 0.7 * second.distance]
    if not distinct:
        return nothing, nothing
    a = np.array([here[match.queryIdx].pt for match in distinct], np.float32) / np.float32(shrink)
    b = np.array([there[match.trainIdx].pt for match in distinct], np.float32) / np.float32(shrink)
    exact, found, _ = cv2.calcOpticalFlowPyrLK(
        left, right, a, b.copy(), winSize=(13, 13), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    kept = (found.ravel() > 0) & (np.abs(exact - b).max(1) < 2.5 / shrink)
    return a[kept], exact[kept]


def measure(left: Image, right: Image, cx_difference: float = 0) -> Alignment | None:
    """None if the images show too little to tell."""
    if min(left.shape[:2]) * min(1.0, _SEARCH_WIDTH / left.shape[1]) < 48:
        return None
    a, b = _matches(grey(left), grey(right))
    if len(a) < _MIN_MATCHES:
        return None
    disparity, rise = (a - b).T
    terms = np.c_[np.ones(len(a)), (a - a.mean(0)) / left.shape[1]]
    fitted = np.full(len(a), np.median(rise))
    for _ in range(8):  # least squares that listens less and less to false matches
        miss = np.abs(rise - fitted)
        weights = 1 / (1 + (miss / (2 * np.median(miss) + 0.1)) ** 2)
        fitted = terms @ np.linalg.lstsq(terms * weights[:, None], rise * weights, rcond=None)[0]
    disparity = disparity - cx_difference
    behind, ahead = (disparity < -1.5).sum(), (disparity > 1.5).sum()
    return Alignment(float(np.abs(fitted).mean()), bool(behind > max(3 * ahead, 0.2 * len(a))))
