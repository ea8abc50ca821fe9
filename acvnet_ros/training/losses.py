"""The loss terms that a recipe can name."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from acvnet_ros.models.acvnet_fast import ACVNetFast
from acvnet_ros.models.base import Prediction, StereoNetwork
from acvnet_ros.models.papers.acvnet import VolumeNetwork
from acvnet_ros.models.papers.pasm import PASMNet
from acvnet_ros.models.papers.upscaler import Upscaler
from acvnet_ros.training.batch import Batch, mean
from acvnet_ros.training.unsupervised import parallax_attention, photometric, smoothness


def smooth_l1(prediction: Prediction, batch: Batch) -> Tensor:
    """The papers' loss: smooth L1 on each supervised output, with that paper's weights."""
    truth, weight = batch.labels()
    terms = [
        share * mean(F.smooth_l1_loss(stage.float(), truth, reduction="none"), weight > 0)
        for share, stage in prediction.stages
    ]
    return torch.stack(terms).sum()


def attention_l1(prediction: Prediction, batch: Batch) -> Tensor:
    """ACVNet: smooth L1 on the attention's disparity alone, for the first stage of its schedule."""
    return smooth_l1(Prediction(prediction.disparity, stages=prediction.stages[:1]), batch)


def log_error(prediction: Prediction, batch: Batch) -> Tensor:
    """log(1 + error), which spends less than L1 on pixels that cannot be matched."""
    truth, weight = batch.labels()
    return mean((prediction.disparity - truth).abs().log1p(), weight)


def _cell_labels(prediction: Prediction, batch: Batch) -> tuple[Tensor, Tensor]:
    """Labels at the centres of the hypotheses' cells, in pixels of the images that were matched.

    Each centre is the corner between four pixels.
    """
    zoom = prediction.internals["zoom"]
    truth, weight = batch.labels()
    before, after = (slice(start, None, 4 // zoom) for start in (2 // zoom - 1, 2 // zoom))
    first, second = truth[..., before, before], truth[..., after, after]
    centre = torch.where((first - second).abs() < 1.5, (first + second) / 2, second)
    return zoom * centre, weight[..., after, after]


def attention(prediction: Prediction, batch: Batch) -> Tensor:
    """ACVNet-Fast: cross-entropy between the attention and the two bins around the truth."""
    truth, weight = _cell_labels(prediction, batch)
    logs = prediction.internals["attention"].log_softmax(1)
    bins = torch.arange(logs.shape[1], device=logs.device).view(-1, 1, 1)
    target = (1 - ((truth / 8).clamp(max=logs.shape[1] - 1) - bins).abs()).clamp(min=0)
    return mean(-(target * logs).sum(1, keepdim=True), weight)


def hypotheses(prediction: Prediction, batch: Batch) -> Tensor:
    """ACVNet-Fast: each peak and window that is near the truth, and each choice of answer."""
    truth, weight = _cell_labels(prediction, batch)
    coarse, fine = ((prediction.internals[name] - truth).abs() for name in ("peaks", "windows"))
    loss = ((0.5 * coarse.log1p() + fine.log1p()) * (coarse < 6) * weight).mean()
    for first, second, logit in prediction.internals["choices"]:
        gain = ((first - truth).abs().log1p() - (second - truth).abs().log1p()).detach()
        chosen = F.binary_cross_entropy_with_logits(logit, (gain > 0).float(), reduction="none")
        loss = loss + mean(chosen * gain.abs().clamp(max=1.5), weight)
    return loss


def confidence(prediction: Prediction, batch: Batch) -> Tensor:
    """Teaches the head whether a pixel is seen by both cameras and matched within about 2 px."""
    assert prediction.confidence_logit is not None
    error = (prediction.disparity.detach() - batch.disparity).abs()
    tolerance = (0.15 * batch.disparity).clamp(1, 2)
    right = (torch.sigmoid(6 * (1 - error / tolerance)) * batch.visible).nan_to_num(0)
    terms = F.binary_cross_entropy_with_logits(prediction.confidence_logit, right, reduction="none")
    # A robot drives into what is placed too far, so trusting that costs more than other errors.
    behind = (prediction.disparity.detach() < batch.disparity / 1.2) & (error > 3) & batch.visible
    return mean(terms * (1 + 1.5 * behind), batch.disparity.isfinite() | ~batch.visible)


def restoration(prediction: Prediction, batch: Batch) -> Tensor:
    """The upscaler: each image's log squared error, as PSNR counts it, at each factor."""
    errors = (
        (image - batch.left).square().mean((1, 2, 3))
        for _, image, _ in prediction.internals["restored"]
    )
    return torch.stack([(error + 4).log().mean() for error in errors]).mean()


def correspondence(prediction: Prediction, batch: Batch) -> Tensor:
    """The upscaler: cross-entropy between its attention and the two columns around the match."""
    terms = []
    for factor, _, attention in prediction.internals["restored"]:
        centres = ..., slice(factor // 2, None, factor), slice(factor // 2, None, factor)
        columns = torch.arange(attention.shape[3], device=attention.device)
        match = (columns - batch.disparity[centres][:, 0].nan_to_num(0) / factor).unsqueeze(3)
        target = (1 - (match - columns).abs()).clamp(min=0)
        logs = (attention + 1e-6).log()
        terms.append(mean(-(target * logs).sum(3), batch.visible[centres][:, 0]))
    return torch.stack(terms).mean()


Loss = Callable[[Prediction, Batch], Tensor]

#: Each loss, and the kind of network that has what it reads.
_NEEDS: dict[Loss, type[StereoNetwork]] = {
    **dict.fromkeys((smooth_l1, log_error, photometric, smoothness), StereoNetwork),
    **dict.fromkeys((attention, hypotheses, confidence), ACVNetFast),
    attention_l1: VolumeNetwork,
    parallax_attention: PASMNet,
    **dict.fromkeys((restoration, correspondence), Upscaler),
}
LOSSES = {loss.__name__: loss for loss in _NEEDS}
UNSUPERVISED = {loss.__name__ for loss in (photometric, smoothness, parallax_attention)}


def usable_losses(network: type[StereoNetwork]) -> list[str]:
    return [loss.__name__ for loss, kind in _NEEDS.items() if issubclass(network, kind)]
