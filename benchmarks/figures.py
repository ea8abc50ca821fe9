"""Draws the pictures of docs/performance.md.

    python benchmarks/figures.py FOLDER

FOLDER holds eth3d, kitti2015 and middlebury_v3q, as `acvnet eval` reads them.
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

from acvnet_ros import StereoMatcher
from acvnet_ros.evaluation import datasets, metrics, peers, speed
from acvnet_ros.formats import demo_pair, image_files
from acvnet_ros.geometry import images
from acvnet_ros.geometry.filters import Filter

SETS = ("eth3d", "kitti2015", "middlebury_v3q")
PICTURES = Path(__file__).parents[1] / "docs/pictures"
THRESHOLDS = sorted({0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, Filter.min_confidence})
PEERS = {"SGBM": peers.semi_global, "block matching": peers.block_matching}
OURS = {name: StereoMatcher(name, device="cpu") for name in ("fast", "lite", "accurate")}


def scores(folder: Path) -> dict[str, list[metrics.Scores]]:
    """Each matcher's average scores; ours at each threshold."""
    reach, scenes = metrics.benchmark(folder.name).max_disparity, []
    for sample in (scene.load() for scene in datasets.find(folder)):
        scenes.append(
            {
                name: [metrics.score(*peers.dense(make(reach), sample.left, sample.right), sample)]
                for name, make in PEERS.items()
            }
        )
        for name, matcher in OURS.items():
            result = matcher.match(sample.left, sample.right, reach)
            masks = (
                Filter(threshold)(result.disparity, result.confidence, reach)
                for threshold in THRESHOLDS
            )
            scenes[-1][name] = [metrics.score(result.disparity, mask, sample) for mask in masks]
    return {
        name: [
            metrics.average(list(each))
            for each in zip(*(scene[name] for scene in scenes), strict=True)
        ]
        for name in scenes[0]
    }


def plot_density(results: dict) -> None:
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
    for axis, (title, matchers) in zip(axes, results.items(), strict=True):
        for name in (*OURS, "SGBM"):
            curve = np.array([[s["density"], s["published_d1"]] for s in matchers[name]])
            marked = THRESHOLDS.index(Filter.min_confidence) if name in OURS else 0
            axis.plot(*curve.T, "o-", markevery=[marked], label=name)
        axis.set(title=title, xlabel="pixels published, %", ylabel="their D1, %", ylim=0)
    axes[0].legend(title="dots: defaults")
    figure.savefig(PICTURES / "density.png", dpi=90)


def plot_time(results: dict) -> None:
    pair = [
        cv2.resize(images.grey(x), (640, 480), interpolation=cv2.INTER_AREA)
        for x in demo_pair.views()
    ]
    runs = {name: partial(matcher.match, *pair, 128) for name, matcher in OURS.items()}
    times = speed.interleaved(
        runs | {name: partial(make(128).compute, *pair) for name, make in PEERS.items()}, 5
    )
    figure, axis = plt.subplots(figsize=(5.5, 3.4), layout="constrained")
    for name, ms in times.items():
        error = np.mean(
            [results[title][name][0][metrics.benchmark(title).measure] for title in SETS]
        )
        axis.plot(ms, error, "o", label=name)
    axis.set(
        xlabel="ms at 640x480, range 128",
        ylabel="wrong pixels, %, mean of three sets",
        xlim=0,
        ylim=0,
    )
    axis.legend()
    figure.savefig(PICTURES / "time.png", dpi=90)


def draw_demo_pair() -> None:
    left, right, truth = (*demo_pair.views(), demo_pair.disparity())
    result, largest = OURS["fast"](left, right), float(np.nanmax(truth))
    panels = {
        "fast": images.colourise(result.disparity, result.valid, largest),
        "SGBM": images.colourise(*peers.dense(peers.semi_global(192), left, right), largest),
        "ground truth": images.colourise(np.nan_to_num(truth), np.isfinite(truth), largest),
    }
    sheet = [
        images.captioned(cv2.resize(x, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA), text)
        for text, x in panels.items()
    ]
    image_files.write(PICTURES / "beside_sgbm.jpg", np.hstack(sheet))


if __name__ == "__main__":
    draw_demo_pair()
    all_results = {title: scores(Path(sys.argv[1], title)) for title in SETS}
    plot_density(all_results)
    plot_time(all_results)
