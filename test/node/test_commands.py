"""The commands that speak over topics."""

import os
import re
import shlex
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from rclpy.serialization import deserialize_message

from acvnet_ros.node.player import node_process
from acvnet_ros.node.publishers import message_class
from acvnet_ros.pipeline.settings import Settings
from acvnet_ros.streams import outputs
from test import bags, scenes
from test.lenses import distorted, ros_yaml

ACVNET = [sys.executable, "-m", "acvnet_ros"]


def doctor(rig, send, *words, **options):
    command = [*ACVNET, "doctor", "--seconds", "1.5", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        rig.until(lambda: process.poll() is not None, send)
        return process.returncode, process.stdout.read()


@pytest.mark.slow
def test_demo_with_a_home_that_cannot_be_written(tmp_path):
    redirected = ("XDG_CACHE_HOME", "ROS_LOG_DIR", "ROS_HOME")
    env = {k: v for k, v in os.environ.items() if k not in redirected} | {"HOME": os.devnull}
    said = subprocess.run(
        [*ACVNET, "demo", "--seconds", "0.2", "-o", tmp_path / "demo.png"],
        capture_output=True,
        text=True,
        check=True,
        env=env,
    ).stdout
    assert float(said.split("median ")[1].split("%")[0]) < 1
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (528, 3 * 741, 3)
    gaps = [float(metres) for metres in re.findall(r"stopped ([\d.]+) m before", said)]
    assert gaps == pytest.approx([0.9] * 3, abs=0.2)
    assert 1 <= int(said.split("camera cost ")[1].split()[0]) <= 7
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames > 30


@pytest.mark.parametrize("swapped", [False, True])
def test_doctor_tries_a_live_camera(start, swapped):
    rig = start(start=False)
    left, right, _ = scenes.box_and_wall()
    send = rig.sender(right, left) if swapped else rig.sender()
    status, said = doctor(rig, send)
    assert (status, "swapped" in said) == (int(swapped), swapped), said
    assert "baseline 0.1000 m" in said
    assert f":={rig.namespace}/left/image_rect " in said
    assert ("ros2 launch acvnet_ros" in said) == ("COLCON_PREFIX_PATH" in os.environ)


@pytest.mark.parametrize("from_files", [False, True])
def test_without_colcon_the_line_that_doctor_prints_starts_the_node_on_raw_images(
    start, tmp_path, from_files
):
    rig = start(start=False)
    views = zip(scenes.box_and_wall(), scenes.infos(), strict=False)
    raw, infos = zip(*(distorted(x, info, "plumb_bob") for x, info in views), strict=True)
    files = [tmp_path / "left #1: é.yaml", tmp_path / "right.yaml"]
    for file, info in zip(files, infos, strict=True):
        file.write_text(ros_yaml(info))
    send = rig.sender(*raw, [] if from_files else infos, "image_raw")
    words = ["--calibration", *files] * from_files
    status, said = doctor(rig, send, *words, env=os.environ | {"PYTHONPATH": ""})
    assert status == 0, said
    _, _, _, *arguments = shlex.split(said.splitlines()[-1])
    with node_process(rig.namespace, arguments):
        assert np.nanmedian(rig.depth(send)[scenes.WALL]) == pytest.approx(2, rel=0.01)


def test_bag_and_node_give_the_same_output(start, acvnet, tmp_path):
    parameters = {"max_disparity": 96, "scan_frame": "level", "camera_height": 1.0, "frame_id": "a"}
    (tmp_path / "params.yaml").write_text(f"/**:\n  ros__parameters: {parameters}\n")
    offered = outputs.offered(Settings())
    live = dict(zip(offered, start(**parameters).ask(*offered), strict=True))
    stamp = live["scan"].header.stamp
    bags.record(tmp_path / "in", [stamp.sec * 10**9 + stamp.nanosec])
    acvnet("bag", tmp_path / "in", tmp_path / "out", "--params-file", tmp_path / "params.yaml")
    stored = bags.contents(tmp_path / "out", raw=True)
    for topic in offered:
        (data,) = stored[f"/{topic}"]
        recorded = deserialize_message(bytes(data), message_class(outputs.OUTPUTS[topic].type))
        if topic == "scan":  # NaN equals nothing
            assert recorded.ranges.tobytes() == live[topic].ranges.tobytes()
            recorded.ranges = live[topic].ranges = []
        assert recorded == live[topic], topic
