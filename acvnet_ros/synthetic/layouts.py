"""Random arrangements of shapes: rooms, shelves, streets, and clutter in mid-air.

The world has x right, y down and z forward, in metres, with the left camera at its origin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acvnet_ros.synthetic import meshes as m

Array = np.ndarray


@dataclass(frozen=True)
class View:
    """The left camera, and the depth at which disparity reaches this scene's largest."""

    focal: float
    cx: float
    cy: float
    height: int
    width: int
    near: float

    def rays(self, rng: np.random.Generator, count: int) -> Array:
        """Directions with z = 1 through random pixels, in the image or just outside it."""
        x, y = (
            rng.uniform(-0.1, 1.15, count) * self.width,
            rng.uniform(-0.1, 1.1, count) * self.height,
        )
        return np.stack([(x - self.cx) / self.focal, (y - self.cy) / self.focal, np.ones(count)], 1)


class Layout:
    """Rows of instances.

    Each has a shape, a centre (3), a half size (3), turns about x, y and z, a kind of surface, and
    the number of the row whose material it has.
    """

    #: Kinds of surface. A `SHEER` one is in the labels, but not in the images.
    ANY, FLOOR, WALL, GLOSSY, LEAVES, PAINTED, SHEER = range(7)

    def __init__(self) -> None:
        self.rows: list[Array] = []

    def add(
        self,
        shapes: ArrayLike,
        centres: ArrayLike,
        halves: ArrayLike,
        turns: ArrayLike = 0,
        surface: int = ANY,
        alike: bool = False,
    ) -> None:
        """Instances that are `alike` share one material."""
        centres = np.atleast_2d(centres)
        rows = np.empty((len(centres), 12))
        rows[:, 11] = sum(map(len, self.rows)) + np.arange(len(rows)) * (not alike)
        rows[:, 0], rows[:, 1:4], rows[:, 4:7] = shapes, centres, halves
        rows[:, 7:10], rows[:, 10] = turns, surface
        self.rows.append(rows)


def log_uniform(
    rng: np.random.Generator, low: ArrayLike, high: ArrayLike, size: int | tuple[int, ...] = ()
) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _pick(rng: np.random.Generator, count: int, *shapes: Callable) -> NDArray[np.integer]:
    return np.array([m.SHAPES.index(shape) for shape in shapes])[
        rng.integers(len(shapes), size=count)
    ]


BOX = m.SHAPES.index(m.box)


def _scatter(layout: Layout, rng: np.random.Generator, view: View, far: float, count: int) -> None:
    """Objects in mid-air, spread evenly in disparity, some of them long and thin."""
    depth = 1 / rng.uniform(1 / far, 0.9 / view.near, count)
    pixels = log_uniform(rng, 10, 0.25 * view.width, count)[:, None] * log_uniform(
        rng, 0.5, 1.6, (count, 3)
    )
    shapes = rng.integers(len(m.SHAPES), size=count)
    thin = (shapes == m.SHAPES.index(m.pole)) | (rng.random(count) < 0.08)
    pixels[thin] = log_uniform(rng, (1, 30, 1), (8, 200, 8), (int(thin.sum()), 3))
    halves = pixels * depth[:, None] / view.focal
    turns = rng.uniform(-np.pi, np.pi, (count, 3)) * rng.choice([0.05, 1], (count, 1))
    layout.add(
        shapes,
        view.rays(rng, count) * (depth[:, None] + halves.mean(1, keepdims=True)),
        halves,
        turns,
    )


def _stand(
    layout: Layout,
    rng: np.random.Generator,
    view: View,
    floor: float,
    far: float,
    shapes: NDArray[np.integer],
    halves: Array,
    yaw: float,
    surface: int = Layout.ANY,
) -> Array:
    """Objects on the floor, mostly square to the walls. Returns their centres."""
    count = len(shapes)
    depth = log_uniform(rng, view.near, far, count) + halves[:, ::2].max(1)
    centres = view.rays(rng, count) * depth[:, None]
    centres[:, 1] = floor - halves[:, 1]
    turns = np.zeros((count, 3))
    turns[:, 1] = np.where(rng.random(count) < 0.6, yaw, rng.uniform(0, np.pi, count))
    layout.add(shapes, centres, halves, turns, surface)
    return centres


