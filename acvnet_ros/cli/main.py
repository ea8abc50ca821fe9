"""The `acvnet` command. Each subcommand is a module here with `add_arguments` and `run`."""

import argparse
import ctypes
import importlib
import logging
import platform
import sys

from acvnet_ros import __version__
from acvnet_ros.errors import InputError

COMMANDS = {
    "demo": "Send a real pair and a rendered drive through the node, and save pictures.",
    "node": "Run the ROS 2 node. Follow with --ros-args.",
    "match": "Match two images, folders of them, or video.",
    "bag": "Run the node's pipeline over a recording, into a new bag.",
    "recalibrate": "Write corrected calibration files from a recording.",
    "nav2": "Add this sensor to a Nav2 parameter file.",
    "eval": "Score against ground truth, beside SGBM.",
    "bench": "Time beside OpenCV's matchers.",
    "train": "Train a network from a recipe.",
    "adapt": "Fine-tune on your own camera, without labels.",
    "export": "Write a network as ONNX.",
    "upscale": "Enlarge the left image of a pair with the help of the right.",
    "models": "List the networks.",
    "doctor": "Check the install and a live camera.",
}
_INSTALL = {
    "rclpy": "Source a ROS 2 install, as in `. /opt/ros/jazzy/setup.bash`. `make demo` needs none.",
    **dict.fromkeys(
        ("numba", "skimage"),
        "Install the training extra: `pip install '.[train]'` in the source folder.",
    ),
}


def _parse(argv: list[str]) -> tuple[object, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="acvnet", description="Stereo depth for ROS 2.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    module = None
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # only the chosen command is imported
            module = importlib.import_module(f"acvnet_ros.cli.{name}")
            module.add_arguments(command)
    return module, parser.parse_args(argv)


def keep_freed_memory() -> None:
    """glibc returns each frame's buffers to the system, and faulting them back in costs 4 ms at
    640x480 and 120 ms at 1920x1080. So all memory comes from one heap, which keeps a reserve."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_max, arena_max = -1, -2, -4, -8  # from malloc.h
        values = {trim_threshold: 512 * 2**20, top_pad: 64 * 2**20, mmap_max: 0, arena_max: 1}
        for option, value in values.items():
            ctypes.CDLL(None).mallopt(option, value)


def main(argv: list[str] | None = None) -> int:
    keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("acvnet_ros").setLevel(logging.INFO)
    try:
        module, arguments = _parse(sys.argv[1:] if argv is None else argv)
        return int(module.run(arguments) or 0)  # type: ignore[attr-defined]
    except (InputError, OSError) as error:
        problem = str(error)
    except ModuleNotFoundError as error:
        problem = f"{error}. {_INSTALL.get(str(error.name), 'Install it as the README describes.')}"
    except KeyboardInterrupt:
        print("\nacvnet: interrupted.", file=sys.stderr)
        return 130
    print(f"acvnet: {problem}", file=sys.stderr)
    return 1
