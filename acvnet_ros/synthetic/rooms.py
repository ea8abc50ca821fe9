"""Rooms of boxes, ray-traced apart from the training renderer, for a camera on a robot."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.geometry.floor import Mount
from acvnet_ros.geometry.images import Image, Map

Span = tuple[float, float]
_NOISE = np.random.default_rng(11).standard_normal((512, 512)).astype(np.float32)
#: The brightness of faces that look along x, y and z.
_SHADES = np.array([0.92, 0.8, 1.0], np.float32)


@dataclass(frozen=True)
class Box:
    """Metres: x ahead of the left camera, y to its left, and z up from the floor."""

    x: Span
    y: Span
    z: Span
    brightness: float = 130
    #: Grey levels of its grain; 0 is blank.
    contrast: float = 14
    #: The side of its tiles in metres, and the share of the light that shadows take.
    tiles: float = 0
    shadows: float = 0
    #: Radians by which it rises from its near end, as a ramp does.
    slope: float = 0


@dataclass(frozen=True)
class Robot:
    width: int
    height: int
    focal: float
    baseline: float
    mount: Mount
    #: Metres along x from where the room's coordinates begin.
    travelled: float = 0

    @property
    def camera(self) -> StereoCamera:
        middle = (self.width - 1) / 2, (self.height - 1) / 2
        return StereoCamera(self.focal, self.focal, *middle, self.baseline)


@dataclass(frozen=True)
class Picture:
    left: Image
    right: Image
    #: Of the left view: metres along z, and the index of the box that each pixel shows, or -1.
    depth: Map
    boxes: np.ndarray


def _turn(box: Box) -> np.ndarray:
    """Into the box's own axes, about its near top edge."""
    cos, sin = math.cos(box.slope), math.sin(box.slope)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], np.float32)


def _window(box: Box, robot: Robot, origin: np.ndarray) -> tuple[slice, slice]:
    """The part of the doubled image that the box can cover."""
    corners = np.array(list(itertools.product(box.x, box.y, box.z))) - origin
    x, y, z = (corners @ robot.mount.levelling()).T
    if z.min() < 0.01 or box.slope:
        return slice(None), slice(None)
    rows, columns = (
        slice(max(int(at.min()) - 2, 0), max(int(at.max()) + 3, 0))
        for at in (2 * robot.focal * y / z + robot.height, 2 * robot.focal * x / z + robot.width)
    )
    return rows, columns


def _shade(box: Box, seed: int, spots: np.ndarray, faces: np.ndarray, blur: Map) -> Map:
    """`spots` [3, ...] lie on the box, and a pixel there is `blur` metres wide."""
    u, v = np.where(faces == 0, spots[2], spots[0]), np.where(faces == 1, spots[2], spots[1])

    def noise(metres: float) -> Map:
        at = (u / metres + 37 * seed % 512, v / metres + 91 * seed % 512)
        return cv2.remap(_NOISE, *at, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

    grey = np.full(u.shape, box.brightness, np.float32)
    for metres in (0.004, 0.012, 0.04, 0.12) if box.contrast else ():
        grey += box.contrast * noise(metres) * np.minimum(metres / blur, 1) ** 2
    if box.tiles:
        joints = (np.mod(u + 0.1, box.tiles) < 0.012) | (np.mod(v + 0.1, box.tiles) < 0.012)
        grey *= 1 - np.float32(0.5) * joints
    if box.shadows:
        grey *= 1 - box.shadows * np.clip(noise(0.6) * 20, 0, 1)
    return grey * _SHADES[faces]


def _view(
    boxes: Sequence[Box], robot: Robot, side: int, seed: int
) -> tuple[Image, Map, np.ndarray]:
    levelling = robot.mount.levelling()
    v, u = np.indices((2 * robot.height, 2 * robot.width), np.float32) + 0.5
    rays = np.stack([u - robot.width, v - robot.height, np.full_like(u, 2 * robot.focal)])
    rays = np.tensordot(levelling / (2 * robot.focal), rays, 1)
    origin = levelling[:, 0] * robot.baseline * side + np.array(
        [robot.travelled, 0, robot.mount.height], np.float32
    )
    depth, shown = np.full(u.shape, np.inf, np.float32), np.full(u.shape, -1, np.int16)
    image = np.full(u.shape, 220, np.float32)
    for index, box in enumerate(boxes):
        part, pivot = _window(box, robot, origin), np.array([box.x[0], 0, box.z[1]], np.float32)
        if not depth[part].size:
            continue
        start = (_turn(box) @ (origin - pivot) + pivot)[:, None, None]
        steps = np.tensordot(_turn(box), rays[:, part[0], part[1]], 1) + np.float32(1e-9)
        low, high = (
            (ends[:, None, None] - start) / steps
            for ends in np.array([box.x, box.y, box.z], np.float32).T
        )
        entries = np.minimum(low, high)
        enter = entries.max(0)
        hit = (enter <= np.maximum(low, high).min(0)) & (enter > 0) & (enter < depth[part])
        if hit.any():
            faces = (entries[1] == enter) + 2 * (entries[2] == enter) * (entries[1] != enter)
            reach = np.where(hit, enter, np.float32(1))
            slant = np.where(faces == 2, np.abs(steps[2]), 1).clip(0.05, 1) ** 0.5
            grey = _shade(
                box, index + seed, start + steps * reach, faces, reach / robot.focal / slant
            )
            for whole, values in ((image, grey), (depth, enter), (shown, index)):
                np.copyto(whole[part], values, where=hit)
    image = cv2.GaussianBlur(
        cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (3, 3), 0.5
    )
    image += np.random.default_rng([seed, side]).normal(0, 1.2, image.shape)
    return np.clip(image, 0, 255).astype(np.uint8), depth[::2, ::2].copy(), shown[::2, ::2].copy()


@functools.lru_cache(16)
def render(boxes: tuple[Box, ...], robot: Robot, seed: int = 0) -> Picture:
    left, depth, shown = _view(boxes, robot, 0, seed)
    return Picture(left, _view(boxes, robot, 1, seed)[0], depth, shown)
