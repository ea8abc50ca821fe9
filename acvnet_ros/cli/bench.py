"""acvnet bench"""

import argparse

import cv2

from acvnet_ros import weights
from acvnet_ros.cli import options
from acvnet_ros.evaluation import speed
from acvnet_ros.models import registry
from acvnet_ros.pipeline import parameters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--variants",
        "--model-variant",
        nargs="+",
        default=[],
        metavar="NAME",
        help="The networks to time, or `all`. Default: fast lite accurate.",
    )
    parser.add_argument(
        "--size",
        type=options.size,
        nargs="+",
        metavar="WxH",
        help="Default: 640x480, 848x480 and 1242x375.",
    )
    parser.add_argument(
        "--eager", action="store_true", help="Time each network in eager PyTorch too."
    )
    parser.add_argument(
        "--seconds", type=float, default=5, help="How long to time each size. Default: 5."
    )
    options.add_settings(
        parser, ("weights", "max_disparity", "device", "threads", "processing_scale")
    )


def run(arguments: argparse.Namespace) -> None:
    given = options.given(arguments)
    settings = parameters.parse(given)
    variants = list(registry.VARIANTS) if arguments.variants == ["all"] else arguments.variants
    timed = (
        [weights.load(next(iter(variants), None), settings.weights)]
        if settings.weights
        else list(map(speed.weights_to_time, variants or ["fast", "lite", "accurate"]))
    )
    rows = []
    for size, reach in [(size, 128) for size in arguments.size] if arguments.size else speed.CASES:
        reach = settings.max_disparity if "max_disparity" in given else reach
        times = speed.compare(timed, settings, size, reach, arguments.eager, arguments.seconds)
        rows += [
            [f"{size[0]}x{size[1]}", reach, name, f"{ms:.1f}", f"{times['SGBM'] / ms:.2f}"]
            for name, ms in times.items()
        ]
    print(f"Median times on grey images, with {cv2.getNumThreads()} threads:")
    options.print_table(["size", "range", "matcher", "ms", "times SGBM's speed"], rows)
