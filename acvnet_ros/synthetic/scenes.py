"""Random 3D scenes, rendered as stereo pairs with exact disparity and occlusion."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acvnet_ros.synthetic import defects, hazards, layouts, meshes, textures
from acvnet_ros.synthetic import raster as r
from acvnet_ros.synthetic.layouts import Layout, View, log_uniform
from acvnet_ros.synthetic.sample import Sample

Floats = NDArray[np.float32]

#: The share of scenes that have each. More of them would cost accuracy on ordinary scenes.
_EXTRAS = {hazards.bars: 0.25, hazards.fence: 0.13, hazards.door: 0.06, hazards.tiles: 0.1}


def _rotations(turns: NDArray[np.floating]) -> NDArray[np.floating]:
    """Matrices [N, 3, 3] that turn about y, then x, then z."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(turns.T), np.sin(turns.T)
    rows = [
        [cz * cy - sz * sx * sy, -sz * cx, cz * sy + sz * sx * cy],
        [sz * cy + cz * sx * sy, cz * cx, sz * sy - cz * sx * cy],
        [-cx * sy, sx, cx * cy],
    ]
    return np.array(rows).transpose(2, 0, 1)


def _materials(rng: np.random.Generator, rows: NDArray[np.floating], view: View) -> Floats:
    count, surface = len(rows), rows[:, 10]
    backdrop = (surface == Layout.FLOOR) | (surface == Layout.WALL)
    depth = np.where(backdrop, view.near * 2.5, np.maximum(rows[:, 3], view.near))
    texels = view.focal / depth  # per metre, at one texel to the pixel
    plain = rng.random(count) < rng.choice([0.05, 0.2, 0.55]) + 0.12 * (surface == Layout.WALL)
    plain &= surface != Layout.LEAVES

    out = np.zeros((count, r.MATERIAL_COLUMNS), np.float32)
    out[:, r.BASE] = rng.integers(textures.COUNT, size=count)
    out[:, r.BASE_SCALE] = texels * log_uniform(rng, 0.3, 2.2, count)
    out[:, r.BASE_CONTRAST] = np.where(
        plain, log_uniform(rng, 0.01, 0.15, count), rng.uniform(0.25, 1, count)
    )
    out[:, r.DETAIL] = rng.integers(textures.NOISES, size=count)
    out[:, r.DETAIL_SCALE] = texels * log_uniform(rng, 0.45, 2, count)
    out[:, r.DETAIL_CONTRAST] = log_uniform(rng, 0.06, 0.8, count) * np.where(plain, 0.2, 1)
    out[:, r.TURN] = rng.normal(0, 0.6, count) * (rng.random(count) < 0.3)
    out[:, r.ALBEDO] = log_uniform(rng, 0.12, 1, count)
    out[:, r.GLOSS] = log_uniform(rng, 0.005, 0.15, count) * (rng.random(count) < 0.25)
    out[:, r.EMISSION] = rng.uniform(0, 4, count) * (rng.random(count) < 0.02)

    painted = (surface == Layout.PAINTED) | (plain & (rng.random(count) < 0.4))
    out[painted, r.BASE_CONTRAST] = log_uniform(rng, 0.002, 0.03, int(painted.sum()))
    out[painted, r.DETAIL_CONTRAST] = log_uniform(rng, 0.002, 0.04, int(painted.sum()))

    out[painted & (rng.random(count) < 0.08), r.ALBEDO] *= 0.05  # black

    if rng.random() < 0.15:  # polished floors and walls
        out[backdrop, r.GLOSS] = log_uniform(rng, 0.02, 0.25, int(backdrop.sum()))

    leaves, glossy = surface == Layout.LEAVES, surface == Layout.GLOSSY
    out[leaves, r.DETAIL_CONTRAST] = rng.uniform(0.4, 1)
    out[leaves, r.ALBEDO] *= 0.6
    out[leaves, r.GLOSS] = 0
    out[glossy, r.GLOSS] = log_uniform(rng, 0.04, 0.7, int(glossy.sum()))
    out[glossy, r.DETAIL_CONTRAST] *= 0.1
    out[glossy, r.BASE_SCALE] *= 0.6
    out[glossy, r.ALBEDO] *= rng.choice([0.15, 1], int(glossy.sum()))
    return out


