"""A network on the fastest back end that works, compiled for the sizes that it meets."""

import logging
import threading
from collections.abc import Sequence

import cv2
import numpy as np
import psutil

from acvnet_ros.errors import DeviceError, InputError
from acvnet_ros.geometry.images import Map
from acvnet_ros.runtime import check
from acvnet_ros.runtime.backend import Backend, Run, Step
from acvnet_ros.weights import Weights

log = logging.getLogger(__name__)

#: How many image sizes stay compiled in memory.
_SIZES_KEPT = 3
#: While CUDA records a graph, nothing else in the process may allocate or record.
_GPU = threading.Lock()

Size = tuple[int, int, int]


class Engine:
    """Takes `steps` in order, and never goes back to one that failed. Threads take turns.

    Raises DeviceError once the last step, if that is on a GPU, has failed too.
    """

    def __init__(self, weights: Weights, steps: Sequence[Step]) -> None:
        weights.network.check_task()
        self.weights, self._steps = weights, list(steps)
        #: Why each step that was given up failed.
        self.failures: tuple[str, ...] = ()
        self._lock = _GPU if self._steps[0].on_gpu else threading.Lock()
        self._compiled: dict[Size, Run] = {}
        self._backend: Backend | None = None
        with self._lock:
            self._load()

    @property
    def description(self) -> str:
        backend = self._backend
        return f"'{self.weights.variant}' on {backend.description if backend else 'no device'}"

    @property
    def on_gpu(self) -> bool:
        return bool(self._steps) and self._steps[0].on_gpu

    def __call__(
        self, left: np.ndarray, right: np.ndarray, max_disparity: float
    ) -> tuple[Map, Map]:
        """Disparity and confidence of two images [C, H, W]."""
        size = left.shape[1], left.shape[2], self.weights.network.searched(max_disparity)
        with self._lock:
            while True:
                backend = self._backend or self._load()
                try:
                    maps = self._runner(backend, size)(left, right)
                    if self.on_gpu and not all(cv2.checkRange(x)[0] for x in maps):
                        raise RuntimeError("its answer holds NaN or infinity")
                    return maps
                except InputError:
                    raise
                except Exception as error:
                    self._compiled.pop(size, None)  # frees memory, and the next call starts afresh
                    if not self.on_gpu:
                        raise
                    self._give_up(error)
                del backend  # the next one may need its memory

    def _load(self) -> Backend:
        while self._steps:
            try:
                self._backend = self._steps[0].load(self.weights)
            except Exception as error:
                if not self.on_gpu:
                    raise
                self._give_up(error)
            else:
                log.info("Matching with %s.", self.description)
                return self._backend
        raise DeviceError(
            f"The GPU cannot be used. {' '.join(self.failures)} Check nvidia-smi and that "
            "this PyTorch is built for the GPU, or set device to auto or cpu."
        )

    def _give_up(self, error: Exception) -> None:
        self._compiled.clear()
        self._backend = None
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
        self.failures += (f"Gave up {self._steps.pop(0).name}: {cause}.",)
        log.warning("%s", self.failures[-1])

    def _runner(self, backend: Backend, size: Size) -> Run:
        run = self._compiled.pop(size, None) or self._compile(backend, size)
        self._compiled[size] = run
        return run

    def _compile(self, backend: Backend, size: Size) -> Run:
        network = self.weights.network
        network.check_memory(*size, psutil.virtual_memory().available)
        if len(self._compiled) >= _SIZES_KEPT:
            del self._compiled[next(iter(self._compiled))]
        try:
            network.check_memory(*size, backend.free_memory())
        except InputError as error:
            if self.on_gpu and not self._steps[-1].on_gpu:  # the CPU has room
                raise MemoryError("the GPU has too little free memory") from error
            raise
        run = backend.compile(*size)
        if self.on_gpu:
            check.verify(run, network, *size)
        return run
