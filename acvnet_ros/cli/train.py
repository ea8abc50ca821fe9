"""acvnet train"""

import argparse
import math
import os
from pathlib import Path

import cv2
import torch

from acvnet_ros.runtime.backend import choose_device, thread_limit
from acvnet_ros.training import recipe, runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        nargs="?",
        default="fast",
        help="A YAML file, or the name of one in config/recipes. Default: fast.",
    )
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        metavar="DIR",
        help="The run's folder, from which it resumes. Default: runs/RECIPE.",
    )
    parser.add_argument("--steps", type=int, help="The budget in steps, replacing the recipe's.")
    parser.add_argument(
        "--minutes", type=float, help="The budget in minutes, replacing the recipe's."
    )
    parser.add_argument(
        "--data",
        nargs="+",
        metavar="FOLDER",
        help="Data sets, and `generated` to mix generated scenes in.",
    )
    parser.add_argument(
        "--start", metavar="WEIGHTS", help="Start from this file, or from `shipped`."
    )
    parser.add_argument(
        "--compile",
        action=argparse.BooleanOptionalAction,
        help="Use torch.compile; by default as the recipe says.",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
    parser.add_argument(
        "--threads", type=int, default=0, help="CPU threads for the network. Default: all."
    )
    parser.add_argument(
        "--workers",
        type=int,
        help="Processes that prepare batches. Default: none on a CPU, and all cores for a GPU.",
    )


def run(arguments: argparse.Namespace) -> None:
    changes = {
        name: value
        for name in ("data", "start", "compile")
        if (value := getattr(arguments, name)) is not None
    }
    if arguments.steps is not None or arguments.minutes is not None:
        changes |= {"steps": arguments.steps, "minutes": arguments.minutes, "epochs": None}
        if (arguments.steps or math.inf) < 5000 or (arguments.minutes or math.inf) < 15:
            changes.setdefault("compile", False)  # compiling would take longer than it saves
    if changes.keys() - {"compile"}:  # these describe one stage
        changes["then"] = []
    chosen, device = recipe.load(arguments.recipe, **changes), choose_device(arguments.device)
    if threads := thread_limit(max(arguments.threads, 0)):
        torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # gradients that small would slow a CPU down
    cores = cv2.getNumberOfCPUs() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = (
        arguments.workers
        if arguments.workers is not None
        else max(cores - 1, 0) * (device.type == "cuda")
    )
    folder = arguments.output or Path("runs", Path(arguments.recipe).stem)
    print(f"Wrote {runs.train(chosen, folder, device, max(workers, 0))}.")
