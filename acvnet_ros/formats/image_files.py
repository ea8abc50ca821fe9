"""Images as files, and as the bytes of one."""

import contextlib
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from acvnet_ros.errors import InputError
from acvnet_ros.formats.files import read_bytes, replacing
from acvnet_ros.geometry.limits import MAX_SIDE, check_size

MAX_FILE = 1 << 30
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
#: At the file's own depth, and turned as its EXIF data says.
UPRIGHT = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_KINDS = (PngImageFile, JpegImageFile, TiffImageFile, BmpImageFile, PpmImageFile, WebPImageFile)


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged, or is not an image. PNG, JPEG, TIFF and PFM are read.")


def _check_header(file: BinaryIO, name: str) -> None:
    """A small file can state a size that would take gigabytes to decode."""
    for kind in _KINDS:  # PIL.Image.open would warn or raise by a limit of its own
        file.seek(0)
        try:
            width, height = kind(file).size
        except (SyntaxError, OSError, ValueError):
            continue
        if max(width, height) > MAX_SIDE:
            check_size(width, height, name)
        return
    raise _damaged(name)


def _decoded(data: bytes | np.ndarray, name: str, flags: int) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise _damaged(name)
    return image


def decode(data: np.ndarray, name: str) -> np.ndarray:
    """The bytes of an image file as an array, at their own depth."""
    _check_header(io.BytesIO(data.data), name)
    return _decoded(data, name, cv2.IMREAD_UNCHANGED)


def read(path: Path, flags: int = UPRIGHT) -> np.ndarray:
    if path.is_file() and path.suffix.lower() != ".pfm":
        with contextlib.suppress(OSError), path.open("rb") as file:  # read_bytes says why not
            _check_header(file, str(path))
    data = read_bytes(path, MAX_FILE)
    if path.suffix.lower() == ".pfm":  # uncompressed, so its length limits its size
        # OpenCV divides a PFM by the scale in its header, which Middlebury sets only for viewers.
        data, found = re.subn(rb"\A(P[fF]\s+\d+\s+\d+\s+-?)[\d.e-]+", rb"\g<1>1", data)
        data *= found
    return _decoded(data, str(path), flags)


def read_mask(path: Path) -> np.ndarray:
    """False where the image is black. What is transparent is not black."""
    image = read(path, cv2.IMREAD_UNCHANGED)
    if image.dtype.kind != "u":
        raise InputError(f"The mask {path} holds {image.dtype}. Save it as a PNG.")
    channels = image.reshape(*image.shape[:2], -1)
    kept = channels[..., :3].max(2) > channels[..., :3].max() // 12  # JPEG's black is not quite 0
    if channels.shape[2] == 4:
        kept |= channels[..., 3] < np.iinfo(image.dtype).max // 2
    if kept.mean() < 0.1:
        raise InputError(
            f"The mask {path} is nearly all black. Paint the robot black, and the rest white."
        )
    return kept


def check_name(path: Path) -> None:
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"Cannot tell an image format from the name {path}. End it with .png.")


def write(path: Path, image: np.ndarray) -> None:
    check_name(path)
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, image)[1].data)


def write_animation(path: Path, pictures: Sequence[np.ndarray], seconds: Sequence[float]) -> None:
    """BGR pictures as a GIF that loops, each shown for its time."""
    first, *rest = (
        Image.fromarray(x[..., ::-1]).quantize(64, dither=Image.Dither.NONE) for x in pictures
    )
    with replacing(path) as partial:
        durations = [round(1000 * each) for each in seconds]
        first.save(partial, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
