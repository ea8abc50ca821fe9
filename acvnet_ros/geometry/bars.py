"""Measuring plain level bars by their ends.

Along its length such a bar holds no disparity, so a network takes it for a stripe on the
background, or doubts it. Its ends show how far it is, unless they are where something hides it.
As a robot drives up to it, the ends leave the view. From then on it is followed by its thickness.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.geometry.images import Image, Map, Mask

#: Bars are sought on every second row and fourth column.
_DOWN, _ACROSS = 2, 4
#: Grey levels: by which a bar stands out, and by which it may vary along its length.
_CONTRAST, _PLAIN = 12, 7
#: Metres. A bar may end at a post this wide; anything wider may be hiding the rest of a stripe.
_POST = 0.16
_MOST = 8


@dataclass(frozen=True)
class Look:
    """What the next pair knows a bar by: its middle row, grey level and thickness in pixels."""

    row: float
    level: float
    thickness: float
    #: fx * baseline / depth per pixel of thickness, from when its ends were last seen.
    ratio: float

    def is_like(self, row: float, level: float, thickness: float, height: int) -> bool:
        return (
            abs(row - self.row) < 0.05 * height + 2 * thickness
            and abs(level - self.level) < 0.2 * level + _PLAIN
            and 0.7 < thickness / self.thickness < 1.5
        )


@dataclass(frozen=True)
class Bar:
    """Pixels of the left image, and their difference of columns."""

    rows: np.ndarray
    columns: np.ndarray
    disparity: Map
    look: Look


@dataclass(frozen=True)
class _Stripe:
    """A long, plain, thin band of the left image."""

    column: int
    row: float
    slope: float
    half_height: int

    def line(self, height: int, width: int) -> np.ndarray:
        """Its row in each column."""
        rows = self.slope * (np.arange(width) - self.column) + (self.row + 0.5)
        return rows.astype(int).clip(1, height - 2)


def _stripes(left: Image) -> Iterator[_Stripe]:
    height, width = left.shape
    small = cv2.resize(left, (width // _ACROSS, height // _DOWN), interpolation=cv2.INTER_LINEAR)
    tall, smooth = np.ones((height // 32 * 2 + 1, 1), np.uint8), cv2.blur(small, (3, 1))
    lighter = cv2.subtract(smooth, cv2.dilate(cv2.erode(smooth, tall), tall))
    darker = cv2.subtract(cv2.erode(cv2.dilate(smooth, tall), tall), smooth)
    plain = cv2.absdiff(small[:, 2:], small[:, :-2]) < _PLAIN
    found = plain & (cv2.max(lighter, darker)[:, 1:-1] > _CONTRAST)
    long = np.ones((1, max(width // 90, 4) * 2 + 1), np.uint8)
    cores = cv2.erode(found.view(np.uint8), long)
    outlines = cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    for outline in sorted(outlines, key=len, reverse=True)[:_MOST]:
        x, y, w, h = cv2.boundingRect(outline)
        if w > max(h, 4) and h > 1:
            dx, dy, _, row = cv2.fitLine(outline, cv2.DIST_L2, 0, 0.01, 0.01).ravel().tolist()
            thickness = cv2.countNonZero(cores[y : y + h, x : x + w]) / w * _DOWN
            column, row = (x + 1 + w // 2) * _ACROSS, (row + 0.5) * _DOWN - 0.5
            yield _Stripe(column, row, dy / dx * _DOWN / _ACROSS, int(thickness / 2 + 1))


def _run(profile: np.ndarray, middle: int) -> tuple[int, int]:
    """The first and the next column of the even run about `middle`."""
    off = np.flatnonzero(np.abs(profile - profile[middle]) > _PLAIN + 0.03 * profile[middle])
    at = int(off.searchsorted(middle))
    return int(off[at - 1]) + 1 if at else 0, int(off[at]) if at < len(off) else len(profile)


def _extent(profile: np.ndarray, middle: int) -> tuple[int, int] | None:
    """That run, if both its ends are in view and sharp."""
    first, after = _run(profile, middle)
    if first == 0 or after == len(profile):
        return None
    away = np.abs(profile - profile[middle])
    sharp = (
        min(away[max(first - 6, 0) : first].max(), away[after : after + 6].max()) > _CONTRAST + 4
    )
    return (first, after) if sharp else None


def _along(image: Image, line: np.ndarray) -> np.ndarray:
    """The mean of three rows about `line`, which holds each column's row."""
    width = image.shape[1]
    index = line * width + np.arange(width) + np.array([[-width], [0], [width]])
    return image.take(index).sum(0, np.float32) / 3