def along(yaw: float, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Array:
    """World positions of points given in a frame turned by `yaw`."""
    x, y, z = np.broadcast_arrays(x, y, z)
    return np.stack([x * np.cos(yaw) + z * np.sin(yaw), y, z * np.cos(yaw) - x * np.sin(yaw)], -1)


def clutter(rng: np.random.Generator, view: View, floor: float) -> Layout:
    layout = Layout()
    far = view.near * float(log_uniform(rng, 1.6, 12))
    shape = _pick(rng, 1, m.box, m.box, m.cloth)
    turn = rng.normal(0, 0.4, 3)
    halves = (far * 3, far * 3, far * 0.01 if shape == BOX else far * 0.5)
    layout.add(shape, view.rays(rng, 1) * far * 1.1, halves, turn, Layout.WALL)
    _scatter(layout, rng, view, far, int(log_uniform(rng, 6, 50)))
    return layout


def room(rng: np.random.Generator, view: View, floor: float) -> Layout:
    layout, yaw = Layout(), rng.uniform(-0.8, 0.8)
    far = view.near * float(log_uniform(rng, 1.8, 14))
    left, right = view.near * log_uniform(rng, 0.8, 5, 2)
    ceiling = floor * float(log_uniform(rng, 0.6, 4))
    layout.add(BOX, (0, floor + 1, 0), (far * 4, 1, far * 4), (0, yaw, 0), Layout.FLOOR)
    layout.add(BOX, (0, -ceiling - 1, 0), (far * 4, 1, far * 4), (0, yaw, 0), Layout.WALL)
    big = far * 4
    walls = along(yaw, [-left - 1, right + 1, 0], 0, [0, 0, far + 1])
    layout.add(BOX, walls, [(1, big, big), (1, big, big), (big, big, 1)], (0, yaw, 0), Layout.WALL)

    count = int(rng.integers(0, 12))  # pictures, shelves and pipes on the far wall
    halves = log_uniform(rng, (0.01, 0.01, 0.002), (0.3, 0.2, 0.08), (count, 3)) * far
    spots = along(yaw, rng.uniform(-left, right, count), rng.uniform(-ceiling, floor, count), far)
    layout.add(_pick(rng, count, m.box, m.box, m.furniture), spots, halves, (0, yaw, 0))

    count = int(log_uniform(rng, 4, 26))
    shapes = _pick(
        rng,
        count,
        m.box,
        m.box,
        m.box,
        m.furniture,
        m.furniture,
        m.furniture,
        m.vase,
        m.blob,
        m.cloth,
        m.fence,
        m.foliage,
        m.car,
    )
    halves = floor * log_uniform(rng, 0.1, 0.8, (count, 1)) * log_uniform(rng, 0.5, 1.6, (count, 3))
    _stand(layout, rng, view, floor, far, shapes, halves, yaw)
    count = int(rng.integers(0, 5))
    halves = floor * log_uniform(rng, (0.008, 0.3, 0.008), (0.12, 3, 0.12), (count, 3))
    _stand(layout, rng, view, floor, far, _pick(rng, count, m.pole, m.box), halves, yaw)
    _scatter(layout, rng, view, far, int(rng.integers(0, 7)))
    return layout


def shelves(rng: np.random.Generator, view: View, floor: float) -> Layout:
    """A wall, often blank, with boards and crowds of things just in front of it."""
    layout, yaw = Layout(), rng.normal(0, 0.35)
    wall = view.near * float(log_uniform(rng, 1.3, 4))
    middle = view.rays(rng, 8).mean(0) * wall
    across, down = 0.6 * wall / view.focal * np.array([view.width, view.height])
    pixel = wall / view.focal
    deep = wall * float(log_uniform(rng, 0.03, 0.16))

    def at(x: ArrayLike, y: ArrayLike, out: ArrayLike) -> Array:
        return middle + along(yaw, x, y, -np.asarray(out))

    paint = Layout.PAINTED if rng.random() < 0.7 else Layout.WALL
    layout.add(BOX, at(0, 0, -1), (wall * 6, wall * 6, 1), (0, yaw, 0), paint)
    if rng.random() < 0.4:  # a corner, or a sloping ceiling
        turn = (
            (0, yaw + rng.choice([-1, 1]) * rng.uniform(0.6, 1.4), 0)
            if rng.random() < 0.5
            else (rng.uniform(0.4, 1.3), yaw, rng.normal(0, 0.2))
        )
        layout.add(
            BOX,
            at(rng.uniform(-across, across), -rng.uniform(0.2, 1) * down, 0),
            (wall * 0.45, wall * 0.45, pixel),
            turn,
            paint,
        )
    for y in np.arange(-down, down, pixel * rng.uniform(55, 190)) + pixel * rng.uniform(0, 60):
        if rng.random() < 0.75:
            board = (across * rng.uniform(0.4, 2), pixel * rng.uniform(1.5, 7), deep)
            layout.add(
                BOX,
                at(rng.normal(0, across / 3), y, deep),
                board,
                (0, yaw, 0),
                rng.choice([Layout.ANY, Layout.PAINTED]),
            )
        count = int(rng.integers(0, 9))
        halves = pixel * log_uniform(rng, (4, 8, 4), (45, 45, 30), (count, 3))
        spots = at(
            rng.uniform(-across, across, count),
            y - halves[:, 1],
            deep * rng.uniform(0.3, 1.8, count),
        )
        shapes = _pick(
            rng, count, m.box, m.box, m.box, m.vase, m.vase, m.blob, m.furniture, m.fence, m.foliage
        )
        layout.add(shapes, spots, halves, (0, yaw + rng.normal(0, 0.3), 0))
    _scatter(layout, rng, view, wall, int(rng.choice([0, 2, 6])))
    return layout


def wires(layout: Layout, rng: np.random.Generator, view: View) -> None:
    """Add ropes, rails and legs, a few pixels thick, at any angle."""
    count = int(rng.integers(1, 7))
    depth = view.near * log_uniform(rng, 1.05, 3, (count, 1))
    thickness = log_uniform(rng, 1.2, 6, (count, 1))
    halves = (
        (thickness * (1, 0, 1) + log_uniform(rng, 40, 250, (count, 1)) * (0, 1, 0))
        * depth
        / view.focal
    )
    turns = rng.normal(0, (0.15, 0, 1.2), (count, 3)) * rng.choice([0.05, 1], (count, 1))
    layout.add(_pick(rng, count, m.pole), view.rays(rng, count) * depth, halves, turns)


def cabinet(layout: Layout, rng: np.random.Generator, view: View) -> None:
    """Add a large, blank box close by, whose depth only its edges show."""
    depth = view.near * float(log_uniform(rng, 1.1, 2))
    halves = view.width * log_uniform(rng, 0.1, 0.35, 3) * depth / view.focal
    centre = view.rays(rng, 1) * (depth + halves.mean())
    layout.add(BOX, centre, halves, rng.normal(0, 0.6, 3), Layout.PAINTED)


def street(rng: np.random.Generator, view: View, floor: float) -> Layout:
    layout, yaw = Layout(), rng.normal(0, rng.choice([0.05, 0.5]))
    far = view.near * 12
    layout.add(BOX, (0, floor + 1, 0), (600, 1, 600), (0, yaw, 0), Layout.FLOOR)
    for side in (-1, 1):
        kerb = rng.uniform(1.5, 7)
        layout.add(
            BOX,
            along(yaw, side * (kerb + 30), floor, 0),
            (30, rng.uniform(0.02, 0.2), 300),
            (0, yaw, 0),
            Layout.FLOOR,
        )

        count = rng.choice([0, 2, 7])  # buildings
        halves = rng.uniform((3, 2, 3), (6, 12, 9), (count, 3))
        spots = along(
            yaw,
            side * (kerb + rng.uniform(1.5, 6) + halves[:, 0] * 1.2),
            floor - halves[:, 1],
            np.arange(count) * 12 + rng.uniform(0, 15),
        )
        layout.add(BOX, spots, halves, (0, yaw, 0), Layout.WALL)

        count = rng.choice([0, 1, 3, 6])  # parked cars
        halves = rng.uniform((0.8, 0.65, 1.8), (1, 1.1, 2.6), (count, 3))
        spots = along(
            yaw,
            side * (kerb + 0.5),
            floor - halves[:, 1],
            view.near + 1 + np.arange(count) * 6 + rng.uniform(0, 5),
        )
        layout.add(
            _pick(rng, count, m.car),
            spots,
            halves,
            (0, yaw + rng.choice([0, 0, 1.2]), 0),
            Layout.GLOSSY,
        )

        count = rng.choice([0, 4, 14])  # trees and hedges
        halves = log_uniform(rng, 0.5, 4, (count, 1)) * rng.uniform(0.7, 1.4, (count, 3))
        lift = rng.choice([0.4, 1.8], count) * halves[:, 1]
        spots = along(
            yaw,
            side * (kerb + halves[:, 0] + rng.uniform(0, 5, count)),
            floor - lift,
            log_uniform(rng, view.near * 1.5, far, count),
        )
        layout.add(
            _pick(rng, count, m.foliage, m.foliage, m.foliage, m.blob, m.branches),
            spots,
            halves,
            (0, 0, 0),
            Layout.LEAVES,
        )
        layout.add(
            _pick(rng, count, m.pole), spots + np.outer(lift, (0, 0.5, 0)), halves * (0.07, 1, 0.07)
        )

    count = int(rng.integers(0, 4))
    _stand(
        layout,
        rng,
        view,
        floor,
        far / 2,
        _pick(rng, count, m.car),
        rng.uniform((0.8, 0.7, 1.8), (1.1, 1.4, 2.6), (count, 3)),
        yaw,
        Layout.GLOSSY,
    )
    count = int(rng.integers(0, 7))  # posts, some with signs
    halves = log_uniform(rng, 0.02, 0.15, (count, 1)) * (1, 0, 1) + log_uniform(
        rng, 0.4, 3, (count, 1)
    ) * (0, 1, 0)
    tops = _stand(
        layout, rng, view, floor, far / 2, _pick(rng, count, m.pole), halves, yaw
    ) - halves * (0, 1, 1)
    layout.add(_pick(rng, count // 2, m.cutout), tops[: count // 2], rng.uniform(0.2, 0.5))
    count = int(rng.integers(0, 6))
    _stand(
        layout,
        rng,
        view,
        floor,
        far / 2,
        _pick(rng, count, m.fence, m.blob, m.box, m.branches, m.vase),
        log_uniform(rng, 0.2, 1.5, (count, 3)),
        yaw,
    )
    if rng.random() < 0.8:  # the far side of town
        count = 6
        spots = view.rays(rng, count) * rng.uniform(0.8, 2, (count, 1)) * far
        spots[:, 1] = floor
        layout.add(
            _pick(rng, count, m.box, m.foliage, m.blob),
            spots,
            rng.uniform(0.1, 0.35, (count, 3)) * far,
            0,
            Layout.LEAVES,
        )
    return layout
