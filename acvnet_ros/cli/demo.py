"""acvnet demo"""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy

from acvnet_ros.cli import options, sources
from acvnet_ros.errors import InputError
from acvnet_ros.geometry import images
from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.ros import player

_START_SECONDS = 120


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=Path, default=Path("demo.png"), metavar="FILE.png")
    parser.add_argument("--seconds", type=float, default=3, help="How long to play. Default: 3.")
    options.add_settings(parser)


def _round_trips(
    left: images.Image, right: images.Image, parameters: list[str], seconds: float
) -> tuple[np.ndarray, list[float]]:
    """The node's last cloud, and the seconds from sending each pair to having its cloud."""
    namespace, clouds, trips = f"/acvnet_demo_{os.getpid()}", list[Any](), list[float]()
    camera = player.Player(namespace)
    camera.listen("points2", clouds.append)

    def ask(patience: float) -> bool:
        clouds.clear()
        camera.play(left, right, sources.MOTORCYCLE, time.time_ns())
        return camera.wait(lambda: clouds, patience)

    with player.node_process(namespace, parameters) as node:
        deadline = time.monotonic() + _START_SECONDS
        while not ask(1):
            if node.poll() is not None or time.monotonic() > deadline:
                raise InputError("The node gave no cloud. Its own messages, above, say why.")
        camera.wait(lambda: False, 0.3)  # for answers to the pairs sent while it started
        deadline = time.monotonic() + seconds
        while not trips or time.monotonic() < deadline:
            began = time.perf_counter()
            if not ask(_START_SECONDS):
                raise InputError("The node stopped answering. Its own messages, above, say why.")
            trips.append(time.perf_counter() - began)
    camera.close()
    return player.cloud_points(clouds[-1]), trips


def _from_aside(cloud: np.ndarray, camera: StereoCamera) -> images.Image:
    """The cloud as seen from above and to the left."""
    height, width = cloud.shape
    cloud = cloud[np.isfinite(cloud["z"])]
    points = np.stack([cloud[axis] for axis in "xyz"], 1)
    centre = np.array([0.15, 0, np.median(points[:, 2])])
    x, y, z = (
        (points - centre) @ cv2.Rodrigues(np.array([0.15, -0.35, 0]))[0].T
        + (0, 0, centre[2] * 1.15)
    ).T
    u, v = (x / z * camera.fx + width / 2).astype(int), (y / z * camera.fy + height / 2).astype(int)
    order = np.argsort(-z)
    order = order[((u >= 0) & (u < width - 1) & (v >= 0) & (v < height))[order]]
    picture = np.full((height, width, 3), 30, np.uint8)
    colours = np.ascontiguousarray(cloud["rgb"]).view(np.uint8).reshape(-1, 4)[order, :3]
    picture[v[order, None], u[order, None] + (0, 1)] = colours[:, None]
    return picture


def run(arguments: argparse.Namespace) -> None:
    given = options.given(arguments) | {"avoid_point_cloud_padding": True}
    left, right, truth = sources.motorcycle()
    player.keep_off_the_network()
    rclpy.init(args=[])
    try:
        parameters = [word for name, value in given.items() for word in ("-p", f"{name}:={value}")]
        cloud, trips = _round_trips(left, right, parameters, arguments.seconds)
    finally:
        rclpy.try_shutdown()

    camera = StereoCamera.from_infos(*sources.MOTORCYCLE, *truth.shape[::-1])
    depth, true_depth = cloud["z"], camera.depth(truth)
    error = np.abs(depth - true_depth) / true_depth
    error = error[np.isfinite(error)]
    if not error.size:
        raise InputError("The node's cloud is empty. Check --weights and --min-confidence.")
    print(
        f"{1 / statistics.median(trips):.1f} clouds a second at {images.size_text(left)}, one at "
        "a time, from camera topics to points2 received."
    )
    print(
        f"{np.isfinite(depth).mean():.1%} of pixels have a point. Depth error: median "
        f"{np.median(error):.2%}; {np.mean(error < 0.05):.1%} of points are within 5 %."
    )
    nearness = np.nan_to_num(1 / depth - 1 / np.nanmax(true_depth)) * 100
    panels = {
        "left image": left,
        "points2, by distance": images.colourise(nearness, np.isfinite(depth)),
        "points2, seen from aside": _from_aside(cloud, camera),
    }
    images.write(
        arguments.output,
        np.hstack([images.captioned(picture, text) for text, picture in panels.items()]),
    )
    print(f"Saved {arguments.output}.")
