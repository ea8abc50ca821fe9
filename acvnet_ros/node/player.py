"""A stand-in camera and a listener on real topics, and the node as a child process."""

import contextlib
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor

from acvnet_ros.errors import InputError
from acvnet_ros.formats.files import CONFIG
from acvnet_ros.geometry.camera import CameraInfo
from acvnet_ros.node.publishers import message_class
from acvnet_ros.streams import decoding, outputs, topics

FRAME = "left_optical"
#: Seconds that the node gets for one answer, which may include its start.
_PATIENCE = 120


def keep_off_the_network() -> None:
    """Make this process and its children talk over shared memory alone. Call before rclpy.init."""
    profile = str(CONFIG / "shared_memory.xml")
    os.environ.update(FASTRTPS_DEFAULT_PROFILES_FILE=profile, FASTDDS_DEFAULT_PROFILES_FILE=profile)
    os.environ.update(
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp", ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT"
    )
    for name in ("ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):  # each adds UDP
        os.environ.pop(name, None)


@contextlib.contextmanager
def node_process(
    namespace: str, arguments: Sequence[str] = (), **options: Any
) -> Iterator[subprocess.Popen]:
    command = [
        sys.executable,
        "-m",
        "acvnet_ros",
        "node",
        "--ros-args",
        "-r",
        f"__ns:={namespace}",
        *arguments,
    ]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Player:
    """Publishes in the node's namespace, and hears what the node answers."""

    def __init__(self, namespace: str) -> None:
        self.node = rclpy.create_node("player", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}

    def publisher(self, topic: str, kind: str = topics.IMAGE, qos: Any = 5) -> Any:
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(message_class(kind), topic, qos)
        return self._publishers[topic]

    def meet(self, node: subprocess.Popen) -> None:
        """Wait until the node listens to what `play` sends, so that it misses no calibration."""
        kinds = {"camera_info": topics.INFO, "image_rect": topics.IMAGE}
        ours = [self.publisher(f"{s}/{n}", k) for s in ("left", "right") for n, k in kinds.items()]
        self.wait(
            lambda: node.poll() is not None or all(each.get_subscription_count() for each in ours),
            _PATIENCE,
        )

    def send(self, topic: str, message: Any) -> None:
        """Publish a message built by `outputs`."""
        self.publisher(topic, message.__msgtype__).publish(outputs.serialise(message))

    def play(
        self,
        left: np.ndarray,
        right: np.ndarray,
        infos: Sequence[CameraInfo],
        stamp: int,
        image: str = "image_rect",
    ) -> None:
        head = outputs.header(stamp, FRAME)
        for side, info in zip(("left", "right"), infos, strict=False):
            self.send(f"{side}/camera_info", outputs.camera_info(head, info))
        for side, pixels in (("left", left), ("right", right)):
            self.send(f"{side}/{image}", outputs.image(head, pixels))

    def listen(
        self, topic: str, callback: Callable[[Any], object], kind: str = "", **options: Any
    ) -> Any:
        return self.node.create_subscription(
            message_class(kind or outputs.OUTPUTS[topic].type), topic, callback, 10, **options
        )

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(min(left, 0.02))
        return bool(condition())

    @contextlib.contextmanager
    def hearing(self, node: subprocess.Popen, topic: str) -> Iterator[Callable[..., Any]]:
        """Gives a function that waits for the answer to a stamp, and may `resend` a new pair."""
        answers: deque[Any] = deque(maxlen=1)
        subscription = self.listen(topic, lambda message: answers.append(message))

        def answer(stamp: int, resend: Callable[[int], object] | None = None) -> Any:
            deadline = time.monotonic() + _PATIENCE
            while not self.wait(lambda: answers and decoding.stamp(answers[0]) >= stamp, 0.5):
                if node.poll() is not None or time.monotonic() > deadline:
                    raise InputError(f"The node gives no `{topic}`. Its messages, above, say why.")
                if resend:
                    resend(time.time_ns())
            return answers[0]

        try:
            yield answer
        finally:
            self.node.destroy_subscription(subscription)

    def round_trips(
        self, node: subprocess.Popen, topic: str, send: Callable[[int], object], seconds: float
    ) -> tuple[Any, list[float]]:
        """`send` one stamped pair at a time. Returns the last answer, and how long each took."""
        with self.hearing(node, topic) as answer:

            def trip() -> float:
                began = time.perf_counter()
                send(stamp := time.time_ns())
                answer(stamp)
                return time.perf_counter() - began

            answer(time.time_ns(), send)  # until the node is up and has found this listener
            trip()  # outlasts the pairs that were sent meanwhile
            deadline, trips = time.monotonic() + seconds, [trip()]
            while time.monotonic() < deadline:
                trips.append(trip())
            return answer(0), trips

    def close(self) -> None:
        self.executor.shutdown()
        self.node.destroy_node()


def cloud_points(message: Any) -> np.ndarray:
    """A PointCloud2 as a structured array [height, width]."""
    fields = message.fields
    layout = {
        "names": [f.name for f in fields],
        "formats": ["<f4"] * len(fields),
        "offsets": [f.offset for f in fields],
        "itemsize": message.point_step,
    }
    return np.frombuffer(message.data, np.dtype(layout)).reshape(message.height, message.width)  # type: ignore[call-overload]
