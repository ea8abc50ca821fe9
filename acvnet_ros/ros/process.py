"""Running the node as a process that ends cleanly, and soon, on SIGINT or SIGTERM."""

import os
import signal
import threading
from concurrent.futures import Future

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from acvnet_ros.errors import InputError

#: Seconds that work in hand gets to finish.
_GRACE = 1.0


def _spin(stopping: threading.Event) -> None:
    from acvnet_ros.ros.node import StereoNode  # takes seconds, in which a signal must be heard

    node = StereoNode()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        try:
            executor.spin_once(0.1)
        except Exception as error:  # rclpy raises here on an impossible lifecycle request
            node.get_logger().error(f"A request failed: {error}", throttle_duration_sec=1)
    node.destroy_node()


def run(arguments: list[str]) -> None:
    """`arguments` are those from `--ros-args` on."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        rclpy.init(args=["stereo_node", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"The ROS arguments are wrong: {error}") from error
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            _spin(stopping)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)
        stopping.set()

    thread = threading.Thread(target=work, name="executor", daemon=True)
    thread.start()
    while not stopping.wait(0.1):
        pass
    thread.join(_GRACE)
    if thread.is_alive():  # deep in a compilation, which cannot be interrupted
        os._exit(0)
    rclpy.try_shutdown()
    outcome.result()
