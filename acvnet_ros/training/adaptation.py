"""Fine-tuning on a user's own pairs, without labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
import torch

from acvnet_ros.geometry import images
from acvnet_ros.geometry.images import Image, Map
from acvnet_ros.geometry.limits import MAX_RANGE, MAX_SIDE
from acvnet_ros.models.acvnet_fast import ACVNetFast
from acvnet_ros.models.base import StereoNetwork
from acvnet_ros.runtime.graph import Graph
from acvnet_ros.runtime.matcher import StereoMatcher, StereoResult
from acvnet_ros.synthetic.sample import Sample
from acvnet_ros.training import unsupervised
from acvnet_ros.training.batch import collate, mean

Pair = tuple[Image, Image]
Item = TypeVar("Item")

#: Pairs kept in memory, spread evenly over the recording, and the share of them held back.
MAX_PAIRS, HELD_BACK = 200, 0.2
MIN_PAIRS = 5


def spread(pairs: Iterable[Item]) -> list[Item]:
    """At most MAX_PAIRS, evenly spaced, from a stream of unknown length."""
    kept: list[Item] = []
    stride = 1
    for index, pair in enumerate(pairs):
        if index % stride == 0:
            kept.append(pair)
        if len(kept) > MAX_PAIRS:
            kept, stride = kept[::2], stride * 2
    return kept


def split(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Training pairs, and the recording's end held back: its neighbours would be near copies."""
    count = max(1, round(len(pairs) * HELD_BACK))
    return pairs[:-count], pairs[-count:]


def _mirrored(pair: Pair) -> Pair:
    return cv2.flip(pair[1], 1), cv2.flip(pair[0], 1)


def _seen_from_left(right_view: Map, disparity: Map) -> Map:
    y, x = np.indices(disparity.shape, np.float32)
    return cv2.remap(
        right_view, x - disparity, y, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, -100
    )


def _consensus(matcher: StereoMatcher, pair: Pair) -> tuple[Map, Map]:
    """The median disparity and mean confidence over several sizes of the pair.

    `accurate` has weighed two sizes already.
    """
    height, width = pair[0].shape[:2]
    answers = []
    for zoom in (1,) if matcher.weights.variant == "accurate" else (1, 1.5, 2):
        size = min(round(width * zoom), MAX_SIDE), min(round(height * zoom), MAX_SIDE)
        left, right = (cv2.resize(x, size, interpolation=cv2.INTER_CUBIC) for x in pair)
        stretch = size[0] / width
        result = matcher.match(left, right, min(matcher.reach(width) * stretch, MAX_RANGE))
        answers.append(
            [
                cv2.resize(x, (width, height), interpolation=cv2.INTER_LINEAR)
                for x in (result.disparity / stretch, result.confidence)
            ]
        )
    disparities, confidences = zip(*answers, strict=True)
    return np.median(disparities, 0), np.mean(confidences, 0)


def pseudo_labelled(matcher: StereoMatcher, pair: Pair) -> list[Sample]:
    """The pair and its mirror image, model-labelled where both views are sure and agree."""
    views = pair, _mirrored(pair)
    answers = [_consensus(matcher, view) for view in views]
    samples = []
    for view, (disparity, confidence), (other, _) in zip(
        views, answers, answers[::-1], strict=True
    ):
        there = _seen_from_left(cv2.flip(other, 1), disparity)
        trusted = (np.abs(there - disparity) < 1) & (confidence > 0.4)
        # The rest counts as unseen, so that the confidence learns to doubt what the views dispute.
        samples.append(Sample(*view, np.where(trusted, disparity, np.float32("nan")), trusted))
    return samples


def keep_density(before: StereoMatcher, network: StereoNetwork, pairs: list[Pair]) -> None:
    """Shift the adapted network's confidence until it is sure of as many pixels as before.

    Having learned from its own answers, it would otherwise publish more wrong ones.
    """
    if not isinstance(network, ACVNetFast):
        return
    sure, logits, threshold = [], [], before.filter.min_confidence
    for pair in pairs[:: -(-len(pairs) // 8)]:
        sure.append((before(*pair).confidence >= threshold).mean())
        left, right = (torch.tensor(images.planes(x, 1))[None] for x in pair)
        with torch.no_grad():
            logit = Graph(network, before.max_disparity).predict(left, right).confidence_logit
        assert logit is not None
        logits.append(logit.numpy().ravel()[::7])
    present = np.quantile(np.concatenate(logits), 1 - np.mean(sure))
    network.shift_confidence(math.log(threshold / (1 - threshold)) - float(present))


@dataclass(frozen=True)
class Quality:
    """How a matcher does on pairs without labels. Shares are percentages of all pixels."""

    #: The mean photometric error, over pixels that were unoccluded before adaptation.
    photometric: float
    published: float
    #: Published pixels whose disparity differs by over 2 px from the right view's, as a share of
    #: the published ones.
    inconsistent: float

    def worse_than(self, before: "Quality") -> bool:
        return (
            self.photometric > before.photometric
            or self.inconsistent > 1.1 * before.inconsistent + 0.05
        )


def compare(
    before: StereoMatcher, after: StereoMatcher, pairs: list[Pair]
) -> tuple[Quality, Quality, Image]:
    """Both matchers' quality, and a picture of them on a few of the pairs."""
    figures, rows = [], []
    for index, pair in enumerate(pairs):
        results = [matcher(*pair) for matcher in (before, after)]
        figures.append(
            [
                _figures(matcher, result, results[0], pair)
                for matcher, result in zip((before, after), results, strict=True)
            ]
        )
        if index % -(-len(pairs) // 4) == 0:
            largest = float(np.percentile(results[0].disparity, 99))
            panels = [pair[0], *(images.colourise(r.disparity, r.valid, largest) for r in results)]
            size = 640, 640 * pair[0].shape[0] // pair[0].shape[1]
            titled = zip(panels, ("held-back frame", "before", "after"), strict=True)
            rows.append(
                np.hstack(
                    [
                        images.captioned(cv2.resize(x, size, interpolation=cv2.INTER_AREA), text)
                        for x, text in titled
                    ]
                )
            )
    first, second = (Quality(*means) for means in np.mean(figures, 0).tolist())
    return first, second, np.vstack(rows)


def _figures(
    matcher: StereoMatcher, result: StereoResult, original: StereoResult, pair: Pair
) -> list[float]:
    batch = collate([Sample(*pair, result.disparity, result.valid)], 1, 0)
    seen = unsupervised.unoccluded(torch.from_numpy(original.disparity)[None, None])
    photometric = float(mean(unsupervised.photometric_error(batch.disparity, batch), seen))
    there = _seen_from_left(cv2.flip(matcher(*_mirrored(pair)).disparity, 1), result.disparity)
    inconsistent = (result.valid & (np.abs(there - result.disparity) > 2)).sum() / max(
        result.valid.sum(), 1
    )
    return [photometric, 100 * float(result.valid.mean()), 100 * float(inconsistent)]
