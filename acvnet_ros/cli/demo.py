"""acvnet demo"""

import argparse
import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy

from acvnet_ros.cli import options
from acvnet_ros.errors import InputError
from acvnet_ros.evaluation import tour
from acvnet_ros.formats import demo_pair, image_files
from acvnet_ros.geometry import images
from acvnet_ros.geometry.camera import StereoCamera
from acvnet_ros.node import launching, player
from acvnet_ros.node.process import start_ros


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=Path, default=Path("demo.png"), metavar="FILE.png")
    parser.add_argument("--seconds", type=float, default=3, help="How long to play. Default: 3.")
    parser.add_argument(
        "--drive",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="Then drive through three rendered rooms, and save FILE.gif. Default: yes.",
    )
    options.add_settings(parser)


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


@contextlib.contextmanager
def _running(name: str, given: dict[str, Any]) -> Iterator[tuple[player.Player, subprocess.Popen]]:
    namespace = f"/acvnet_{name}_{os.getpid()}"
    with (
        contextlib.closing(player.Player(namespace)) as source,
        player.node_process(namespace, launching.parameter_arguments(given)) as node,
    ):
        source.meet(node)
        yield source, node


def _real_pair(given: dict[str, Any], seconds: float, output: Path) -> None:
    (left, right), truth = demo_pair.views(), demo_pair.disparity()
    with _running("demo", given | {"avoid_point_cloud_padding": True}) as (source, node):
        send = partial(source.play, left, right, demo_pair.INFOS)
        answer, trips = source.round_trips(node, "points2", send, seconds)

    cloud = player.cloud_points(answer)
    camera = StereoCamera.from_infos(*demo_pair.INFOS, *truth.shape[::-1])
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
    image_files.write(
        output,
        np.hstack([images.captioned(picture, text) for text, picture in panels.items()]),
    )
    print(f"Saved {output}.")


def _points(message: Any) -> np.ndarray:
    return np.frombuffer(message.data, np.float32).reshape(-1, 3)


def _drive(given: dict[str, Any], output: Path) -> None:
    mount, infos = tour.ROBOT.mount, tour.ROBOT.camera.infos()
    placed = given | {"camera_height": mount.height, "camera_pitch": mount.pitch}
    with (
        _running("drive", placed) as (source, node),
        source.hearing(node, "obstacles") as obstacles,
        source.hearing(node, "free_space") as free_space,
        source.hearing(node, "depth/image") as depth,
    ):
        started = False

        def see(left: images.Image, right: images.Image) -> tour.Answer:
            nonlocal started
            send = partial(source.play, left, right, infos)
            for answer in () if started else (obstacles, free_space, depth):
                answer(time.time_ns(), send)  # until the node has found each listener
            started = True
            send(stamp := time.time_ns())
            clear = _points(free_space(stamp))
            if not len(clear):
                return tour.Answer(_points(obstacles(stamp)), clear, None)
            metres = np.frombuffer(depth(stamp).data, np.float32).reshape(left.shape)
            return tour.Answer(_points(obstacles(stamp)), clear, metres)

        moments = list(tour.drive(see))
    last = {moment.room: moment for moment in moments}
    for room, moment in last.items():
        stopped = moment.ahead is not None and moment.ahead < tour.KEPT
        ending = f"stopped {moment.hazard:.2f} m before it" if stopped else "did NOT stop"
        print(f"{room.capitalize()}: the robot {ending}.")
    withheld = sum(moment.withheld for moment in moments)
    print(f"A knock of {tour.KNOCK} degrees to the right camera cost {withheld} of the pairs.")
    seconds = [1.2 if moment is last[moment.room] else 0.2 for moment in moments]
    image_files.write_animation(output, [moment.picture for moment in moments], seconds)
    print(f"Saved {output}.")


def run(arguments: argparse.Namespace) -> None:
    given = options.given(arguments)
    image_files.check_name(arguments.output)
    player.keep_off_the_network()
    start_ros()
    try:
        _real_pair(given, arguments.seconds, arguments.output)
        if arguments.drive:
            _drive(given, arguments.output.with_suffix(".gif"))
    finally:
        rclpy.try_shutdown()