def _lighting(rng: np.random.Generator, view: View, outdoors: bool) -> Floats:
    light = np.zeros(r.LIGHT_ENTRIES, np.float32)
    direction = rng.normal((0, -1, -0.4), 0.6)
    light[:3] = direction / np.linalg.norm(direction)
    light[r.AMBIENT] = log_uniform(rng, 0.08, 1.2)
    light[r.SHADOW] = rng.integers(textures.COUNT if rng.random() < 0.3 else textures.NOISES)
    light[r.SHADOW_SCALE] = view.focal / view.near * log_uniform(rng, 0.005, 0.1)
    light[r.SHADOW_DEPTH] = rng.uniform(0.3, 1) * (rng.random() < (0.6 if outdoors else 0.3))
    light[r.FALLOFF] = rng.uniform(0, 0.9)
    light[r.FALLOFF_MAP] = rng.integers(textures.NOISES)
    light[r.FALLOFF_SCALE] = view.focal / view.near * log_uniform(rng, 0.002, 0.015)
    light[r.SURROUND] = rng.integers(textures.COUNT)
    light[r.SURROUND_SCALE] = log_uniform(rng, 40, 200)
    light[r.SURROUND_DISTANCE] = view.near * log_uniform(rng, *(3, 100) if outdoors else (1, 30))
    light[r.LAMPS] = log_uniform(rng, 3, 40) * (rng.random() < 0.5)
    light[r.SKY] = log_uniform(rng, 0.5, 5)
    return light


@dataclass(frozen=True)
class _Stage:
    """A layout's triangles, as the left camera sees them."""

    view: View
    baseline: float
    outdoors: bool
    rows: NDArray[np.floating]
    triangles: Floats
    owners: NDArray[np.int32]

    def camera(self, position: float, shrink: float = 1) -> Floats:
        view = self.view
        return np.array(
            [view.focal * shrink, view.cx * shrink, view.cy * shrink, position], np.float32
        )

    def is_dull(self) -> bool:
        """Whether a thumbnail shows hardly any outlines, as when one thing hides the rest."""
        size = self.view.height // 8, self.view.width // 8
        nearest = r.rasterise(self.triangles, self.camera(0, 1 / 8), *size)[0]
        instances = self.owners[nearest[:, :: r.SAMPLES]]
        return bool((instances[:, 1:] != instances[:, :-1]).mean() < 0.07)


def _stage(
    rng: np.random.Generator,
    arrange: Callable,
    extras: list[Callable],
    height: int,
    width: int,
    max_disparity: int,
) -> _Stage:
    outdoors = arrange is layouts.street
    # The image is a window on a larger one, and `floor` is the camera's height above the ground.
    focal = float(log_uniform(rng, 300, 900))
    floor = rng.uniform(0.8, 2) if outdoors else float(log_uniform(rng, 0.25, 1.6))
    cx = width / 2 + rng.uniform(-0.5, 0.5) * focal
    cy = height / 2 + rng.uniform(-0.19, 0.08) * focal
    near = floor * rng.uniform(2.5 if outdoors else 1.5, 4)
    view = View(focal, cx, cy, height, width, near)
    share = rng.uniform(0.35, 1.1) if rng.random() < 0.7 else float(log_uniform(rng, 0.08, 0.4))
    baseline = share * max_disparity * near / focal

    layout = arrange(rng, view, floor)
    if rng.random() < 0.3:
        layouts.wires(layout, rng, view)
    if not outdoors and rng.random() < 0.15:
        layouts.cabinet(layout, rng, view)
    for add in extras:
        add(layout, rng, view, floor)
    if rng.random() < 0.06:  # something nearer than the range allows
        depth = focal * baseline / (max_disparity * rng.uniform(1.05, 2))
        form = [(1, 1, 0.05), (0.15, 8, 0.05), (8, 0.15, 0.05)][rng.choice([0, 0, 1, 2])]
        halves = depth / focal * width * rng.uniform(0.05, 0.4, 3) * form
        layout.add(layouts.BOX, view.rays(rng, 1) * depth, halves, rng.normal(0, 0.15, 3))
    rows = np.concatenate(layout.rows)
    lean = rng.normal(0, (0.02, 0, 0.02) if outdoors else (0.12, 0, 0.05), (1, 3))
    if rng.random() < (0.7 if extras else 0.2):  # as on a robot, where level edges follow the rows
        lean[0, 2] *= rng.choice([0, 0.1])
    if hazards.tiles in extras:  # looking down at them
        lean[0, 0] = rng.uniform(0, 0.27)
    tilt = _rotations(lean)[0]
    poses = tilt @ np.concatenate([_rotations(rows[:, 7:10]), rows[:, 1:4, None]], 2)
    library, spans = meshes.library()
    chosen = spans[rows[:, 0].astype(int), rng.integers(meshes.VARIANTS, size=len(rows))]
    triangles, owners = r.place(
        library, chosen, poses.astype(np.float32), rows[:, 4:7].astype(np.float32)
    )
    return _Stage(view, baseline, outdoors, rows, triangles, rows[owners, 11].astype(np.int32))


