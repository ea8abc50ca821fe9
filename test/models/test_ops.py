"""Both forms of each operation, against a definition written out here."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from acvnet_ros.models import ops, volumes

WILD = [torch.nan, torch.inf, -torch.inf, 1e30, -1e30, 1e4, -1e4]


@pytest.fixture(autouse=True, params=["cpu", "gpu"])
def form(request, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(ops, "on_cpu", lambda x: request.param == "cpu")


def moved(right, disparities):
    """The right features at each disparity, as a volume."""
    return torch.stack(
        [F.pad(right, (d, -d)) if d < right.shape[3] else 0 * right for d in disparities], 2
    )


def test_unit_gives_length_one_and_lets_the_shortest_fade():
    x = torch.randn(2, 6, 3, 5) * torch.tensor([0, 1e-3, 1, 10, 1e4])
    assert_close(ops.unit(x), x / (x.square().sum(1, keepdim=True) + 1e-4).sqrt())
    assert_close(ops.unit(x.half()), ops.unit(x.half().float()))  # squares beyond float16


def test_descriptors_and_cosines_keep_views_pairs_and_levels_apart():
    maps = list(torch.randn(3, 4, 5, 3, 20))
    describers = [nn.Conv2d(5, 6, 1) for _ in maps]
    for views, describe, actual in zip(
        maps, describers, ops.cosines(maps, describers, 8), strict=True
    ):
        left, right = ops.unit(describe(views[:2])), ops.unit(describe(views[2:]))
        assert_close(ops.descriptors(views, describe), (left, right))
        assert_close(actual, (left.unsqueeze(2) * moved(right, range(8))).sum(1, keepdim=True))


@pytest.mark.parametrize(("width", "bins", "groups"), [(7, 12, 1), (16, 4, 2), (45, 24, 3)])
def test_volumes(width, bins, groups):
    left, right = torch.randn(2, 2, 6, 3, width)
    volume = moved(right, range(bins))
    assert_close(
        ops.correlation(left, right, bins, groups),
        (left.unsqueeze(2) * volume).unflatten(1, (groups, -1)).sum(2),
    )
    assert_close(ops.sample_right(right, volumes.all_disparities(bins, left)), volume)
    between = volumes.warp_right(right, torch.full((2, 1, 3, width), 2.25))[:, :, 0]
    assert_close(between, 0.75 * volume[:, :, 2] + 0.25 * volume[:, :, 3])

    chosen = torch.randint(-1, bins, (2, 5, 3, width))
    products = (left.unsqueeze(2) * moved(right, range(-1, bins))).sum(1)
    assert_close(
        ops.correlation_at(left, right, bins, chosen.float()), products.gather(1, chosen + 1)
    )


@pytest.mark.parametrize("bins", [4, 24, 128])
def test_two_peaks_are_the_best_separate_ones(bins):
    logs = (torch.rand(2, bins, 5, 7).argsort(1) / 10).log_softmax(1)
    positions, masses = ops.two_peaks(logs)
    index, left_over = torch.arange(bins).view(-1, 1, 1), logs.exp()
    for k in range(2):
        peak = left_over * ((index - left_over.argmax(1, keepdim=True)).abs() <= 1)
        assert_close(masses[:, k], peak.sum(1))
        assert_close(positions[:, k], (peak * index).sum(1) / peak.sum(1), atol=1e-3, rtol=0)
        left_over = left_over - peak


def test_two_peaks_pass_finite_gradients():
    logits = (30 * torch.randn(1, 8, 3, 4)).requires_grad_()
    sum(x.sum() for x in ops.two_peaks(logits.log_softmax(1))).backward()
    assert logits.grad.isfinite().all()
    assert logits.grad.any()


@pytest.mark.parametrize("value", WILD)
def test_a_wild_value_takes_no_index_out_of_range_and_spoils_only_its_pixel(value):
    left, right = torch.randn(2, 1, 6, 3, 20)
    for operation, clean in (
        (lambda x: ops.sample_right(right, x), torch.ones(1, 2, 3, 20)),
        (lambda x: ops.correlation_at(left, right, 8, x), torch.ones(1, 2, 3, 20)),
        (lambda x: torch.cat(ops.two_peaks(x)), torch.randn(1, 8, 3, 20).log_softmax(1)),
    ):
        spoilt = clean.clone()
        spoilt[..., 0, 0] = spoilt[..., -1, -1] = value
        assert_close(operation(spoilt)[..., 1:-1], operation(clean)[..., 1:-1])


def test_channels_spread_into_blocks():
    x = torch.randn(2, 16, 3, 5)
    for down, across in itertools.product(range(4), repeat=2):
        assert_close(ops.spread(x)[:, 0, down::4, across::4], x[:, 4 * down + across])
    volume = torch.randn(2, 8, 2, 3, 5)
    for channel, (d, h, w) in enumerate(itertools.product(range(2), repeat=3)):
        assert_close(ops.spread_volume(volume)[:, d::2, h::2, w::2], volume[:, channel])


@pytest.mark.parametrize("size", [(2, 3, 4, 9), (2, 3, 2, 4, 9), (1, 1, 2, 1)])
def test_running_maxima(size):
    x = torch.rand(size)
    from_left, from_right = ops.running_maxima(x)
    for k in range(size[-1]):
        assert_close(from_left[..., k], x[..., : k + 1].amax(-1))
        assert_close(from_right[..., k], x[..., k:].amax(-1))


def test_blend():
    start, end, share = torch.rand(3, 2, 4, 5)
    assert_close(ops.blend(start, end, share), (1 - share) * start + share * end)


def test_columns_around_and_between():
    whole, fraction = torch.randint(20, (3, 2, 4, 5)).float(), torch.rand(3, 2, 4, 5)
    columns = ops.columns_around(whole)
    assert_close(columns, torch.cat([whole + step for step in (-1, 0, 1, 2)], 1))
    assert_close(
        ops.between_columns(columns, fraction),
        torch.cat([whole + fraction + step for step in (-1, 0, 1)], 1),
    )


def test_soft_argmin():
    cost = torch.randn(3, 7, 4, 5)
    offsets, last = ops.soft_argmin(cost)
    for peak in range(2):
        shares = cost[:, peak:6:2].softmax(1)
        assert_close(offsets[:, peak], (shares * torch.arange(-1, 2).view(3, 1, 1)).sum(1))
    assert_close(last, cost[:, 6:])


def test_joined_changes_no_value():
    x = torch.rand(2, 5, 3, 4) * 2 - 1
    assert_close(ops.joined([x[:, :2], x[:, 2:]]), x)


def test_regressing_an_enlarged_volume_by_a_matrix_product_changes_nothing():
    logits = torch.randn(2, 6, 5, 7, generator=torch.Generator().manual_seed(0)) * 4
    enlarged = F.interpolate(logits[:, None], scale_factor=4.0, mode="trilinear")[:, 0]
    assert_close(volumes.regress_enlarged(logits, 4), volumes.regress(enlarged))
