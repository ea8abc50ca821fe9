"""The computation that every back end runs, and its export to ONNX."""

import io
import threading
import warnings

import torch
from torch import Tensor, nn

from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.confidence import agreement
from acvnet_ros.models.rewrites import for_gpu

OPSET = 17
_EXPORTING = threading.Lock()  # the exporter keeps global state


class Graph(nn.Module):
    """Images [1, C, H, W] from 0 to 255 in; float32 disparity and confidence out."""

    def __init__(self, network: StereoNetwork, max_disparity: int) -> None:
        super().__init__()
        network.check_task()
        self.network, self.max_disparity = network, network.searched(max_disparity)
        self.eval()

    def predict(self, left: Tensor, right: Tensor) -> Prediction:
        return self.network(left.float(), right.float(), self.max_disparity)

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.predict(left, right)
        disparity = prediction.disparity.float().clamp(min=0)
        if prediction.confidence_logit is None:
            return disparity, agreement(left.float(), right.float(), disparity)
        return disparity, prediction.confidence_logit.float().sigmoid()

    def to_onnx(
        self, height: int, width: int, dtype: torch.dtype = torch.uint8, mixed: bool = False
    ) -> bytes:
        """With `mixed`, the layers that float16 serves are in float16, between casts."""
        images = tuple(
            torch.zeros(1, self.network.channels, height, width, dtype=dtype) for _ in "lr"
        )
        file = io.BytesIO()
        graph = self
        if mixed:
            graph = Graph(for_gpu(self.network, torch.device("cpu"), True), self.max_disparity)
        precision = torch.autocast("cpu", torch.float16, mixed, cache_enabled=False)
        with _EXPORTING, warnings.catch_warnings(), torch.no_grad(), precision:
            warnings.simplefilter("ignore")  # sizes become constants, as intended
            torch.onnx.export(
                graph,
                images,
                file,  # type: ignore[arg-type]
                input_names=["left", "right"],
                output_names=["disparity", "confidence"],
                opset_version=OPSET,
                dynamo=False,  # tracing takes about a second, and needs no further package
            )
        return file.getvalue()
