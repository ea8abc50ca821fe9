"""The new MCAP bag and its preview video."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from acvnet_ros.errors import InputError
from acvnet_ros.formats import video_files
from acvnet_ros.geometry import images
from acvnet_ros.pipeline.frame import Frame
from acvnet_ros.streams import outputs
from acvnet_ros.streams.bag_reader import TF

_FOREVER = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST, 100, interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL, _FOREVER, _FOREVER,
    interfaces.QosLiveliness.AUTOMATIC, _FOREVER, False,
)  # fmt: skip


class BagWriter:
    """Each file is made when there is first something to write. `close` leaves only whole ones."""

    def __init__(self, path: Path, video: Path | None, rate: float) -> None:
        for target in (path, video):
            if target and target.exists():
                raise InputError(
                    f"{target} exists already, and is never overwritten. Choose another name."
                )
        if video and video.suffix.lower() not in (".mp4", ".m4v", ".mov", ".avi", ".mkv"):
            raise InputError(f"Cannot write the video {video}. Give a name that ends in .mp4.")
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, interfaces.Connection] = {}
        self._video = video_files.Writer(video, rate) if video else None
        self._opened = self._matched = self._broken = False

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._broken = True
            raise InputError(
                f"Cannot write the bag {self._writer.path}: {error.strerror}. Make room on its "
                "disk, choose another place, or write fewer --topics."
            ) from error

    def write(self, topic: str, kind: str, time: int, data: bytes) -> None:
        with self._writing():
            if not self._writer.storage:
                self._opened = self._opened or not self._writer.path.exists()
                self._writer.open()
            if topic not in self._connections:
                profiles = [_LATCHED] if topic.endswith("tf_static") else []
                self._connections[topic] = self._writer.add_connection(
                    topic, kind, typestore=outputs.TYPES, offered_qos_profiles=profiles
                )
            self._writer.write(self._connections[topic], time, data)

    def show(self, frame: Frame) -> None:
        """To be called for each pair that could be matched."""
        if self._video:  # first, as one that cannot be begun must leave no bag
            self._video.write(np.hstack([images.bgr(frame.left), frame.picture()]))
        self._matched = True

    @property
    def worth_keeping(self) -> bool:
        """If not, it would only block a retry."""
        results = any(each.msgtype != TF for each in self._connections.values())
        return self._matched and results and not self._broken

    def close(self) -> None:
        try:
            if self.worth_keeping:
                with self._writing():
                    self._writer.close()
        finally:
            if self._opened and not self.worth_keeping:
                with contextlib.suppress(OSError):
                    self._writer.abort()
                shutil.rmtree(self._writer.path, ignore_errors=True)
            if self._video:
                self._video.close(self.worth_keeping)