def generate(
    rng: np.random.Generator, height: int, width: int, max_disparity: int, colour: bool = False
) -> tuple[Sample, Sample]:
    """A new scene, and its mirror image with the cameras exchanged, photographed separately."""
    kinds = layouts.clutter, layouts.room, layouts.shelves, layouts.street
    arrange = kinds[rng.choice(4, p=[0.24, 0.29, 0.25, 0.22])]
    extras = [add for add, share in _EXTRAS.items() if rng.random() < share]
    if hazards.bars in extras and rng.random() < 0.4:
        extras.append(hazards.bars)
    stage = _stage(rng, arrange, extras, height, width, max_disparity)
    while rng.random() < (0.6 if extras else 0.85) and stage.is_dull():
        stage = _stage(rng, arrange, extras, height, width, max_disparity)
    materials, light = (
        _materials(rng, stage.rows, stage.view),
        _lighting(rng, stage.view, stage.outdoors),
    )
    tints = log_uniform(rng, 0.5, 1.4, (len(stage.rows), 3)).astype(np.float32)

    views, disparities, nearest_triangles = [], [], []
    centres = np.s_[:, r.SAMPLES // 2 :: r.SAMPLES]
    drawn = stage.rows[stage.owners, 10] != Layout.SHEER
    triangles, owners = stage.triangles[drawn], stage.owners[drawn]
    for camera in (stage.camera(0), stage.camera(stage.baseline)):
        nearest, nearness, planes = r.rasterise(triangles, camera, height, width)
        if not drawn.all():
            sheer = r.rasterise(stage.triangles[~drawn], camera, height, width)[1]
            nearness = np.maximum(nearness, sheer)
        views.append(np.empty((height, width), np.float32))
        r.shade(nearest, planes, owners, materials, camera, light, textures.bank(), views[-1])
        disparities.append(nearness[centres] * np.float32(stage.view.focal * stage.baseline))
        nearest_triangles.append(nearest[centres])
        if rng.random() < 0.06:  # the light changes between the views
            light[:3] += rng.normal(0, 0.3, 3)
            light[r.FALLOFF_MAP] = rng.integers(textures.NOISES)

    if not stage.outdoors and rng.random() < 0.08:
        defects.project_dots(rng, views, disparities)
    if colour:
        views = [
            v[..., None] * tints[owners[t]] for v, t in zip(views, nearest_triangles, strict=True)
        ]
    mirrored = [[cv2.flip(x, 1) for x in pair[::-1]] for pair in (views, disparities)]
    return _sample(rng, views, disparities), _sample(rng, *mirrored)


def _sample(rng: np.random.Generator, views: list[Floats], disparities: list[Floats]) -> Sample:
    left, right = defects.photograph(rng, views)
    if rng.random() < 0.01:  # exchanged or unrelated views, in which nothing is to be trusted
        left, right = (right, left) if rng.random() < 0.5 else (left, cv2.flip(right, -1))
        return Sample(left, right, disparities[0] * np.nan, np.zeros(left.shape[:2], bool))
    # The sky gets no label: a network that learns "blank is far" takes a white wall for free space.
    solid, seen = disparities[0] > 0, disparities[1]
    if rng.random() < 0.07:
        (left, right), (inside, inside_right) = defects.add_borders(rng, [left, right])
        solid &= inside
        seen = np.where(inside_right, seen, np.float32(1e6))
    return Sample(
        left,
        right,
        np.where(solid, disparities[0], np.float32("nan")),
        _visible(disparities[0], seen) & solid,
    )


def _visible(left: Floats, right: Floats) -> NDArray[np.bool_]:
    y, x = np.indices(left.shape, np.float32)
    there = cv2.remap(right, x - left, y, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, 1e6)
    return there < left + 1
