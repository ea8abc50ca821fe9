"""Real cameras' images, played through the node."""

import itertools
import re

import cv2
import numpy as np
import pytest

from acvnet_ros import StereoDepth
from acvnet_ros.formats import demo_pair, image_files
from acvnet_ros.formats.calibration.loading import Files
from acvnet_ros.geometry.camera import CameraInfo, StereoCamera
from acvnet_ros.geometry.realignment import Correction
from acvnet_ros.node import launching
from acvnet_ros.streams import decoding, outputs
from test.node.conftest import pixels, xyz


def frames(*folders):
    sides = (sorted(folder.glob("*.png")) for folder in folders)
    return [list(map(image_files.read, pair)) for pair in zip(*sides, strict=True)]


def plane(points):
    """The normal, and the distance within which nine tenths of the points lie."""
    centre = points.mean(0)
    normal = np.linalg.svd(points - centre, full_matrices=False)[2][2]
    return normal, np.percentile(np.abs((points - centre) @ normal), 90)


def test_consecutive_kitti_clouds_agree_under_the_true_poses(rig, data):
    folder = data / "sequences/kitti_odometry_06"
    infos = Files([folder / "calib.txt"]).likeliest
    poses = [np.vstack([p.reshape(3, 4), (0, 0, 0, 1)]) for p in np.loadtxt(folder / "poses.txt")]
    clouds = [
        xyz(rig.ask("points2", send=rig.sender(*pair, infos)))
        for pair in frames(folder / "image_0", folder / "image_1")[:5]
    ]
    for (earlier, start), (later, end) in itertools.pairwise(zip(clouds, poses, strict=False)):
        motion = np.linalg.inv(start) @ end
        moved = later[later[..., 2] < 20] @ motion[:3, :3].T + motion[:3, 3]
        u, v, z = np.reshape(infos[0].k, (3, 3)) @ moved.T
        seen = earlier[np.rint(v / z).astype(int), np.rint(u / z).astype(int), 2]
        assert np.isfinite(seen).mean() > 0.85
        assert np.nanmedian(np.abs(seen / z - 1)) < 0.02
        assert np.nanpercentile(np.abs(seen / z - 1), 90) < 0.06


def test_raw_euroc_frames_give_obstacles_with_a_flat_floor(start, data):
    cameras = [data / f"sequences/euroc_v1_01/mav0/cam{k}" for k in (0, 1)]
    left, right = (str(camera / "sensor.yaml") for camera in cameras)
    rig = start(rectify=True, floor=False, left_calibration=left, right_calibration=right)
    pair = frames(*(camera / "data" for camera in cameras))[0]
    (points,) = xyz(rig.ask("obstacles", send=rig.sender(*pair, [], "image_raw")))
    floor = points[(points[:, 2] < 1.8) & (np.abs(points[:, 0]) < 0.8)]
    _, roughness = plane(floor)
    assert (len(floor) > 300, roughness < 0.015) == (True, True)
    assert np.linalg.norm(points, axis=1).max() < 4.5  # the room's far corner


def test_the_realsense_preset_shows_a_corridor_with_parallel_walls(start, data):
    folder = data / "unlabelled/realsense_infrared"
    numbers = re.findall(r"\d+\.\d+", (folder / "calib.txt").read_text())
    focal, _, cx, _, _, cy, *_, baseline = map(float, numbers)
    rig = start(*launching.plan({"camera": "realsense"}).ros_arguments())

    def send():
        head = rig.head("camera_infra1_optical_frame")
        for k, side in enumerate(("left", "right")):
            info = CameraInfo.pinhole(focal, cx, cy, k * baseline, (848, 480))
            view = image_files.read(folder / f"{side}.png")
            rig.send(f"/camera/camera/infra{k + 1}/camera_info", outputs.camera_info(head, info))
            rig.send(f"/camera/camera/infra{k + 1}/image_rect_raw", outputs.image(head, view))

    (points,) = xyz(rig.ask("obstacles", send=send))
    x, y, z = points.T
    left, right = (
        plane(points[(side * x > 0.4) & (np.abs(y) < 0.4) & (z > 1.9) & (z < 3.2)])
        for side in (-1, 1)
    )
    assert max(left[1], right[1]) < 0.06
    assert abs(left[0] @ right[0]) > np.cos(np.radians(6))


@pytest.mark.parametrize("at", [0, 4])
def test_a_real_rig_that_is_knocked_is_right_or_withheld_and_soon_right(rig, data, at):
    folder = data / "sequences/kitti_odometry_06"
    infos, untouched = Files([folder / "calib.txt"]).likeliest, StereoDepth(folder / "calib.txt")
    knock = Correction(*np.radians([0.6, -0.5]), 0.004 * bool(at), np.radians(0.3) * bool(at))
    rig.hear("depth/image", "confidence")
    errors = []
    for n, (left, right) in enumerate(frames(folder / "image_0", folder / "image_1")[:10]):
        truth = untouched(left, right)
        if n >= at:
            right = cv2.warpPerspective(right, knock.warp(truth.camera), right.shape[::-1])
        stamp = decoding.stamp(rig.ask("confidence", send=rig.sender(left, right, infos)))
        rig.wait(lambda: False, 0.1)
        depths = [pixels(m) for m in rig.heard["depth/image"] if decoding.stamp(m) == stamp]
        errors += [abs(np.nanmedian(depth / truth.depth) - 1) for depth in depths]
    assert (7 <= len(errors) < 10, max(errors) < 0.02) == (True, True), errors


@pytest.mark.parametrize("variant", ["acvnet", "mda", "pasm"])
def test_small_weights_give_a_right_cloud_of_the_demo_pair_but_bar_the_way(start, variant):
    rig = start(model_variant=variant)
    send = rig.sender(*demo_pair.views(), demo_pair.INFOS)
    cloud, marks, free = rig.ask("points2", "obstacles", "free_space", send=send)
    camera = StereoCamera.from_infos(*demo_pair.INFOS, *xyz(cloud).shape[1::-1])
    ratio = xyz(cloud)[..., 2] / camera.depth(demo_pair.disparity())
    assert np.isfinite(ratio).mean() > 0.3
    assert np.nanpercentile(np.abs(ratio - 1), 90) < 0.03
    assert (free.width, xyz(marks)[..., 2].max() < 0.3) == (0, True)
    assert rig.status("set model_variant to fast", send).level == b"\x02"
