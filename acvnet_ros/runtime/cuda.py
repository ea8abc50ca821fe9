"""The CUDA back end: half precision, one CUDA graph per size, and pinned buffers."""

import copy
from collections.abc import Callable

import numpy as np
import torch

from acvnet_ros.models.layers import channels_last, fold_norms
from acvnet_ros.runtime.graph import Graph
from acvnet_ros.weights import Weights


class CudaBackend:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._device = device
        self._network = copy.deepcopy(weights.network)
        fold_norms(self._network)
        channels_last(self._network.to(device))
        self.description = f"GPU ({torch.cuda.get_device_name(device)}), CUDA graphs, float16"

    def free_memory(self) -> int:
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(self._device)[0]

    def compile(self, height: int, width: int, max_disparity: int) -> Callable:
        graph = Graph(self._network, max_disparity)
        images = torch.zeros(
            2, self._network.channels, height, width, dtype=torch.uint8, pin_memory=True
        )
        maps = torch.empty(2, 1, height, width, pin_memory=True)
        stream, recording = torch.cuda.Stream(self._device), torch.cuda.CUDAGraph()

        def forward() -> None:
            pair = images.to(self._device, non_blocking=True)
            with torch.no_grad(), torch.autocast("cuda", torch.float16, cache_enabled=False):
                outputs = graph(pair[:1], pair[1:])
            maps.copy_(torch.cat(outputs), non_blocking=True)

        with (
            torch.cuda.device(self._device),
            torch.backends.cudnn.flags(enabled=True, benchmark=True),
        ):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(3):  # cuDNN chooses its kernels, which it cannot do while recording
                    forward()
            stream.synchronize()
            with torch.cuda.graph(recording, stream=stream, capture_error_mode="thread_local"):
                forward()

        def run(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            images.numpy()[0], images.numpy()[1] = left, right
            with torch.cuda.stream(stream):
                recording.replay()
            stream.synchronize()
            disparity, confidence = maps.numpy()[:, 0].copy()
            return disparity, confidence

        return run
