"""Scores `acvnet upscale` beside bicubic enlargement, and with the left image given twice.

python benchmarks/upscaling.py FOLDER ...

Each pair in the data sets is shrunk, enlarged again and compared with its left image.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from acvnet_ros.cli import options
from acvnet_ros.cli.main import keep_freed_memory
from acvnet_ros.evaluation import datasets
from acvnet_ros.runtime.upscaling import StereoUpscaler

SHRINKING = {"bicubic": Image.Resampling.BICUBIC, "area": Image.Resampling.BOX}

keep_freed_memory()
upscaler, rows = StereoUpscaler(), []
pairs = [scene.load() for folder in sys.argv[1:] for scene in datasets.find(Path(folder))]
for factor in (2, 4):
    for name, kernel in SHRINKING.items():
        scores = []
        for pair in pairs:
            height, width = (length // factor for length in pair.left.shape[:2])
            truth, other = (x[: factor * height, : factor * width] for x in (pair.left, pair.right))
            left, right = (
                np.asarray(Image.fromarray(x).resize((width, height), kernel))
                for x in (truth, other)
            )
            plain = cv2.resize(left, truth.shape[1::-1], interpolation=cv2.INTER_CUBIC)
            results = plain, upscaler(left, left, factor), upscaler(left, right, factor)
            scores.append([cv2.PSNR(result, truth) for result in results])
        rows.append([factor, name, *(f"{score:.2f}" for score in np.mean(scores, 0))])
print(f"Mean PSNR in dB over {len(pairs)} pairs:")
options.print_table(["factor", "shrunk by", "bicubic", "left twice", "both views"], rows)
