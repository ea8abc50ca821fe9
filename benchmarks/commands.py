"""Times each file command on a small input and on one ten times larger, with its peak memory.

python benchmarks/commands.py [COMMAND ...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from acvnet_ros import StereoMatcher
from acvnet_ros.cli import bench, sources
from acvnet_ros.geometry import images
from acvnet_ros.ros import outputs

SMALL = 20
left, right, truth = (cv2.resize(x, (640, 480)) for x in sources.motorcycle())
VIEWS = {"left": images.grey(left), "right": images.grey(right)}


def make_input(root: Path, count: int) -> None:
    labels = np.nan_to_num(truth * (256 * 640 / 741)).astype(np.uint16)
    for name, image in {**VIEWS, "disp": labels}.items():
        images.write(root / f"{name}.png", image)
        for k in range(count):
            for copy in (root / f"set/{k}/{name}.png", root / f"{name}/{k}.png"):
                copy.parent.mkdir(parents=True, exist_ok=True)
                os.link(root / f"{name}.png", copy)
    with Writer(root / "bag", version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {}
        for stamp in range(10**9, 10**9 + count * 10**8, 10**8):
            head = outputs.header(stamp, "camera")
            for (side, view), info in zip(VIEWS.items(), sources.ideal_infos(left), strict=True):
                messages = {
                    "image_rect": outputs.image(head, view),
                    "camera_info": outputs.camera_info(head, info),
                }
                for name, message in messages.items():
                    if (topic := f"/{side}/{name}") not in connections:
                        connections[topic] = writer.add_connection(
                            topic, message.__msgtype__, typestore=outputs.TYPES
                        )
                    writer.write(connections[topic], stamp, outputs.serialise(message))


def measure(root: Path, command: str) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    shutil.rmtree(root / "out", ignore_errors=True)
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "acvnet_ros", *command.split()],
        cwd=root,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"acvnet {command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1e3


COMMANDS = (
    "bag bag out",
    "bag bag out --topics depth/image depth/camera_info",
    "match left right -o out --focal 500 --baseline 0.1",
    "eval set -o out",
    "adapt bag -o out/adapted.safetensors --minutes 0.1",
)
with tempfile.TemporaryDirectory() as scratch:
    roots = Path(scratch, "small"), Path(scratch, "large")
    make_input(roots[0], SMALL)
    make_input(roots[1], 10 * SMALL)
    measure(roots[0], COMMANDS[1])  # fills the cache of compiled models
    matcher = StereoMatcher()
    for command in sys.argv[1:] or COMMANDS:
        bare = bench.interleaved({"": lambda: matcher(*VIEWS.values())}, 0.5)[""]
        (short, little), (long, much) = (measure(root, command) for root in roots)
        each = (long - short) / (9 * SMALL) * 1e3
        print(
            f"{command}: {short:.1f} s, {little:.0f} MB; {long:.1f} s, {much:.0f} MB; {each:.1f} "
            f"ms a pair; bare matcher {bare:.1f} ms"
        )
