"""Things that a matcher takes for marks on the background: level bars, fences and mesh.

A plain level edge holds no disparity, and fine repetition holds too many.
"""

import numpy as np

from acvnet_ros.synthetic import meshes
from acvnet_ros.synthetic.layouts import BOX, Layout, View, along, log_uniform

_ROD = meshes.SHAPES.index(meshes.rod)
#: Pixels between wires under which a mesh is labelled as a wall. No robot fits through its gaps.
_SOLID_MESH = 20


def _look(rng: np.random.Generator) -> int:
    return Layout.PAINTED if rng.random() < 0.7 else Layout.ANY


def bars(layout: Layout, rng: np.random.Generator, view: View, floor: float) -> None:
    """Add a rail, a ladder, shelves or a table top, with ends that are in view or not."""
    depth = view.near * float(log_uniform(rng, 0.95, 2.1))
    pixel = depth / view.focal
    yaw = rng.normal(0, rng.choice([0.005, 0.08, 0.5], p=[0.5, 0.25, 0.25]))
    column = view.width * rng.normal(0.55, 0.12) - view.cx
    row = view.height * rng.uniform(0.05, 0.95) - view.cy
    middle = np.array([column * pixel, min(row * pixel, floor - 4 * pixel), depth])
    length = view.width * pixel * rng.choice([rng.uniform(0.12, 0.45), 2], p=[0.78, 0.22])
    thickness = pixel * float(log_uniform(rng, 1, 16))
    deep = thickness if rng.random() < 0.7 else depth * rng.uniform(0.03, 0.2)
    count = int(rng.choice([1, 1, 1, 2, 3, 6]))
    heights = np.arange(count) * -max(thickness * 4, pixel * float(log_uniform(rng, 14, 90)))
    shape = _ROD if deep == thickness and rng.random() < 0.4 else BOX
    centres = middle + along(yaw, 0, heights, deep)
    layout.add(shape, centres, (length, thickness, deep), (0, yaw, 0), _look(rng), alike=True)

    if rng.random() < 0.65:  # posts or legs
        width = pixel * float(log_uniform(rng, 2, 14))
        top = middle[1] + heights[-1] - pixel * rng.choice([0, rng.uniform(0, 100)])
        spots = length * np.linspace(-1, 1, rng.choice([2, 2, 2, 3, 5]))
        behind = rng.choice([width, 2 * deep + width])
        centres = middle * (1, 0, 1) + along(yaw, spots, (top + floor) / 2, behind)
        halves = (width, (floor - top) / 2, width)
        surface = rng.choice([Layout.ANY, Layout.PAINTED])
        layout.add(BOX, centres, halves, (0, yaw, 0), surface, alike=True)


def fence(layout: Layout, rng: np.random.Generator, view: View, floor: float) -> None:
    """Add upright slats, a radiator, a grid or a diagonal mesh."""
    depth = view.near * float(log_uniform(rng, 1.0, 2.3))
    pixel, yaw = depth / view.focal, rng.normal(0, rng.choice([0.01, 0.6]))
    kind = rng.choice(["slats", "radiator", "grid", "mesh"], p=[0.38, 0.12, 0.3, 0.2])
    wires = kind in ("grid", "mesh")
    period = pixel * float(log_uniform(rng, *(5, 40) if wires else (7, 60)))
    length = view.width * pixel * rng.choice([rng.uniform(0.1, 0.45), 0.9])
    tall = view.height * pixel * rng.uniform(0.12, 0.5)
    middle = view.rays(rng, 4).mean(0) * depth
    middle[1] = min(middle[1], floor - tall)
    if floor - middle[1] < 3 * tall:
        middle[1] = floor - tall
    fill = rng.uniform(0.05, 0.16) if wires else rng.uniform(0.12, 0.7)
    half = max(period * fill / 2, 0.4 * pixel)
    across, down = np.arange(-length, length, period), np.arange(-tall, tall, period)

    # Each part: x and y in the fence's plane, half its width and height, and its lean.
    parts: list[tuple] = [(across, 0, half, tall, 0)]
    if kind == "mesh":
        parts = [(across, 0, half, tall * 2**0.5, side * np.pi / 4) for side in (-1, 1)]
    elif kind == "grid":
        parts.append((0, down, length, half, 0))
    if rng.random() < 0.6:
        ends = np.array([-1, 1]) * tall * rng.uniform(0.7, 1)
        parts.append((0, ends, length, pixel * rng.uniform(1, 6), 0))
    x, y, wide, high, lean = np.hstack([np.broadcast_arrays(*part) for part in parts])
    deep = half * (rng.uniform(1, 6) if kind == "radiator" else rng.uniform(0.2, 1))
    halves = np.stack(np.broadcast_arrays(wide, high, deep), 1)
    turns = np.stack(np.broadcast_arrays(0, yaw, lean), 1)
    layout.add(BOX, middle + along(yaw, x, y, 0), halves, turns, _look(rng), alike=True)
    if wires and period < _SOLID_MESH * pixel:
        layout.add(BOX, middle, (length, tall, 0.1 * pixel), (0, yaw, 0), Layout.SHEER)
        spots = along(yaw, length * np.linspace(-1, 1, rng.integers(2, 6)), 0, 0)
        post = pixel * rng.uniform(1.5, 5)
        layout.add(BOX, middle + spots, (post, tall, post), (0, yaw, 0), _look(rng), alike=True)
    if kind == "radiator":
        behind = middle + along(yaw, 0, 0, deep + pixel)
        layout.add(BOX, behind, (length, tall, pixel), (0, yaw, 0), Layout.PAINTED)


def door(layout: Layout, rng: np.random.Generator, view: View, floor: float) -> None:
    """Add a blank panel that stands on the floor, and may fill the view."""
    depth = view.near * float(log_uniform(rng, 1.05, 3))
    width = view.width * float(log_uniform(rng, 0.12, 0.9)) * depth / view.focal
    tall = floor * float(log_uniform(rng, 0.6, 3))
    centre = view.rays(rng, 3).mean(0) * depth
    centre[1] = floor - tall
    turn = (0, rng.normal(0, rng.choice([0.02, 0.5])), 0)
    layout.add(BOX, centre, (width, tall, 0.01 * depth), turn, Layout.PAINTED)


def tiles(layout: Layout, rng: np.random.Generator, view: View, floor: float) -> None:
    """Add a floor with joints or painted lines, which look like level bars and are harmless."""
    yaw, reach = rng.normal(0, rng.choice([0.003, 0.05, 0.6], p=[0.5, 0.25, 0.25])), 30 * floor
    top, film = floor * 0.998, floor * 0.0005
    surface = Layout.ANY if rng.random() < 0.5 else Layout.PAINTED
    layout.add(BOX, (0, top + film, 0), (reach, film, reach), (0, yaw, 0), surface)

    period = floor * float(log_uniform(rng, 0.25, 2))
    half = period * float(log_uniform(rng, 0.006, 0.1 if rng.random() < 0.2 else 0.03))
    spots = np.arange(-reach, reach, period) + rng.uniform(0, period)
    # Each part: x and z on the floor, and half its width and length.
    parts: list[tuple] = [(0, spots[spots > -reach / 4], reach, half)]
    if rng.random() < 0.75:
        parts.append((spots * rng.choice([1, 1, 2]), 0, half, reach))
    x, z, wide, long = np.hstack([np.broadcast_arrays(*part) for part in parts])
    halves = np.stack(np.broadcast_arrays(wide, film, long), 1)
    layout.add(BOX, along(yaw, x, top, z), halves, (0, yaw, 0), Layout.PAINTED, alike=True)
