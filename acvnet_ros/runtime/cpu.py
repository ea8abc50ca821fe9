"""The CPU back end: OpenVINO, in 8-bit integers where the weights carry scales."""

import contextlib
import io
import math
import os
import platform
import sys

import numpy as np
import psutil
import torch

from acvnet_ros.geometry.images import Map
from acvnet_ros.models.quantisation import quantised
from acvnet_ros.models.rewrites import without_3d
from acvnet_ros.runtime import cache
from acvnet_ros.runtime.backend import Run
from acvnet_ros.runtime.graph import Graph
from acvnet_ros.weights import Weights

# Importing openvino also imports its model converter, which reports that to its maker's servers.
# With the converter hidden for the moment, only the runtime loads.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]

#: The least number of rows that each band sees beyond its half of the image.
_OVERLAP = 16
#: The rows at a band's edge that are never used, and the most over which two bands are blended.
_EDGE, _FADE = 3, 48
#: Pixels under which a second thread gains nothing.
_TINY = 13_000


def band_height(height: int) -> int:
    """The height of an image's upper and lower band, or its own if it is too low to split.

    The layers of an 8-bit network are so short that cores which share each one spend their time
    passing it between their caches. Two bands need not talk. One thread takes them in turn, so
    that the answer never depends on the number of threads.
    """
    return height if height < 192 else math.ceil((height / 2 + _OVERLAP) / 32) * 32


def _faded(upper: list[Map], lower: list[Map]) -> tuple[Map, Map]:
    """Disparity and confidence of the rows that both bands share, passing from one to the other.

    On a blank wall each band guesses from its own context, and a cut would leave a step.
    """
    share = np.linspace(0, 1, len(upper[0]) + 2, dtype=np.float32)[1:-1, None]
    apart = lower[0] - upper[0]
    confidence = upper[1] + (lower[1] - upper[1]) * share
    # Between two answers that really differ lies neither, so the blend is trusted less there.
    doubt = np.abs(apart) * np.minimum(share, 1 - share) - 1
    return upper[0] + apart * share, confidence * (1 - doubt.clip(0, 1))


class CpuBackend:
    def __init__(self, weights: Weights, threads: int) -> None:
        self._weights, self._threads, self._core = weights, threads, openvino.Core()
        self._x86 = platform.machine() in ("x86_64", "AMD64")
        self._int8 = bool(weights.scales) and self._x86
        self._processor = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.description = (
            f"CPU ({self._processor}), OpenVINO, {'int8' if self._int8 else 'float32'}"
        )

    def free_memory(self) -> int:
        return psutil.virtual_memory().available

    def compile(self, height: int, width: int, max_disparity: int) -> Run:
        rows = band_height(height) if self._int8 else height
        # The rows that each band sees, and those that it alone answers for.
        bands = [(slice(None), slice(None))]
        shared = min(2 * rows - height - 2 * _EDGE, _FADE) // 2 * 2
        top = (height - shared) // 2
        if rows < height:
            bands = [
                (slice(rows), slice(top)),
                (slice(-rows, None), slice(top + shared - height, None)),
            ]
        model = self._model(rows, width, max_disparity, len(bands))
        requests = [model.create_infer_request() for _ in bands]
        # Views of each request's own buffers, which stay in place because the sizes are fixed.
        inputs = [[tensor.data[0] for tensor in each.input_tensors] for each in requests]
        outputs = [[tensor.data[0, 0] for tensor in each.output_tensors] for each in requests]

        def run(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            # One block for both: glibc would hand two smaller ones back after every pair.
            maps = np.empty((2, height, width), np.float32)
            try:
                for request, buffers, (taken, _) in zip(requests, inputs, bands, strict=True):
                    buffers[0][:], buffers[1][:] = left[:, taken], right[:, taken]
                    request.start_async()
                for request, buffers, (_, kept) in zip(requests, outputs, bands, strict=True):
                    request.wait()
                    maps[0, kept], maps[1, kept] = buffers[0][kept], buffers[1][kept]
            finally:  # an interrupt must leave no request busy
                for request in requests:
                    request.wait()
            if rows < height:
                upper, lower = (
                    [each[first : first + shared] for each in buffers]
                    for buffers, first in zip(outputs, (top, top + rows - height), strict=True)
                )
                maps[0, top : top + shared], maps[1, top : top + shared] = _faded(upper, lower)
            return maps[0], maps[1]

        return run

    def _model(
        self, height: int, width: int, max_disparity: int, streams: int
    ) -> openvino.CompiledModel:
        options = {
            "INFERENCE_PRECISION_HINT": "f32",  # 16-bit floats would round disparities
            "INFERENCE_NUM_THREADS": 1 if self._int8 and height * width < _TINY else self._threads,
            "NUM_STREAMS": streams,  # they share the threads, and are never more than those
            "ENABLE_CPU_PINNING": False,  # a robot's other processes need the same cores
        }
        network = self._weights.network
        path = cache.entry(
            self._weights.digest(), network.config, height, width, max_disparity,
            openvino.__version__, torch.__version__, self._processor, self._x86,
            self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
            os.environ.get("ONEDNN_MAX_CPU_ISA"),
        )  # fmt: skip
        if stored := cache.read(path):
            with contextlib.suppress(RuntimeError):
                return self._core.import_model(io.BytesIO(stored), "CPU", options)
        if self._int8:
            network = quantised(network, self._weights.scales)
        elif not self._x86:
            network = without_3d(network)
        onnx = Graph(network, max_disparity).to_onnx(height, width)
        model = self._core.compile_model(self._core.read_model(onnx), "CPU", options)
        blob = io.BytesIO()
        model.export_model(blob)
        cache.write(path, blob.getvalue())
        return model
