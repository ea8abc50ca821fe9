"""acvnet match"""

import argparse
import logging
from pathlib import Path

import numpy as np
import plyfile
from tqdm import tqdm

from acvnet_ros import folders
from acvnet_ros.cli import options
from acvnet_ros.cli.sources import ideal_infos
from acvnet_ros.errors import InputError
from acvnet_ros.files import replacing
from acvnet_ros.frame import Frame
from acvnet_ros.geometry import clouds, images
from acvnet_ros.pipeline import Pipeline, configure, noticing_raw

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help="An image, or a folder of them.")
    parser.add_argument("right", type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--focal",
        type=float,
        metavar="PIXELS",
        help="With --baseline, in place of a calibration file.",
    )
    options.add_camera(parser)


def _write_cloud(frame: Frame, path: Path) -> None:
    valid = frame.result.valid
    vertices = np.empty(
        np.count_nonzero(valid),
        [(axis, "<f4") for axis in "xyz"] + [(c, "u1") for c in ("red", "green", "blue")],
    )
    cloud, colours = (
        clouds.organised(frame.depth, frame.camera, None, False)[valid],
        images.bgr(frame.left)[valid],
    )
    for name, column in zip(
        vertices.dtype.names or (),
        (cloud["x"], cloud["y"], cloud["z"], *colours.T[::-1]),
        strict=True,
    ):
        vertices[name] = column
    with replacing(path) as partial:
        plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write(str(partial))


def _write(frame: Frame, folder: Path, metric: bool) -> None:
    result = frame.result
    images.write(
        folder / "disparity.pfm", result.disparity + np.float32(frame.camera.cx_difference)
    )
    images.write(folder / "disparity.png", images.colourise(result.disparity, result.valid))
    images.write(folder / "valid.png", result.valid * np.uint8(255))
    if frame.settings.rectify:
        images.write(folder / "left_rectified.png", frame.left)
    if frame.fault:
        raise InputError(frame.fault)
    if metric:
        images.write(folder / "depth.pfm", frame.depth)
        _write_cloud(frame, folder / "cloud.ply")


def run(arguments: argparse.Namespace) -> int:
    settings = configure(noticing_raw(options.given(arguments)))
    if not settings.calibration_files and (arguments.focal is None) != (not settings.baseline):
        raise InputError("Give both --focal and --baseline, or --calibration.")
    if settings.calibration_files and arguments.focal is not None:
        raise InputError("Give either --focal or --calibration.")
    metric = bool(settings.calibration_files or settings.baseline)
    several = arguments.left.is_dir()
    if several != arguments.right.is_dir():
        raise InputError(
            f"Give two images or two folders, not {arguments.left} and {arguments.right}."
        )
    pairs, alone = (
        folders.pairs(arguments.left, arguments.right)
        if several
        else ([(arguments.left, arguments.right)], [])
    )
    for path in alone:
        log.warning("Skipped %s, which has no partner.", path)

    pipeline, failed, said = Pipeline(settings), len(alone), set[str]()
    for left_path, right_path in tqdm(pairs, disable=None if several else True, unit="pair"):
        try:
            left, right = images.read(left_path), images.read(right_path)
            frame = pipeline(left, right, ideal_infos(left, arguments.focal))
            camera = frame.camera
            notes = [f"Baseline {camera.baseline:.4f} m, focal length {camera.fx:.1f} px."] * metric
            for note in (*notes, *frame.warnings):
                if note not in said:
                    said.add(note)
                    tqdm.write(note)
            _write(
                frame, arguments.output / left_path.stem if several else arguments.output, metric
            )
        except InputError as error:
            if not several:
                raise
            failed += 1
            log.warning("Skipped %s. %s", left_path.name, error)
    total = len(pairs) + len(alone)
    print(
        f"Wrote {total - failed} of {total} {'pairs' if several else 'pair'} to {arguments.output}."
    )
    return int(failed > 0)
