"""Running the node's pipeline over a recording, into a new MCAP bag."""

import contextlib
import logging
import posixpath
import shutil
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from acvnet_ros.errors import InputError
from acvnet_ros.frame import Frame
from acvnet_ros.geometry import images
from acvnet_ros.pipeline import Pipeline
from acvnet_ros.ros import outputs
from acvnet_ros.ros.intake import Pair
from acvnet_ros.ros.recording import Recording

log = logging.getLogger(__name__)

_TF = "tf2_msgs/msg/TFMessage"
_FOREVER = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST, 100, interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL, _FOREVER, _FOREVER,
    interfaces.QosLiveliness.AUTOMATIC, _FOREVER, False,
)  # fmt: skip


class _Output:
    """The new bag and the preview video. Each is made when there is first something to write."""

    def __init__(self, path: Path, video: Path | None, rate: float) -> None:
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, interfaces.Connection] = {}
        self._video_path, self._rate = video, rate
        self._video: cv2.VideoWriter | None = None

    def write(self, topic: str, kind: str, time: int, data: memoryview) -> None:
        if not self._connections:
            self._writer.open()
        if topic not in self._connections:
            profiles = [_LATCHED] if topic.endswith("tf_static") else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=outputs.TYPES, offered_qos_profiles=profiles
            )
        self._writer.write(self._connections[topic], time, data)

    def show(self, frame: Frame) -> None:
        if self._video_path is None:
            return
        picture = np.hstack([images.bgr(frame.left), frame.picture()])
        if self._video is None:
            self._size = picture.shape[1], picture.shape[0] // 2 * 2
            self._video_path.parent.mkdir(parents=True, exist_ok=True)
            self._video = cv2.VideoWriter(
                str(self._video_path), cv2.VideoWriter.fourcc(*"mp4v"), self._rate, self._size
            )
            if not self._video.isOpened():
                raise InputError(
                    f"Cannot write the video {self._video_path}. Give a writable name that ends "
                    "in .mp4."
                )
        self._video.write(cv2.resize(picture, self._size))

    def close(self) -> None:
        if self._connections:
            self._writer.close()
            if all(c.msgtype == _TF for c in self._connections.values()):
                shutil.rmtree(self._writer.path)  # no pair was matched, and it would block a retry
        if self._video:
            self._video.release()


def convert(
    recording: Recording,
    path: Path,
    topics: Collection[str] = tuple(outputs.OUTPUTS),
    namespace: str = "",
    video: Path | None = None,
    advance: Callable[[], object] = lambda: None,
) -> Counter[str]:
    """Returns how many pairs were "matched" and "refused". An interrupt leaves a whole bag."""
    for target in (path, video):
        if target and target.exists():
            raise InputError(
                f"{target} exists already, and is never overwritten. Choose another name."
            )
    pipeline, counts, said = Pipeline(recording.settings), Counter[str](), set[str]()
    rate = min(max(recording.length / max(recording.reader.duration / 1e9, 1e-3), 1), 120)
    output = _Output(path, video, round(rate, 2))

    def say(*texts: str) -> None:
        for text in filter(None, texts):
            if (kind := "".join(filter(str.isalpha, text))) not in said:
                said.add(kind)
                log.warning("%s", text)

    def store(time: int, pair: Pair, frame: Frame) -> None:
        for topic, data in outputs.messages(frame, pair.stamp, pair.left.header.frame_id, topics):
            output.write(
                posixpath.join("/", namespace, topic), outputs.OUTPUTS[topic].type, time, data
            )
        output.show(frame)
        say(
            frame.fault,
            *frame.warnings,
            frame.blindness if "obstacles" in topics and not frame.fault else "",
        )

    def copy_transforms(time: int, topic: str, message: Any) -> None:
        output.write(
            posixpath.join("/", topic),
            _TF,
            time,
            outputs.serialise(outputs.transforms(message)),
        )

    # One thread writes a pair's outputs while the next pair is matched. Signals never interrupt it.
    with contextlib.closing(output), ThreadPoolExecutor(1) as writing:
        pending: list[Future[None]] = []
        for time, topic, item in recording.events():
            while pending and (pending[0].done() or len(pending) > (100 if topic else 1)):
                pending.pop(0).result()
            if topic:
                pending.append(writing.submit(copy_transforms, time, topic, item))
                continue
            try:
                frame = pipeline.match(recording.intake.views(item, pipeline))
                recording.intake.paint(frame, item)
                pending.append(writing.submit(store, time, item, frame))
                counts["refused" if frame.fault else "matched"] += 1
            except InputError as error:
                say(f"Skipped a pair. {error}")
                counts["refused"] += 1
            advance()
        for job in pending:
            job.result()
    return counts
