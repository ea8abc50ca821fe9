"""The CPU back end: OpenVINO, in 8-bit integers where the weights carry scales."""

import contextlib
import io
import os
import platform
import sys
from collections.abc import Callable

import numpy as np
import psutil
import torch

from acvnet_ros.models.quantisation import quantised
from acvnet_ros.runtime import cache
from acvnet_ros.runtime.graph import Graph
from acvnet_ros.weights import Weights

# Importing openvino also imports its model converter, which reports that to its maker's servers.
# With the converter hidden for the moment, only the runtime loads.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]

Run = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class CpuBackend:
    def __init__(self, weights: Weights, threads: int) -> None:
        self._weights, self._core = weights, openvino.Core()
        self._int8 = bool(weights.scales) and platform.machine() in ("x86_64", "AMD64")
        self._options = {
            "INFERENCE_PRECISION_HINT": "f32",  # 16-bit floats would round disparities
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # a robot's other processes need the same cores
        }
        self._processor = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.description = (
            f"CPU ({self._processor}), OpenVINO, {'int8' if self._int8 else 'float32'}"
        )

    def free_memory(self) -> int:
        return psutil.virtual_memory().available

    def compile(self, height: int, width: int, max_disparity: int) -> Run:
        request = self._model(height, width, max_disparity).create_infer_request()

        def run(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            outputs = np.empty((2, 1, 1, height, width), np.float32)
            for index, output in enumerate(outputs):
                request.set_output_tensor(index, openvino.Tensor(output, shared_memory=True))
            request.infer([left[None], right[None]], share_inputs=True, share_outputs=True)
            return outputs[0, 0, 0], outputs[1, 0, 0]

        return run

    def _model(self, height: int, width: int, max_disparity: int) -> openvino.CompiledModel:
        network = self._weights.network
        path = cache.entry(
            self._weights.digest(), network.config, height, width, max_disparity,
            openvino.__version__, torch.__version__, self._processor,
            self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
            os.environ.get("ONEDNN_MAX_CPU_ISA"),
        )  # fmt: skip
        if stored := cache.read(path):
            with contextlib.suppress(RuntimeError):
                return self._core.import_model(io.BytesIO(stored), "CPU", self._options)
        if self._int8:
            network = quantised(network, self._weights.scales)
        onnx = Graph(network, max_disparity).to_onnx(height, width)
        model = self._core.compile_model(self._core.read_model(onnx), "CPU", self._options)
        blob = io.BytesIO()
        model.export_model(blob)
        cache.write(path, blob.getvalue())
        return model
