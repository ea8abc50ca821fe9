"""Timing the networks beside OpenCV's matchers."""

import copy
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import cv2
import numpy as np
import torch

from acvnet_ros import weights
from acvnet_ros.errors import InputError
from acvnet_ros.evaluation import peers
from acvnet_ros.formats import demo_pair
from acvnet_ros.geometry import images
from acvnet_ros.geometry.limits import check_size
from acvnet_ros.models import registry
from acvnet_ros.pipeline.settings import Settings
from acvnet_ros.runtime.backend import choose_device
from acvnet_ros.runtime.graph import Graph
from acvnet_ros.runtime.matcher import StereoMatcher

#: The sizes and ranges that the docs' figures are for.
CASES = (((640, 480), 128), ((848, 480), 128), ((1242, 375), 192))


def interleaved(runs: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """Each run's median milliseconds. They take turns, so that a busy moment hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for run_once in runs.values():
        run_once()
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < 3 or time.perf_counter() < deadline:
        rounds += 1
        for name, run_once in runs.items():
            turn_ends = time.perf_counter() + 0.1  # long enough for the last one's threads to idle
            while (began := time.perf_counter()) < turn_ends:
                run_once()
                times[name].append(time.perf_counter() - began)
    return {name: 1e3 * statistics.median(values) for name, values in times.items()}


def _eager(
    matcher: StereoMatcher, device: torch.device, left: images.Image, right: images.Image
) -> Callable[[], object]:
    network = copy.deepcopy(matcher.weights.network).to(device)
    graph = Graph(network, matcher.max_disparity)

    def run_once() -> object:
        pair = (
            torch.from_numpy(images.planes(x, network.channels))[None].to(device)
            for x in (left, right)
        )
        with torch.inference_mode():
            return graph.predict(*pair).disparity.cpu()

    return run_once


def weights_to_time(variant: str) -> weights.Weights:
    """A network without shipped weights is timed untrained, which takes as long."""
    if registry.variant(variant).shipped:
        return weights.load(variant)
    return weights.Weights(variant, registry.build(variant).eval())


def on_known_pair(matcher: StereoMatcher) -> tuple[float, float]:
    """The median error in pixels on the demo pair, and the milliseconds that it takes."""
    run = partial(matcher, *demo_pair.views())
    error = float(np.nanmedian(np.abs(run().disparity - demo_pair.disparity())))
    return error, interleaved({"": run}, 0)[""]


def compare(
    timed: Sequence[weights.Weights],
    settings: Settings,
    size: tuple[int, int],
    reach: int,
    eager: bool,
    seconds: float,
) -> dict[str, float]:
    """Median milliseconds of the peers and of each network, on the demo pair at this size."""
    check_size(*size)
    if size[0] <= reach + 32:
        raise InputError(
            f"OpenCV's matchers need images wider than the range of {reach}. Lower --max-disparity."
        )
    if settings.threads:
        cv2.setNumThreads(settings.threads)
        torch.set_num_threads(settings.threads)
    left, right = (
        cv2.resize(images.grey(x), size, interpolation=cv2.INTER_AREA) for x in demo_pair.views()
    )
    runs: dict[str, Callable[[], object]] = {
        "SGBM": partial(peers.semi_global(reach).compute, left, right),
        "block matching": partial(peers.block_matching(reach).compute, left, right),
    }
    for each in timed:
        matcher = StereoMatcher(
            None,
            reach,
            settings.device,
            each,
            processing_scale=settings.processing_scale,
            threads=settings.threads,
        )
        runs[each.variant] = partial(matcher, left, right)
        if eager:
            device = choose_device(settings.device)
            runs[f"{each.variant}, eager"] = _eager(matcher, device, left, right)
    return interleaved(runs, seconds)
