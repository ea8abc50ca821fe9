"""The node's output topics."""

import importlib
import time
from collections.abc import Collection
from typing import Any

from rclpy.node import Node

from acvnet_ros.node import qos
from acvnet_ros.pipeline.settings import NODE_NAME, Settings
from acvnet_ros.streams.outputs import OUTPUTS, offered

#: The beginnings of our topics that a camera's or a lidar's driver may have too.
_COMMON = ("left/", "right/", "depth/", "scan", "confidence")


def message_class(name: str) -> type:
    """The rclpy class of a type such as sensor_msgs/msg/Image."""
    module, _, leaf = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), leaf)


class Publishers:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._taken = node, frozenset[str]()
        classes = {topic: message_class(OUTPUTS[topic].type) for topic in offered(settings)}
        try:
            classes["stats"] = message_class("acvnet_ros/msg/Stats")
        except ImportError:
            node.get_logger().info(
                "There is no `stats` topic, as only a colcon build generates its message."
            )
        self._all = {
            topic: node.create_publisher(
                kind, topic, 1, qos_overriding_options=qos.overrides(node, topic, "publisher")
            )
            for topic, kind in classes.items()
        }

    def wanted(self) -> set[str]:
        """The topics that someone reads."""
        read = {topic for topic, each in self._all.items() if each.get_subscription_count()}
        return read - self._taken

    def avoid_clashes(self, inputs: Collection[str], scanning: bool = False) -> list[str]:
        """Keep off the topics that a driver owns.

        Returns those of them that someone reads, and `scan` only if the user is `scanning`.
        """
        ours = NODE_NAME, self._node.get_name(), "_NODE_NAME_UNKNOWN_"

        def is_taken(name: str) -> bool:
            if self._node.count_publishers(name) < 2:
                return name in inputs
            others = self._node.get_publishers_info_by_topic(name)
            return any(each.node_name not in ours for each in others)

        common = {t: each for t, each in self._all.items() if t.startswith(_COMMON)}
        self._taken = frozenset(t for t, each in common.items() if is_taken(each.topic_name))
        taken = (common[topic] for topic in sorted(self._taken) if scanning or topic != "scan")
        return [each.topic_name for each in taken if each.get_subscription_count()]

    def publish(self, topic: str, message: bytes) -> float:
        """Returns the seconds that the middleware took."""
        began = time.perf_counter()
        self._all[topic].publish(message)
        return time.perf_counter() - began

    def publish_stats(self, **fields: Any) -> None:
        publisher = self._all["stats"]
        publisher.publish(publisher.msg_type(**fields))

    def close(self) -> None:
        for publisher in self._all.values():
            self._node.destroy_publisher(publisher)
