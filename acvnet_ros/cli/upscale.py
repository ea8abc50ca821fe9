"""acvnet upscale"""

import argparse
from pathlib import Path

from acvnet_ros.cli import options
from acvnet_ros.errors import InputError
from acvnet_ros.formats import image_files
from acvnet_ros.geometry import images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help="The image to enlarge.")
    parser.add_argument("right", type=Path, help="The other image of the rectified pair.")
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FILE")
    parser.add_argument("--factor", type=int, choices=(2, 4), default=2, help="Default: 2.")
    options.add_settings(parser, ("weights", "device"))


def run(arguments: argparse.Namespace) -> None:
    from acvnet_ros.runtime.upscaling import StereoUpscaler  # so that --help need not load torch

    output, paths = arguments.output, (arguments.left, arguments.right)
    image_files.check_name(output)
    left, right = map(image_files.read, paths)
    if output.exists() and any(map(output.samefile, paths)):
        raise InputError(f"--output would replace the input {output}. Give it another name.")
    upscaler = StereoUpscaler(vars(arguments).get("weights"), vars(arguments).get("device", "auto"))
    output.parent.mkdir(parents=True, exist_ok=True)
    image_files.write(output, result := upscaler(left, right, arguments.factor))
    print(f"Wrote {output}, of {images.size_text(result)}.")
