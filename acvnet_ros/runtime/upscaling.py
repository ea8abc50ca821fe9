"""Enlarging the left image of a pair with the help of the right, tile by tile."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from acvnet_ros import weights as weight_files
from acvnet_ros.errors import InputError
from acvnet_ros.geometry import images
from acvnet_ros.geometry.limits import MAX_SIDE
from acvnet_ros.models.layers import channels_last, fold_norms
from acvnet_ros.models.papers.upscaler import FACTORS, Upscaler
from acvnet_ros.runtime.backend import choose_device

#: The rows and columns that a tile answers for. Its attention grows with its width squared.
_ROWS, _COLUMNS = 80, 320
#: What it sees besides: the convolutions' reach all round, and the disparities on the left.
_MARGIN, _REACH = 12, 128
#: The longest side of a result.
MAX_RESULT = 2 * MAX_SIDE


def _spans(length: int, step: int, before: int) -> Iterator[tuple[slice, slice]]:
    """Along one axis, what each tile answers for and what it sees."""
    step = -(-length // -(-length // step))  # all alike
    for start in range(0, length, step):
        stop = min(start + step, length)
        yield slice(start, stop), slice(max(start - before, 0), stop + _MARGIN)


class StereoUpscaler:
    def __init__(self, weights: str | Path | None = None, device: str = "auto") -> None:
        self._device = choose_device(device)
        network = weight_files.load("upscale", weights).network
        assert isinstance(network, Upscaler)
        fold_norms(network)
        channels_last(network.to(self._device))
        self._network = network

    @torch.inference_mode()
    def __call__(self, left: np.ndarray, right: np.ndarray, factor: int = 2) -> images.Image:
        """The left of two rectified grey, BGR or BGRA images, `factor` times as wide and high."""
        if factor not in FACTORS:
            raise InputError(f"The factor is {factor!r}, but must be 2 or 4.")
        left, right = images.checked_pair(left, right)
        height, width = left.shape[:2]
        if factor * max(height, width) > MAX_RESULT:
            raise InputError(
                f"{factor} times {images.size_text(left)} has a side of over {MAX_RESULT} pixels. "
                "Crop both images, or enlarge by 2."
            )
        result = cv2.resize(left, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        views = torch.from_numpy(np.stack([images.planes(x, 1) for x in (left, right)]))
        for rows, seen_rows in _spans(height, _ROWS, _MARGIN):
            for columns, seen_columns in _spans(width, _COLUMNS, _MARGIN + _REACH):
                tile = views[..., seen_rows, seen_columns].to(self._device).float()
                detail = self._network.detail(tile, factor)[0][0, 0].cpu().numpy()
                part = result[
                    tuple(slice(factor * s.start, factor * s.stop) for s in (rows, columns))
                ]
                top = factor * (rows.start - seen_rows.start)
                first = factor * (columns.start - seen_columns.start)
                detail = detail[top : top + part.shape[0], first : first + part.shape[1]]
                part[:] = (part.T + detail.T).T.round().clip(0, 255)
        return result
