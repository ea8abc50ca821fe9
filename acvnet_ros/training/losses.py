"""The loss terms that a recipe can name."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from acvnet_ros.models.base import Prediction


@dataclass(frozen=True)
class Batch:
    """Maps [N, C, H, W]: images from 0 to 255, and the labels of `Sample`."""

    left: Tensor
    right: Tensor
    disparity: Tensor
    visible: Tensor
    max_disparity: int

    def to(self, device: torch.device) -> "Batch":
        left, right, disparity, visible = (x.to(device) for x in (self.left, self.right, self.disparity, self.visible))
        return Batch(left, right, disparity, visible, self.max_disparity)

    def labels(self) -> tuple[Tensor, Tensor]:
        """Finite disparities and each one's weight, which is 0 where unknown or out of range."""
        usable = self.disparity < self.max_disparity - 2
        return torch.where(usable, self.disparity, 0), usable * (0.5 + 0.5 * self.visible)


def mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def smooth_l1(prediction: Prediction, batch: Batch) -> Tensor:
    """The papers' loss: smooth L1 on each supervised output, with that paper's weights."""
    truth, weight = batch.labels()
    terms = [
        share * mean(F.smooth_l1_loss(stage.float(), truth, reduction="none"), weight > 0)
        for share, stage in prediction.stages
    ]
    return torch.stack(terms).sum()


def log_error(prediction: Prediction, batch: Batch) -> Tensor:
    """log(1 + error), which spends less than L1 on pixels that cannot be matched."""
    truth, weight = batch.labels()
    return mean((prediction.disparity - truth).abs().log1p(), weight)


def _quarter_labels(batch: Batch) -> tuple[Tensor, Tensor]:
    """Labels at the centre of each 4x4 block, which is the corner between four pixels."""
    truth, weight = batch.labels()
    first, second = truth[..., 1::4, 1::4], truth[..., 2::4, 2::4]
    return torch.where((first - second).abs() < 1.5, (first + second) / 2, second), weight[..., 2::4, 2::4]


def attention(prediction: Prediction, batch: Batch) -> Tensor:
    """ACVNet-Fast: cross-entropy between the attention and the two bins around the truth."""
    truth, weight = _quarter_labels(batch)
    logs = prediction.internals["attention"].log_softmax(1)
    bins = torch.arange(logs.shape[1], device=logs.device).view(-1, 1, 1)
    target = (1 - ((truth / 8).clamp(max=logs.shape[1] - 1) - bins).abs()).clamp(min=0)
    return mean(-(target * logs).sum(1, keepdim=True), weight)


def hypotheses(prediction: Prediction, batch: Batch) -> Tensor:
    """ACVNet-Fast: each peak and window that is near the truth, and the choice between them."""
    truth, weight = _quarter_labels(batch)
    peaks, windows, choice = (prediction.internals[k] for k in ("peaks", "windows", "choice"))
    coarse, fine = (peaks - truth).abs(), (windows - truth).abs()
    near = (coarse < 6) * weight
    gain = (fine[:, :1].log1p() - fine[:, 1:].log1p()).detach()
    chosen = F.binary_cross_entropy_with_logits(choice, (gain > 0).float(), reduction="none")
    errors = (0.5 * coarse.log1p() + fine.log1p()) * near
    return errors.mean() + mean(chosen * gain.abs().clamp(max=1.5), weight)


def confidence(prediction: Prediction, batch: Batch) -> Tensor:
    """Teaches the head whether a pixel is seen by both cameras and matched within about 2 px."""
    error = (prediction.disparity.detach() - batch.disparity).abs()
    tolerance = (0.15 * batch.disparity).clamp(1, 2)
    right = (torch.sigmoid(6 * (1 - error / tolerance)) * batch.visible).nan_to_num(0)
    terms = F.binary_cross_entropy_with_logits(prediction.confidence_logit, right, reduction="none")
    return mean(terms, batch.disparity.isfinite() | ~batch.visible)


LOSSES: dict[str, Callable[[Prediction, Batch], Tensor]] = {
    loss.__name__: loss for loss in (smooth_l1, log_error, attention, hypotheses, confidence)
}
