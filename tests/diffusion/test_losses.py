import math

import pytest
import torch

from layoutloop.diffusion.losses import content_loss, layout_loss, relation_loss, size_logits


def boxes(*edges):
    return torch.tensor([edges], dtype=torch.float32, requires_grad=True)


def test_the_likeliest_size_relation_changes_at_the_margin():
    assert size_logits(torch.tensor([-0.11, -0.09, 0.09, 0.11]), 0.1, 0.6).argmax(dim=1).tolist() == [0, 1, 1, 2]


def test_the_relation_loss_counts_only_given_relations_and_larger_means_the_column():
    edges, sizes = boxes((0, 0, 0.2, 0.2), (0, 0, 0.2, 0.2), (0, 0, 0.4, 0.4)), torch.zeros(1, 3, 3, dtype=torch.long)
    assert relation_loss(edges, sizes, 0.1, 0.6).item() == 0
    sizes[0, 0, 1] = 2
    assert relation_loss(edges, sizes, 0.1, 0.6).item() == pytest.approx(math.log(1 + 2 * math.exp(-1 / 3)))
    sizes[0, 0, 1:] = torch.tensor([0, 3])
    assert relation_loss(edges, sizes, 0.1, 0.6).item() < 0.05 < 4 < relation_loss(edges, sizes.mT, 0.1, 0.6).item()


def test_the_content_loss_sums_the_saliency_under_real_boxes_and_pushes_them_off_it():
    saliency = torch.zeros(1, 384, 256)
    saliency[:, 192:] = 1
    edges = boxes((0.1, 0.1, 0.5, 0.3), (0.1, 0.4, 0.5, 0.6), (0.1, 0.7, 0.5, 0.9), (0.1, 0.7, 0.5, 0.9))
    loss = content_loss(edges, torch.tensor([[True, True, True, False]]), saliency, 1.0)
    assert loss.item() == pytest.approx(1.5, abs=0.01)
    loss.backward()
    assert edges.grad[0, 1, [1, 3]].min() > 0


@pytest.mark.parametrize(("underlays", "expected"), [((1, 0, 0), 0.5), ((0, 0, 0), 0), ((1, 1, 1), 0)])
def test_the_layout_loss_is_one_minus_the_best_coverage(underlays, expected):
    edges, underlays = (
        boxes((0, 0, 0.5, 0.5), (0.4, 0, 0.6, 0.1), (0.45, 0.3, 0.95, 0.4)),
        torch.tensor([underlays]) > 0,
    )
    assert layout_loss(edges, underlays, ~underlays).item() == pytest.approx(expected, abs=1e-6)
