"""What navigation needs from a depth map: a thin cloud, a laser scan, and where it is blind."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.geometry.filters import in_steps, without_islands
from acvnet_ros.geometry.images import Map, Mask

MAX_POINTS = 20_000
#: About this many pixels of a depth map are used, evenly spaced.
_SAMPLES = 80_000
#: A patch of at most this many samples, set apart by more than this disparity, is a stray.
_STRAY_SAMPLES, _STRAY_STEP = 12, 2.0
#: An unmeasured patch of this share of the image's height may hide an obstacle.
_HOLE = 0.06


@dataclass(frozen=True)
class Mount:
    """The left camera over a level floor: metres, and radians as in REP 103 (pitch looks down)."""

    height: float
    pitch: float
    roll: float

    def levelling(self) -> NDArray[np.float32]:
        """Turns optical coordinates into x forward, y left, z up."""
        cp, sp, cr, sr = (
            math.cos(self.pitch),
            math.sin(self.pitch),
            math.cos(self.roll),
            math.sin(self.roll),
        )
        pitch, roll = (
            np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]]),
            np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]]),
        )
        return (pitch @ roll @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])).astype(np.float32)


@dataclass(frozen=True)
class Scan:
    angle_min: float
    angle_increment: float
    range_max: float
    #: Metres. NaN is unknown, and infinity is clear up to `range_max`.
    ranges: NDArray[np.float32]


def blind_share(valid: Mask) -> float:
    """The largest unmeasured patch, as a share of the lower half, where there is no sky."""
    lower = valid[len(valid) // 2 :].view(np.uint8) * np.uint8(255)
    blind = cv2.resize(lower, (64, 24), interpolation=cv2.INTER_AREA) < 64
    blind = cv2.morphologyEx(blind.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    areas = cv2.connectedComponentsWithStats(blind, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    return float(areas.max(initial=0) / blind.size)


def _thinned(points: np.ndarray, size: float) -> np.ndarray:
    """The centre of the points [3, N] in each voxel."""
    x, y, z = np.floor(points / np.float32(size)).astype(np.int64)
    _, voxel, counts = np.unique((x << 42) + (y << 21) + z, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(voxel, axis, len(counts)) for axis in points]) / counts


class Surroundings:
    """A depth map's points within `reach` metres, without strays."""

    def __init__(self, depth: Map, camera: StereoCamera, reach: float, voxel_size: float) -> None:
        stride = math.ceil(math.sqrt(depth.size / _SAMPLES))
        across, down = camera.rays(*depth.shape)
        self._depth = depth[::stride, ::stride]
        self._rays = np.stack(
            np.broadcast_arrays(across[:, ::stride], down[::stride], np.float32(1))
        )
        self._camera, self._reach, self._voxel_size, self._pitch = (
            camera,
            reach,
            voxel_size,
            stride / camera.fx,
        )

        distance = self._depth * np.sqrt((self._rays**2).sum(0))
        disparity = np.nan_to_num(np.float32(camera.fx * camera.baseline) / self._depth)
        solid = without_islands(in_steps(disparity), disparity > 0, _STRAY_SAMPLES, _STRAY_STEP)
        self._solid, self._far = solid & (distance < reach), solid & (distance >= reach)

    def cloud(self) -> Map:
        """At most MAX_POINTS points [N, 3].

        What lies beyond reach is drawn in along its ray to exactly that distance: a costmap
        clears only along rays to points, and marks only nearer ones.
        """
        far = np.zeros_like(self._far)
        step = max(1, round(0.02 / self._pitch))
        far[::step, ::step] = cv2.erode(self._far.view(np.uint8), np.ones((3, 3), np.uint8))[
            ::step, ::step
        ]
        rays = self._rays[:, far]
        shell = (rays * (self._reach / np.linalg.norm(rays, axis=0)))[
            :, :: 1 + 2 * int(far.sum()) // MAX_POINTS
        ]
        points, size = self._rays[:, self._solid] * self._depth[self._solid], self._voxel_size
        while (points := _thinned(points, size)).shape[1] + shell.shape[1] > MAX_POINTS:
            size *= 1.3
        return np.ascontiguousarray(np.concatenate([points, shell], 1).T, np.float32)

    def scan(self, mount: Mount, lowest: float, highest: float) -> Scan:
        """The nearest obstacle on each bearing, between two heights over the floor."""
        forward, left, up = np.tensordot(mount.levelling(), self._rays, 1)
        outward, bearing = np.hypot(forward, left), np.arctan2(left, forward)
        increment = max(math.radians(0.5), 2 * self._pitch)
        first = float(bearing.min())
        beam = np.rint((bearing - first) / increment).astype(np.intp)
        distance, height = self._depth * outward, mount.height + self._depth * up

        def nearest(values: Map, chosen: Mask) -> Map:
            least = np.full(beam.max() + 1, np.inf, np.float32)
            np.minimum.at(least, beam[chosen], values[chosen])
            return least

        # Half a pixel of disparity lifts the floor by this much.
        lift = mount.height * 0.5 * self._depth / (self._camera.fx * self._camera.baseline)
        ranges = nearest(distance, self._solid & (height > lowest + lift) & (height < highest))
        seen_beyond = np.isfinite(nearest(distance, self._far & (height < highest)))
        ranges[np.isinf(ranges) & ~seen_beyond] = np.nan

        # Something unmeasured may stand where a hole in the depth map meets the floor.
        tall = np.ones((2 * round(_HOLE * len(beam) / 2) + 1, 1), np.uint8)
        holes = cv2.morphologyEx(np.isnan(self._depth).view(np.uint8), cv2.MORPH_OPEN, tall).view(
            bool
        )
        floor = mount.height * outward / np.maximum(-up, 1e-6)
        hidden = nearest(floor, holes & (floor < self._reach))
        ranges[ranges > 1.15 * hidden + 0.1] = np.nan
        return Scan(first, increment, self._reach, ranges)
