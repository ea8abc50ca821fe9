"""Scenes of known geometry, ray-traced apart from the training renderer."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from acvnet_ros.geometry.camera import CameraInfo

WIDTH, HEIGHT, FOCAL, BASELINE = 640, 480, 500.0, 0.1
_NOISE = np.random.default_rng(7).standard_normal((512, 512)).astype(np.float32)


@dataclass(frozen=True)
class Box:
    """Between two corners, in metres: x right, y down and z forward from the level left camera."""

    low: tuple
    high: tuple
    brightness: float = 130
    contrast: float = 22


def panel(z, x=(-50, 50), y=(-50, 50), **look):
    return Box((x[0], y[0], z), (x[1], y[1], z + 0.001), **look)


def floor(height):
    return Box((-50, height, -1), (50, height + 1, 50), brightness=110)


def infos(baseline=BASELINE, cx_right=WIDTH / 2):
    size = WIDTH, HEIGHT
    return (
        CameraInfo.pinhole(FOCAL, WIDTH / 2, HEIGHT / 2, 0, size),
        CameraInfo.pinhole(FOCAL, cx_right, HEIGHT / 2, baseline, size),
    )


def turn(pitch, roll):
    """From the camera's optical frame to the level one."""
    return (
        cv2.Rodrigues(np.array([-pitch, 0, 0.0]))[0]
        @ cv2.Rodrigues(np.array([0, 0, roll + 0.0]))[0]
    )


def _view(boxes, position, cx, rotation, seed):
    v, u = (np.mgrid[: 2 * HEIGHT, : 2 * WIDTH].astype(np.float32) - 0.5) / 2
    rays = np.stack([(u - cx) / FOCAL, (v - HEIGHT / 2) / FOCAL, np.ones_like(u)])
    rays = np.tensordot(rotation.astype(np.float32), rays, 1) + np.float32(1e-9)
    origin = (rotation @ [position, 0, 0]).astype(np.float32)[:, None, None]
    depth, image = np.full(u.shape, np.inf, np.float32), np.full(u.shape, 200, np.float32)
    for index, box in enumerate(boxes):
        ends = [
            (np.float32(corner)[:, None, None] - origin) / rays for corner in (box.low, box.high)
        ]
        enter, leave = np.minimum(*ends).max(0), np.maximum(*ends).min(0)
        hit = (enter <= leave) & (enter > 0) & (enter < depth)
        x, y, z = origin + rays * np.where(hit, enter, 0)
        scale = np.float32(200 / max(box.low[2], 2 if box.low[2] < 0 else 0.1))
        layers = (
            cv2.remap(
                _NOISE,
                (x + 0.3 * z) * scale / k + 50 * index,
                (y + 0.4 * z) * scale / k,
                cv2.INTER_LINEAR,
                None,
                cv2.BORDER_WRAP,
            )
            for k in (1, 3, 9)
        )
        image[hit], depth[hit] = (box.brightness + box.contrast * sum(layers))[hit], enter[hit]
    image = cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    image += np.random.default_rng(seed).normal(0, 1, image.shape)
    return np.clip(image, 0, 255).astype(np.uint8), depth[::2, ::2]


@functools.cache
def render(*boxes, pitch=0.0, roll=0.0, cx_right=WIDTH / 2):
    """The left and right grey images, and the left one's true depth."""
    left, depth = _view(boxes, 0, WIDTH / 2, turn(pitch, roll), 1)
    return left, _view(boxes, BASELINE, cx_right, turn(pitch, roll), 2)[0], depth


def box_and_wall(wall=2.0, **options):
    """A box at 1 m, which fills BOX, before a wall, which fills WALL."""
    return render(panel(wall), panel(1, (-0.15, 0.15), (-0.15, 0.15), brightness=160), **options)


BOX, WALL = np.s_[180:300, 260:380], np.s_[40:440, 420:620]


def assert_box_and_wall(depth, wall=2.0, within=0.02):
    """Nearly all pixels of both surfaces have a depth, and nearly all of those are within 2 %."""
    for region, distance in ((BOX, 1.0), (WALL, wall)):
        patch = depth[region]
        found = patch[np.isfinite(patch)]
        assert found.size > 0.95 * patch.size
        assert np.percentile(np.abs(found / distance - 1), 99) < within
