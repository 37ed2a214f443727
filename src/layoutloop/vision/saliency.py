"""Saliency from DINOv2's patch features: a subject is what looks unlike the picture's border."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit, logit

from layoutloop.params.data import Dinov2
from layoutloop.vision.dinov2 import load_dinov2

_MAP_SIDE = 160
_LIKE_BORDER, _SURELY_GROUND, _PASSES = 0.15, 0.3, 3
# A bare ground has a strangest part too, but one that is far less strange than a subject.
_PLAIN_TO_DISTINCT = (0.28, 0.42)

Levels = NDArray[np.float32]


# By detail: the number of patches, and where the outline lies between the ground's features and the subject's. Patches
# beside a subject take on its features, so that is well past the middle.
_DETAILS = {"fine": (400, 0.72), "quick": (196, 0.78), "rough": (100, 0.7)}


def dinov2_saliency(model: Dinov2, picture: Image.Image, threads: int, detail: str = "fine") -> Levels:
    """In 0..1, at most `_MAP_SIDE` pixels long."""
    (patches, outline), usual_threads = _DETAILS[detail], torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        features, attention = _patches(model, picture, patches)
    finally:
        torch.set_num_threads(usual_threads)
    rows, columns, _ = features.shape
    unit = features.reshape(rows * columns, -1) / np.linalg.norm(features, axis=-1).reshape(-1, 1)
    likeness, border = unit @ unit.T, np.pad(np.zeros((rows - 2, columns - 2), bool), 1, constant_values=True).ravel()
    # Attention falls on a few patches of a subject. Shared among like patches, it covers the whole.
    sharing = np.exp(10 * likeness)
    noticed = sharing @ np.minimum(attention / np.quantile(attention, 0.95), 1) / sharing.sum(axis=1)
    # A subject that the frame cuts off is on the border itself. Each pass takes more of it out of the comparison.
    ground_patches = border
    for _ in range(_PASSES):
        strangeness = 1 - np.sort(likeness[:, ground_patches])[:, -round(_LIKE_BORDER * border.sum()) :].mean(axis=1)
        score = strangeness * np.sqrt(noticed + 0.05)
        ground, subject = _two_means(score)
        share = ((score - ground) / max(subject - ground, 1e-6)).clip(0, 1)
        ground_patches = border & (share < _SURELY_GROUND)
        if ground_patches.sum() < border.sum() / 2:
            break
    certainty = np.interp(strangeness[share >= share.max() / 2].mean(), _PLAIN_TO_DISTINCT, (0, 1))
    belief = expit(8 * (share - outline)).reshape(rows, columns).astype(np.float32)
    return np.float32(certainty) * _fitted_to_colours(belief, picture)


def dinov2_features(model: Dinov2, pictures: Sequence[Image.Image]) -> NDArray[np.float64]:
    """For each of several pictures of one size: the class token's features, and the patches' mean."""
    tokens, _ = load_dinov2(model).encode(pictures)
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).double().numpy()


def _patches(model: Dinov2, picture: Image.Image, count: int) -> tuple[Levels, Levels]:
    """Each patch's features, by row and column, and the attention that the class token pays it."""
    network, aspect = load_dinov2(model), min(max(picture.width / picture.height, 1 / 4), 4)
    columns, rows = round((count * aspect) ** 0.5), round((count / aspect) ** 0.5)
    tokens, attention = network.encode([picture.resize((columns * network.patch_size, rows * network.patch_size))])
    return tokens[0, 1:].numpy().reshape(rows, columns, -1), attention[0, 1:].numpy()


def _two_means(values: Levels) -> tuple[float, float]:
    """Of the lower and the upper group, divided as Otsu's method does."""
    ordered, lower = np.sort(values), np.arange(1, len(values))
    sums = np.cumsum(ordered)[:-1]
    low, high = sums / lower, (ordered.sum() - sums) / lower[::-1]
    best = (lower * lower[::-1] * (high - low) ** 2).argmax()
    return low[best], high[best]


def _fitted_to_colours(belief: Levels, picture: Image.Image) -> Levels:
    """Patches are coarse. Each pixel's colour, as common in the subject or in the ground, sharpens the outline."""
    small = picture.resize([max(round(side * _MAP_SIDE / max(picture.size)), 1) for side in picture.size])
    prior = cv2.resize(belief, small.size).clip(0.01, 0.99)
    colours = (np.asarray(small) >> 4).astype(int) @ (256, 16, 1)
    subject, ground = (
        np.bincount(colours[sure], minlength=4096) / max(sure.sum(), 1) + 1e-4 for sure in (prior > 0.7, prior < 0.15)
    )
    evidence = cv2.GaussianBlur(np.log(subject / ground).clip(-3, 3)[colours].astype(np.float32), (0, 0), 1)
    return expit(logit(prior) + evidence)