def _thickness(left: Image, stripe: _Stripe, line: np.ndarray, columns: np.ndarray) -> float:
    """In pixels and their fractions: each row counts by how nearly it has the stripe's shade."""
    reach, columns = stripe.half_height + 4, columns[:: max(len(columns) // 48, 1)]
    rows = (line[columns] + np.arange(-reach, reach + 1)[:, None]).clip(0, len(left) - 1)
    profile = left[rows, columns].mean(1)
    away = np.abs(profile - profile[reach])
    outside = np.where(np.arange(len(away)) < reach, away[0], away[-1])
    return max(float((1 - away / np.maximum(outside, 1)).clip(0, 1).sum()), 1.0)


def _own_pixels(
    left: Image, stripe: _Stripe, line: np.ndarray, columns: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    half = stripe.half_height + 1
    rows = (line[columns] + np.arange(-half, half + 1)[:, None]).clip(0, len(left) - 1)
    own = np.abs(left[rows, columns] - np.float32(level)) < 2 * _PLAIN
    return rows[own], np.broadcast_to(columns, rows.shape)[own]


def _followed(
    left: Image, camera: StereoCamera, stripe: _Stripe, earlier: Sequence[Look]
) -> Bar | None:
    """A stripe that runs out of the image, if it looks like one of the last pair's bars."""
    height, width = left.shape
    line = stripe.line(height, width)
    ours = _along(left, line)
    level = float(ours[stripe.column])
    first, after = _run(ours, stripe.column)
    if first > 0.3 * width and after < width - 8:  # the right view loses a left end sooner
        return None
    thickness = _thickness(left, stripe, line, np.arange(first, after))
    alike = [look for look in earlier if look.is_like(stripe.row, level, thickness, height)]
    if not alike:
        return None
    ratio = min(alike, key=lambda look: abs(look.row - stripe.row)).ratio
    rows, columns = _own_pixels(left, stripe, line, np.arange(first, after), level)
    gaps = np.full(len(rows), ratio * thickness + camera.cx_difference, np.float32)
    return Bar(rows, columns, gaps, Look(stripe.row, level, thickness, ratio))


def _measured(
    left: Image, right: Image, disparity: Map, valid: Mask, camera: StereoCamera, stripe: _Stripe
) -> Bar | None:
    height, width = left.shape
    line = stripe.line(height, width)
    ours = _along(left, line)
    if not (ends := _extent(ours, stripe.column)):
        return None
    above, below = (
        min(max(line[stripe.column] + k * (stripe.half_height + 6), 0), height - 1) for k in (-1, 1)
    )
    behind = float(min(disparity[above, stripe.column], disparity[below, stripe.column]))
    theirs, level = _along(right, line), float(ours[stripe.column])
    # Whatever its disparity, the right image has the bar where the background's puts its start.
    inside = min(max(ends[0] + (ends[1] - ends[0]) // 8 - int(behind), 0), width - 1)
    if (
        not (others := _extent(theirs, inside))
        or abs(theirs[inside] - level) > 0.3 * level + _CONTRAST
    ):
        return None
    gaps = np.subtract(ends, others)
    gap, beyond = gaps.mean() - camera.cx_difference, behind - camera.cx_difference
    if gap < 1.15 * beyond + 4 or abs(gaps[0] - gaps[1]) > 2 + 0.06 * gap:
        return None

    # Past an end and any post, the background must show, and the stripe must not go on.
    post, open_ends = int(gap * _POST / camera.baseline) + 16, 0
    for past in (
        np.arange(ends[0] - post - int(gap - beyond), ends[0]),
        np.arange(ends[1], ends[1] + post),
    ):
        seen = past[(past >= 0) & (past < width)]
        at = line[seen], seen
        far = seen[valid[at] & (disparity[at] - camera.cx_difference < 0.85 * gap)]
        if len(far) >= 4 and np.abs(ours[far] - level).mean() < _CONTRAST:
            return None
        open_ends += 1 if len(far) >= 4 else -(len(seen) == len(past))
    if open_ends < 1:
        return None
    thickness = _thickness(left, stripe, line, np.arange(*ends))
    rows, columns = _own_pixels(left, stripe, line, np.arange(*ends), level)
    look = Look(stripe.row, level, thickness, gap / thickness)
    return Bar(rows, columns, np.interp(columns, ends, gaps).astype(np.float32), look)


def find(
    left: Image,
    right: Image,
    disparity: Map,
    valid: Mask,
    camera: StereoCamera,
    earlier: Sequence[Look] = (),
) -> list[Bar]:
    """The bars that lie well before what surrounds them in `disparity`, a difference of columns.

    `earlier` are the looks of the last pair's bars.
    """
    found = []
    for stripe in _stripes(left):
        bar = _measured(left, right, disparity, valid, camera, stripe)
        if bar is None and earlier:
            bar = _followed(left, camera, stripe, earlier)
        found += [bar] if bar else []
    return found
